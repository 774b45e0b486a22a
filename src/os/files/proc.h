/* What /proc says about this process. Nothing here allocates or takes a lock. Most calls open a
 * descriptor, which another of the game's threads could close, so prefer to make them in a helper
 * process, in a copy of the process or on the control thread. */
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

/* A copy of a process has none of its files resident. After this call, resident bytes are those of
 * the process that /proc lists under this pid. */
void proc_measure_instead(pid_t process);
bool proc_measures_another(void);

/* Opens a file of that process, or else of this one, to read: "mem" or "pagemap". */
int proc_open_measured(const char *name);

/* The pid under which /proc lists this process, or 0. It is not getpid's if /proc was mounted in an
 * outer pid namespace. */
pid_t proc_process_id(void);

/* Of the process that /proc lists under this pid, not counting a main thread that has ended. 0 if
 * unknown. */
size_t proc_live_threads(pid_t process);

/* One more than the highest descriptor that can be open. */
size_t proc_descriptor_table_size(void);

/* Makes this process the OOM killer's first choice. */
void proc_prefer_for_oom_kill(void);

/* In address order. A name is valid during its visit. False if /proc cannot be read. */
bool proc_each_mapping(void (*visit)(const struct mapping *mapping, void *context), void *context);

/* The same with every field, which takes time in proportion to the resident bytes. The second
 * visits only the mappings that have some. */
bool proc_each_detailed_mapping(void (*visit)(const struct mapping *mapping, void *context),
                                void *context);
bool proc_each_resident_mapping(void (*visit)(const struct mapping *mapping, void *context),
                                void *context);
