/* Memory from the kernel. No call changes errno or takes a lock. Sizes and addresses are multiples
 * of the OS page. */
#pragma once

#include "base/base.h"

size_t os_page_size(void);

/* Zeroed, readable and writable memory, or NULL. */
void *os_map(size_t size);
void *os_map_aligned(size_t size, size_t alignment);

/* Like os_map, but the memory is shared with any later copy of the process. */
void *os_map_shared(size_t size);

/* Private memory at this very address. False if something is there already. */
bool os_map_at(void *start, size_t size);

/* False if the kernel refused, as it does when splitting a mapping would pass its limit. */
bool os_unmap(void *start, size_t size);

/* Whether a new mapping of this size would succeed now. */
bool os_could_map(size_t size);

/* Grows a mapping where it is. Returns 0, ENOMEM if it would have to move, or another errno value
 * if it cannot grow at all, as when the game has changed the protection of a part. */
int os_extend(void *start, size_t size, size_t new_size);

/* Moves a mapping, with its contents, over the larger mapping at `target`. On failure the source is
 * unchanged, but the kernel does not say whether the target is still mapped. */
bool os_move(void *start, size_t size, void *target, size_t target_size);

/* Grows a mapping, and lets the kernel move it anywhere. Unlike os_move this needs only the added
 * address space, but it may have to slide the contents to align them. Returns the new start, or
 * NULL with the mapping unchanged. */
void *os_remap(void *start, size_t size, size_t new_size, size_t alignment);

/* Gives the memory back and keeps the addresses, which then read as zero. False if the contents
 * stay, as they do in locked memory and under an emulator that ignores the request. */
bool os_purge(void *start, size_t size);

/* Older versions of qemu-user report that a purge has succeeded, but do nothing. Call this once at
 * start-up, so that os_purge knows. */
void os_check_purging(void);

/* Makes the range inaccessible, or accessible again. */
bool os_protect(void *start, size_t size, bool accessible);

/* Asks the kernel to fault a range in, which it can from Linux 5.14 on. Until it has finished, no
 * thread can change any mapping. */
void os_populate(void *start, size_t size);

/* Faults in memory that is zero, and that no other thread is using. */
void os_prefault(void *start, size_t size);

void os_use_huge_pages(void *start, size_t size, bool use);

/* Has the kernel split the huge OS page that the range covers a part of. */
void os_split_huge_page(void *start, size_t size);

/* Whether the heap could run out of addresses: the process is a 32-bit one, or has a limit on
 * RLIMIT_AS or RLIMIT_DATA. */
bool os_address_space_is_scarce(void);

/* Whether the OS page at this address can be read now. It never faults. */
bool os_is_readable(uintptr_t os_page);
