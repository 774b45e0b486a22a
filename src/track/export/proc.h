/* What the kernel says about this process. Nothing here allocates or takes a lock, and files are
 * reached by raw calls, since a game may have wrappers of open and read that allocate. Each call
 * opens a descriptor, so make it only aside, in a copy or on the control thread. */
#pragma once

#include "os/text.h"

#include <sys/types.h>

/* Always close-on-exec. A created file has mode 0666, less the umask. */
int proc_open(const char *path, int flags);
void proc_close(int descriptor);

/* A new, empty file in memory, or -1. */
int proc_memory_file(void);

/* The target of a link, and the start of a file, as strings; empty on failure. In the file, zero
 * bytes and line breaks become spaces. */
void proc_read_link(const char *path, char *buffer, size_t size);
void proc_read_line(const char *path, char *buffer, size_t size);

uint64_t proc_resident_bytes(void);

/* Not counting a main thread that has ended. 0 if unknown. */
size_t proc_live_threads(pid_t process);

/* One more than the highest descriptor that can be open. */
size_t proc_descriptor_table_size(void);

/* If memory runs out, this process is the one to kill. */
void proc_volunteer_for_oom_kill(void);

struct mapping {
    uintptr_t start, end;
    uint64_t offset, inode;
    bool readable, writable, shared;
    const char *name; /* valid during the visit */
};

/* In address order. False if /proc cannot be read. */
bool proc_each_mapping(void (*visit)(const struct mapping *mapping, void *context), void *context);

/* What strerror says in English, without its locale, which allocates. */
const char *error_text(int error);
