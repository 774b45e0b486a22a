/* The game's calls. Each is made through a chosen stack, and recorded in the history. */
#pragma once

#include "history.h"

#include <stdbool.h>
#include <stddef.h>
#include <sumac/heaps.h>

enum { SITES = 24, TAGS = 4, HEAPS = 5, HEAP_NAMES = 6 };

/* Where the game keeps a block. It is empty while `block` is 0. */
struct slot {
    void *address;
    size_t size;
    uint32_t block;
    uint8_t memory, tag;
    uint16_t heap; /* as in an event */
};

enum way { BY_MALLOC, BY_CALLOC, BY_MEMALIGN, BY_REALLOC, BY_MMAP, ON_GPU };

struct request {
    enum way way;
    unsigned site, tag; /* the function site_N makes it; tag N is named "tag N" */
    uint32_t path;      /* its bits below the highest are the turns that lead to the site */
    size_t size;
    unsigned heap;   /* an index into `heaps` */
    bool names_heap; /* it calls sumac_heap_alloc or the like where it can, not sumac_set_heap */
};

struct game_heap {
    sumac_heap *handle;
    uint16_t serial; /* as in an event; the name is "heap N", where N is this modulo HEAP_NAMES */
};

/* The first is the default heap. They change only while the workers rest. */
extern struct game_heap heaps[HEAPS];

extern _Thread_local uint8_t this_worker, this_job;

void name_tags(void);

struct game_heap create_heap(void);
void destroy_heap(struct game_heap heap);

/* The slot must be empty, or else hold a block of the heap for BY_REALLOC. */
void allocate(struct slot *slot, struct request request);

/* These do nothing to an empty slot. */
void release(struct slot *slot);
void lose(struct slot *slot);

/* Halves a mapping or a GPU object. */
void halve(struct slot *slot);
