/* Heap errors: what was found, how it is put into words, and what follows. Nothing here is called
 * with a lock held. */
#pragma once

#include "track/export/explain.h"
#include "track/header.h"

enum fault_kind {
    FAULT_OVERRUN,
    FAULT_UNDERRUN,
    FAULT_LOST_HEADER, /* overwritten beyond recognition */
    FAULT_DOUBLE_FREE,
    FAULT_WRITE_AFTER_FREE,
    FAULT_INTERIOR,
    FAULT_NO_BLOCK, /* in the heap's pages, but in no block that is known */
    FAULT_STACK,
    FAULT_STATIC,
    FAULT_FOREIGN,
    FAULT_POINTER_FROM_NEW, /* these two are fill patterns, taken for pointers */
    FAULT_POINTER_FROM_FREED,
    FAULT_FENCED_OVERRUN, /* these two are caught as they happen, and may be reads */
    FAULT_FENCED_USE_AFTER_FREE,
    FAULT_MISMATCH, /* these two are only warnings */
    FAULT_WRONG_SIZE,
};

/* What the program was doing when a fault was noticed. The first three are those of track_kind. */
enum occasion { BY_FREE, BY_DELETE, BY_DELETE_ARRAY, BY_REALLOC, BY_CHECK, BY_EXIT, BY_ACCESS };

struct notice {
    enum occasion occasion;
    uint32_t site;
};

struct fault {
    enum fault_kind kind;
    struct notice notice;
    const void *pointer;       /* that the program passed, or touched */
    const struct header *home; /* of the block concerned; NULL if there is none to name */
    struct header header;      /* a copy, repaired as far as it can be */
    ptrdiff_t offset;          /* of the damage or the pointer, from the block's first byte */
    size_t claimed_size;
};

/* A diagnostic ready for export_print_notes. */
struct wording {
    char message[288];
    char advice[192];
    char noticed[32];
    struct export_note notes[6];
    size_t count;
};

void fault_put_into_words(const struct fault *fault, struct wording *wording);

/* Adds words such as "block 12 (24 bytes at 0x7f00, id 00c0ffee00c0ffee#3)". */
void fault_name_block(struct text *text, const struct block *block);

/* Prints the fault and, unless it is a warning, acts as on_error says. */
void fault_report(const struct fault *fault);

/* The same for an error that is already in words. `what` tells errors at the same sites apart. */
void fault_report_notes(const struct export_note *notes, size_t count, uint64_t what);

/* Prints the fault unless it is a repeat, and does no more. Returns whether it printed. */
bool fault_print(const struct fault *fault);

/* Acts as on_error says. */
void fault_act(void);

/* Says how many repeats were not printed. */
void fault_at_exit(void);
