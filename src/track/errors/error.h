/* Describes a heap error, puts it into words, reports it, and acts as the option on_error says. A
 * message says what happened to which block, where, and what to do next. There is no lock. Call
 * these functions with no lock held. */
#pragma once

#include "base/text.h"
#include "track/core/header.h"
#include "track/errors/notes.h"

enum error_kind {
    ERROR_OVERRUN,
    ERROR_UNDERRUN,
    ERROR_LOST_HEADER, /* overwritten beyond recognition */
    ERROR_DOUBLE_FREE,
    ERROR_WRITE_AFTER_FREE,
    ERROR_INTERIOR,
    ERROR_NO_BLOCK, /* in the heap's pages, but in no block that is known */
    ERROR_STACK,
    ERROR_STATIC,
    ERROR_FOREIGN,
    ERROR_POINTER_FROM_NEW, /* these two are fill patterns, taken for pointers */
    ERROR_POINTER_FROM_FREED,
    ERROR_GUARD_PAGE_OVERRUN, /* these two are caught as they happen, and may be reads */
    ERROR_GUARD_PAGE_USE_AFTER_FREE,
    ERROR_MISMATCH, /* from here on, only warnings: games that work commit these */
    ERROR_WRONG_SIZE,
    ERROR_LOST_COMPACT_HEADER, /* the game would have gone on with tracking off */
};

/* What the program was doing when an error was detected. The first three match enum track_kind. */
enum operation { BY_FREE, BY_DELETE, BY_DELETE_ARRAY, BY_REALLOC, BY_CHECK, BY_EXIT, BY_ACCESS };

struct error_context {
    enum operation operation;
    uint32_t site;
};

struct heap_error {
    enum error_kind kind;
    struct error_context context;
    const void *pointer;          /* that the program passed, or touched */
    const struct header *address; /* the block's header; NULL if no block is known */
    struct header header;         /* a copy, recovered as far as it can be */
    ptrdiff_t offset;             /* of the damage or the pointer, from the block's first byte */
    size_t claimed_size;
};

/* Says that the error is in the block with this header, and returns true. */
static inline bool error_set(struct heap_error *error, enum error_kind kind,
                             const struct header *header, ptrdiff_t offset) {
    error->kind = kind;
    error->address = header;
    error->header = *header;
    error->offset = offset;
    return true;
}

static inline bool error_is_warning(const struct heap_error *error) {
    return error->kind >= ERROR_MISMATCH;
}

/* `notes` points into the other members, so do not copy this struct. */
struct error_message {
    char summary[288];
    char advice[192];
    char noticed[32];
    struct note notes[7];
    size_t count;
};

void error_format(const struct heap_error *error, struct error_message *message);

/* Adds words such as "block 12 (24 bytes at 0x7f00, id 00c0ffee00c0ffee#3)". */
void error_name_block(struct text *text, const struct block *block);

/* Prints the error and, unless it is only a warning, acts on it. */
void error_report(const struct heap_error *error);

/* Like error_report, for an error that is already in words. `what` tells errors at the same sites
 * apart. */
void error_report_notes(const struct note *notes, size_t count, uint64_t what);

/* error_report in two steps. error_print returns false for a repeat of an earlier error, and does
 * not print it. */
bool error_print(const struct heap_error *error);
void error_act(void);

/* Says how many repeats were not printed. */
void errors_at_exit(void);
