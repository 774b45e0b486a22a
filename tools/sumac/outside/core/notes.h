/* The notes of a core file, which describe the process, its threads and the files that it mapped.
 * Whatever is damaged or missing is left zero. */
#pragma once

#include "outside/machine.h"

#include <glib.h>
#include <signal.h>
#include <stdbool.h>

struct noted_file {
    uintptr_t start, end;
    uint64_t offset;
    const char *name; /* in the core's bytes, or in `names` */
};

struct core_notes {
    const struct machine *machine;
    uint32_t pid;
    char command_line[81];
    uintptr_t entry, in_stack, vdso; /* addresses from the auxiliary vector */
    GArray *files;                   /* of struct noted_file; only the names are checked */
    GArray *threads;                 /* of struct control_thread; the signalled one is first */
    siginfo_t signal;                /* of the first thread */
    bool is_incomplete;              /* some notes were lost, so a thread may be missing */
    GStringChunk *names;
};

void core_notes_init(struct core_notes *notes, const struct machine *machine);
void core_notes_clear(struct core_notes *notes);

/* Adds what one PT_NOTE segment says. */
void core_notes_add(struct core_notes *notes, const char *bytes, size_t size);

/* Stands in for the list of files, if the core has lost it. If the memory at `address` starts with
 * a module's ELF headers, this adds the module's segments to `files`, under a name made from the
 * address. */
void core_notes_infer_module(struct core_notes *notes, uintptr_t address, const char *bytes,
                             size_t size);
