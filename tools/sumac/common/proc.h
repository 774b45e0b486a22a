/* Reads what /proc says about another process. Wherever these functions take a pid, a thread's id
 * works too. */
#pragma once

#include <elf.h>
#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/* The text of a file such as "status", which the caller frees. NULL if it cannot be read. */
char *proc_read(pid_t pid, const char *name);

/* The target of a link such as "exe" or "cwd". The caller frees it. NULL if it cannot be read. */
char *proc_read_link(pid_t pid, const char *name);

/* Returns the first number on the line "KEY:" of a text such as "status", or 0 if there is none.
 * `text` may be NULL. */
uint64_t proc_number(const char *text, const char *key);

/* Applies proc_number to the process's "status". */
uint64_t proc_status_number(pid_t pid, const char *key);

/* Returns the letter of the process's state, such as 'R' or 'T', or 0 if the process is gone. */
char proc_state(pid_t pid);

/* The arguments with spaces between them, not escaped. The caller frees it. */
char *proc_command_line_of(pid_t pid);

/* The thread's name, not escaped. The caller frees it. */
char *proc_name_of(pid_t thread);

/* The ids of the process's threads that have not ended, as pid_t. The caller frees the array. */
GArray *proc_threads_of(pid_t pid);

/* Reads the ELF header of the process's program. A 64-bit header has e_machine in the same place as
 * a 32-bit one. */
bool proc_program_header(pid_t pid, Elf32_Ehdr *header);
