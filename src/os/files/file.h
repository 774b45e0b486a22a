/* Files and descriptors. Nothing here allocates or takes a lock. Files are opened, read and closed
 * by raw system calls, because libc's functions are cancellation points, and a game may wrap them
 * with code that allocates. A call that fails sets errno, unless it returns the errno value. */
#pragma once

#include "base/text.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/types.h>

/* Always close-on-exec. A created file has mode 0666, less the umask. */
int file_open(const char *path, int flags);

/* Ignores -1. Returns 0 or an errno value. */
int file_close(int file);

/* A new, empty file in memory, or -1. */
int file_in_memory(void);

/* Like read, pread and pwrite. file_read_at and file_write_at go through libc, and so are
 * cancellation points. */
ssize_t file_read(int file, void *into, size_t size);
ssize_t file_read_at(int file, void *into, size_t size, uint64_t offset);
ssize_t file_write_at(int file, const void *data, size_t size, uint64_t offset);

/* Like lseek. */
off_t file_seek(int file, off_t offset, int whence);

/* Maps a private, writable copy of the start of a file, or returns NULL. os_unmap releases it. */
void *file_map(int file, size_t size);

/* These read the target of a link, and the start of a file, as a string. The string is empty on
 * failure. file_read_text turns zero bytes and line breaks into spaces. */
void file_read_link(const char *path, char *buffer, size_t size);
void file_read_text(const char *path, char *buffer, size_t size);

bool file_current_directory(char *buffer, size_t size);

bool file_exists(const char *path);
void file_delete(const char *path);

/* Makes the directory and any that are missing above it. Returns whether files can be made there.
 */
bool file_make_directory(const char *path);
