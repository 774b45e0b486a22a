/* What /proc says about this process. Nothing here allocates or takes a lock. Most calls open a
 * descriptor, which another of the game's threads could close. So prefer to make them in a helper
 * process, in a copy of the process, or on the control thread. */
#pragma once

#include "base/memory.h"
#include "base/text.h"

#include <sys/types.h>

/* These give an empty string on failure. */
void proc_program_path(char *buffer, size_t size);
void proc_mapped_file(uintptr_t start, uintptr_t end, char *buffer, size_t size);
void proc_command_line(char *buffer, size_t size);
void proc_thread_name(pid_t process, pid_t thread, char *buffer, size_t size);

/* The kernel's limit on the number of mappings. */
size_t proc_max_mappings(void);

/* The inode of this process's pid namespace, or 0. */
uint64_t proc_pid_namespace(void);

/* Whether a debugger, or another tracer, is attached to the calling thread. */
bool proc_is_traced(void);

uint64_t proc_resident_bytes(void);

/* In a copy of a process, none of the mapped files is resident, so the copy must measure the
 * original. After this call, resident bytes are those of the process that /proc lists under this
 * pid. */
void proc_measure_instead(pid_t process);
bool proc_measures_another(void);

/* Opens "mem" or "pagemap" of the measured process, for reading. */
int proc_open_measured(const char *name);

/* The pid under which /proc lists this process, or 0. It is not getpid's if /proc was mounted in an
 * outer pid namespace. */
pid_t proc_process_id(void);

/* The number of threads in the process that /proc lists under this pid, not counting a main thread
 * that has ended. Returns 0 if that is unknown. */
size_t proc_live_threads(pid_t process);

/* One more than the highest descriptor that can be open. */
size_t proc_descriptor_table_size(void);

/* Makes this process the OOM killer's first choice. */
void proc_prefer_for_oom_kill(void);

/* Visits this process's mappings in address order. A mapping's name is valid only during its visit.
 * Returns false if /proc cannot be read. */
bool proc_each_mapping(void (*visit)(const struct mapping *mapping, void *context), void *context);

/* Like proc_each_mapping, but for the measured process, and with every field set. That takes time
 * in proportion to the resident bytes. proc_each_resident_mapping skips the mappings that have no
 * resident bytes. */
bool proc_each_detailed_mapping(void (*visit)(const struct mapping *mapping, void *context),
                                void *context);
bool proc_each_resident_mapping(void (*visit)(const struct mapping *mapping, void *context),
                                void *context);
