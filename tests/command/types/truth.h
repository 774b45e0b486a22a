/* Lets a program in C or C++ tell a test the truth about its memory, and then wait for a snapshot.
 * It writes with no buffer on the heap, and keeps no pointer. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static inline void tell(const char *kind, const void *address, size_t size, const char *name) {
    char line[200];
    int length =
        snprintf(line, sizeof line, "%s\t%zu\t%zu\t%s\n", kind, (size_t)address, size, name);
    if (write(STDOUT_FILENO, line, (size_t)length) != length) abort();
}

/* Gives a label to the block or the word at an address. */
#define LABEL(name, address) tell("label", address, 0, name)

static inline int wait_for_snapshot(void) {
    char byte;
    tell("ready", NULL, 0, "");
    _exit(read(STDIN_FILENO, &byte, 1) < 0);
}
