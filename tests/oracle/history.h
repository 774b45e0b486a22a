/* The true history of the game, which it records for model.py. Nothing here calls the heap, and no
 * event holds a pointer, so recording changes no figure and no verdict. */
#pragma once

#include <stdint.h>

enum event_kind {
    ALLOCATE, /* a resize is a FREE and an ALLOCATE with the same times */
    FREE,
    LOSE,
    RESIZE, /* of a GPU object or a mapping, which stays the same one */
    FRAME,
    FLAG,
    LEVEL, /* `size` is the new one */
    SNAPSHOT,
    CREATE,  /* of `heap` */
    DESTROY, /* likewise; its blocks get no events of their own */
};
enum memory { HEAP, GPU, MAPPED };

struct event {
    uint64_t began_ns, ended_ns; /* around the call */
    uint64_t size;               /* of a mapping, the bytes that were touched */
    uint32_t block;              /* from 1 */
    uint32_t partner;            /* the other block of a realloc, or 0 */
    uint32_t stack;              /* equal for two blocks of a site only if their stacks are */
    uint8_t kind, memory, site, tag;
    uint8_t worker, has_moved;
    uint16_t heap; /* counts those that were created, from 1; 0 is the default one */
    uint8_t padding[4];
};

uint64_t history_now(void);
uint32_t history_new_block(void);
void history_add(struct event event);
void history_save(const char *path);
