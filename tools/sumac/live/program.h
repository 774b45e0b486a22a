/* Whether Sumac can be preloaded into a program. */
#pragma once

#include "common/common.h"

struct program {
    char *path;
    bool is_script;
    unsigned machine; /* ELF's e_machine, of the interpreter for a script; 0 if unknown */
};

/* As a shell gives them. */
enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

/* Looks the program up as a shell would. Returns 0, or an exit status with the reason. */
int program_examine(const char *name, struct program *program, GError **error);

/* The e_machine of an ELF file, or 0. */
unsigned machine_of(const char *path);
const char *machine_name(unsigned machine);
