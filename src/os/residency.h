/* Which OS pages are in memory. No call changes errno, allocates or takes a lock.
 *
 * The answers come from mincore. A seccomp filter may kill the process for that call, as systemd's
 * @system-service does, so under any filter they come from /proc or not at all. */
#pragma once

#include "base/base.h"

enum { OS_PAGES_AT_A_TIME = 512 };

/* Sets the low bit of a byte for each of these OS pages that is in memory. False if that is
 * unknown, as it is under a filter. It opens no file, so malloc can call it. */
bool os_ask_resident(uintptr_t start, size_t pages, unsigned char *present);

/* Like os_ask_resident, but under a filter it reads /proc instead. /proc cannot answer for `shared`
 * memory. */
bool os_find_resident(uintptr_t start, size_t pages, bool shared, unsigned char *present);

int os_open_page_map(void);
/* Sets the low bit of a byte for each OS page that has been touched, and so is in memory or in
 * swap. If that is unknown, it sets them all. `page_map` is a descriptor from os_open_page_map. */
void os_find_touched(int page_map, uintptr_t start, size_t pages, bool shared,
                     unsigned char *touched);

/* How many bytes of the range are known to be in memory. */
size_t os_resident_bytes(void *start, size_t size);

/* Whether an OS page has been written since it was mapped or purged. Reading does not count. Asking
 * makes the OS page resident, but changes none of it, and is safe at any address. */
bool os_was_written(void *os_page);
