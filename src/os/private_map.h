/* Mappings for Sumac's own tables, outside the heap. They are listed, so that the pointer scan can
 * tell them from the game's. There is no lock, and no call changes errno. */
#pragma once

#include "base/array.h"
#include "base/memory.h"
#include "base/pool.h"

/* Zeroed memory of any size, or NULL. Each call makes a mapping, so use a pool for small pieces. */
void *os_map_private(size_t size);
void os_unmap_private(void *start, size_t size);

/* Returns *place, after mapping `size` bytes for it if it is NULL. Threads that race all get the
 * same mapping. Other readers must load *place with acquire, unless something else has published it
 * to them. */
void *os_map_private_once(void *_Atomic *place, size_t size);

/* An empty array, and the initialiser of a pool, that use such memory. */
extern HIDDEN const struct mapper os_private_mapper;
#define ARRAY_OF(type) ((struct array){.mapper = &os_private_mapper, .item_size = sizeof(type)})
#define PRIVATE_POOL                                                                               \
    { .mapper = &os_private_mapper }

/* Stores as many of the private mappings as fit in `ranges`, and returns how many there are. While
 * other threads run, a listed mapping may be gone by the time that the caller looks at it. */
size_t os_list_private(struct range *ranges, size_t capacity);

/* Visits the private mappings of a process that is not running. `first` is the address of that
 * process's os_private_table. */
extern HIDDEN struct private_table os_private_table;
void os_read_private(const struct memory_reader *memory, const struct private_table *first,
                     void (*visit)(struct range mapping, void *context), void *context);
