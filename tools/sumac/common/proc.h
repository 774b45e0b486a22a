/* Reads what /proc says of another process. Wherever these take a pid, a thread's id will do. */
#pragma once

#include <elf.h>
#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/* The text of a file such as "status", which the caller frees. NULL if it cannot be read. */
char *proc_read(pid_t pid, const char *name);

/* The target of a link such as "exe" or "cwd". The caller frees it. NULL if it cannot be read. */
char *proc_read_link(pid_t pid, const char *name);

/* The first number on the line "KEY:" of such a text, which may be NULL. 0 if there is none. */
uint64_t proc_number(const char *text, const char *key);

/* The same of the process's status. */
uint64_t proc_status_number(pid_t pid, const char *key);

/* The letter of its state, such as 'R' or 'T'. 0 if it is gone. */
char proc_state(pid_t pid);

/* The arguments with spaces between them, not escaped. The caller frees it. */
char *proc_command_line_of(pid_t pid);

/* The thread's name, not escaped. The caller frees it. */
char *proc_name_of(pid_t thread);

/* The ids of the process's threads that have not ended, as pid_t. The caller frees the array. */
GArray *proc_threads_of(pid_t pid);

/* Reads the start of the program's file. A 64-bit header has e_machine in the same place. */
bool proc_program_header(pid_t pid, Elf32_Ehdr *header);
