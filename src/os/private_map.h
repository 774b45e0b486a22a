/* Mappings for Sumac's own tables, outside the heap. They are listed, under a lock of their own, so
 * that the pointer scan can tell them from the game's. No call changes errno. */
#pragma once

#include "base/array.h"
#include "base/pool.h"

/* Zeroed memory of any size, or NULL. Each call makes a mapping, so use a pool for small pieces. */
void *os_map_private(size_t size);
void os_unmap_private(void *start, size_t size);

/* An empty array, and the initialiser of a pool, that use such memory. */
extern HIDDEN const struct mapper os_private_mapper;
#define ARRAY_OF(type) ((struct array){.mapper = &os_private_mapper, .item_size = sizeof(type)})
#define PRIVATE_POOL                                                                               \
    { .mapper = &os_private_mapper }

/* Takes no lock: call it in a copy of the process, or while no other thread can map. */
void os_each_private(void (*visit)(void *start, size_t size, void *context), void *context);

/* Lists as many of them as fit, at any moment, and returns how many there are. */
size_t os_list_private(struct range *ranges, size_t capacity);

void os_private_before_fork(void);
void os_private_after_fork(void);
