/* The root structure, from which everything that a snapshot has can be found in a core file. The
 * library exports it as _sumac_root. A core may lack the symbols, so a reader looks for the magic
 * number in the modules' variables. */
#pragma once

#include "config/options.h"
#include "os/private_map.h"
#include "track/blocks/crash_notes.h"
#include "track/view.h"

#define ROOT_MAGIC "\x89Sumac's root\r\n"

/* Raise it with any change to the layout of a structure that the root leads to. */
enum { ROOT_VERSION = 2 };

/* Catches most changes of layout between two builds that have the same release and ROOT_VERSION. */
#define ROOT_LAYOUT                                                                                \
    ((uint32_t)(sizeof(struct root) + 3 * sizeof(struct span) + 7 * sizeof(struct thread_heap) +   \
                13 * sizeof(struct arena) + 29 * sizeof(struct heap) +                             \
                59 * sizeof(struct track_thread) + 127 * sizeof(struct options) +                  \
                251 * sizeof(struct registry_entry) + 509 * sizeof(struct page)))

struct root {
    /* These 5 members keep their offsets in every version. */
    _Alignas(16) char magic[16];
    const struct root *self; /* tells the root from a copy of it */
    uint32_t version, layout;
    char release[32];

    size_t os_page_size; /* 0 until this copy of Sumac has started as the process's heap */
    struct tracker_root tracker;
    const struct options *options;
    const uint64_t *started_ns;
    const char *starting_directory;
    const _Atomic size_t *tls_size;

    /* Sumac's own memory, which the scan must not use as roots. `variables` are Sumac's globals in
     * a program that links the archive. */
    const struct private_table *private_mappings;
    const _Atomic uintptr_t *thread_pointers[2];
    struct range variables[2];

    const struct crash_record *crash;
};

extern HIDDEN struct root own_root;

void root_start(void);
