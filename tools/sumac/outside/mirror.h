/* A copy of a live process's memory. Each page is read when it is first asked for, or in advance by
 * mirror_copy, and is then kept. Reading never makes an untouched anonymous page resident in the
 * process. Only one thread may call these functions at a time. */
#pragma once

#include "base/memory.h"

#include <glib.h>
#include <sys/types.h>

struct mirror;

/* `memory` and `pagemap` are descriptors of those files in /proc/PID, and the caller still owns
 * them. `thread` is any thread of the process, for the faster process_vm_readv, or 0 if that call
 * is not permitted. */
struct mirror *mirror_new(int memory, int pagemap, pid_t thread);
void mirror_free(struct mirror *mirror);

/* Forgets what was read, but keeps the buffers for the next copy. `mappings` is an array of struct
 * mapping, and must last until the next call. */
void mirror_reset(struct mirror *mirror, const GArray *mappings);

struct memory_reader mirror_reader(struct mirror *mirror);

/* How many bytes mirror_copy would read. */
uint64_t mirror_measure(struct mirror *mirror);

/* Reads every page that the process has written and can read, using several threads. Any page that
 * is read later is one that does not change, so the process may run again. Unless `gives_up` is
 * NULL, the calling thread calls it every few milliseconds. If it returns true, the copy ends and
 * the mirror must be reset. */
void mirror_copy(struct mirror *mirror, bool (*gives_up)(void *context), void *context);
