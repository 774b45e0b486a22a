/* Memory from the kernel. No call takes a lock or changes errno. Sizes and addresses are
 * multiples of the OS page. */
#pragma once

#include "os/base.h"

size_t os_page_size(void);

/* Zeroed, readable and writable memory, or NULL. */
void *os_map(size_t size);
void *os_map_aligned(size_t size, size_t alignment);

/* False if the kernel refused, as it does when splitting a mapping would pass its limit. */
bool os_unmap(void *start, size_t size);

/* Grows a mapping, keeping its contents and moving it if need be. NULL leaves it as it was. */
void *os_remap(void *start, size_t size, size_t new_size, size_t alignment);

/* Gives the memory back and keeps the addresses, which then read as zero. False if the contents
 * stay, as they do in locked memory. */
bool os_purge(void *start, size_t size);

/* Makes the range inaccessible, or accessible again. */
bool os_protect(void *start, size_t size, bool accessible);

void os_prefault(void *start, size_t size);
void os_use_huge_pages(void *start, size_t size, bool use);

/* Whether the process has a limit on its address space that the heap could run into. */
bool os_address_space_is_scarce(void);

/* Zeroed memory for Sumac's own tables, outside the heap. Unlike os_map, it is remembered, so
 * that a pointer scan can tell it from the game's mappings. Meant for few, large pieces. */
void *os_map_private(size_t size);
void os_unmap_private(void *start, size_t size);
void os_each_private(void (*visit)(void *start, size_t size, void *context), void *context);
