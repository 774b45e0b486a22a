/* Finds the program to run, and checks that Sumac can be preloaded into it. A program is refused if
 * it is static, setuid or setgid, has file capabilities, or is built on musl or for Windows. For a
 * script, its interpreter is checked. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct program {
    char *path;
    bool is_script;
    unsigned machine; /* ELF's e_machine, of the interpreter for a script; 0 if unknown */
};

/* The exit statuses that a shell uses for these failures. */
enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

/* Searches PATH as a shell would. Returns 0, or an exit status and an error. */
int program_examine(const char *name, struct program *program, GError **error);

/* The e_machine of an ELF file, or 0. */
unsigned machine_of(const char *path);
const char *machine_name(unsigned machine);
