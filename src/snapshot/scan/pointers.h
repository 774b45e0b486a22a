/* Finding the words in a range of memory that point into blocks. */
#pragma once

#include "snapshot/job.h"
#include "snapshot/scan/layout.h"

/* What every pass over the blocks works from. */
struct inspection {
    const struct snapshot_job *job;
    struct tables *tables;
    struct layout layout;
    struct snapshot_block *blocks; /* mapped from the file */
    size_t count;
    bool has_untracked;
    /* The address of each block that is in the heap: those come first, in address order. */
    struct array starts;
    struct array module_traits; /* an unsigned for each module of a site: its library_traits */
    int page_map;               /* from os_open_page_map, or -1 */
};

/* The index of the block that the address is in, or SNAPSHOT_NONE. */
uint32_t pointers_block_at(const struct inspection *inspection, uintptr_t address);

/* The library_traits of the module that called malloc for the block; 0 for an untracked one. */
unsigned pointers_maker_traits(const struct inspection *inspection, uint32_t block);

/* Visits the parts of a range that can hold anything but zeros. */
void pointers_each_touched(const struct inspection *inspection, struct range range,
                           void (*visit)(struct range part, void *context), void *context);

/* Calls `found` for each aligned word in the range that points into a block. */
typedef void pointer_visitor(uintptr_t holder, uint32_t block, void *context);
void pointers_each(const struct inspection *inspection, uintptr_t start, uintptr_t end,
                   pointer_visitor *found, void *context);

/* Calls `found` for each word of a block that is the distance from its start to another's, if the
 * two may belong to a library that links its blocks that way. */
void pointers_each_offset(const struct inspection *inspection, uint32_t holder,
                          pointer_visitor *found, void *context);
