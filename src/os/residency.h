/* Which OS pages are in memory. No call changes errno, allocates or takes a lock.
 *
 * The answers come from mincore. A seccomp filter may kill the process for that call, as systemd's
 * @system-service does, so under any filter they come from /proc instead. */
#pragma once

#include "base/base.h"

enum { OS_PAGES_AT_A_TIME = 512 };

/* Sets the low bit of a byte for each of these OS pages that is in memory. False if that is
 * unknown, as it always is for shared memory under a filter. */
bool os_find_resident(uintptr_t start, size_t pages, bool shared, unsigned char *present);

/* The same for those that have been touched, and may be in swap; or for all if that is unknown. */
int os_open_page_map(void);
void os_find_touched(int page_map, uintptr_t start, size_t pages, bool shared,
                     unsigned char *touched);

/* How many bytes of the range are known to be in memory. */
size_t os_resident_bytes(void *start, size_t size);

/* The offset and length of the first run of at least `least` bytes that are known not to be in
 * memory. If there is none, they are `size` and 0. */
size_t os_find_absent(void *start, size_t size, size_t least, size_t *length);
