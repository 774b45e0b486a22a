/* Lists the live blocks of a thread's stack, which gives order checks and marks over any allocator.
 * Only the thread itself touches its log, so there is no lock. */
#pragma once

#include "bump_arena.h"

struct stack_entry {
    void *block; /* NULL once it was freed out of order; never NULL in the newest entry */
    size_t size;
    size_t height; /* of the stack below this block */
    sumac_site site;
};

struct stack_log {
    struct bump_arena *arena; /* supplies the blocks, unless there is a replacement */
    sumac_allocator *replacement;
    struct stack_entry *entries; /* oldest first */
    size_t count, capacity;
};

static inline struct stack_entry *stack_log_newest(const struct stack_log *log) {
    return log->count ? &log->entries[log->count - 1] : NULL;
}

size_t stack_log_height(const struct stack_log *log);
struct stack_entry *stack_log_find(const struct stack_log *log, const void *block);

/* Finds a block that the game frees or resizes, and reports all that is wrong with the call. */
struct stack_entry *stack_log_check(struct stack_log *log, void *block, size_t size,
                                    const void *caller);

void *stack_log_alloc(struct stack_log *log, size_t size, const void *caller);
void stack_log_free(struct stack_log *log, struct stack_entry *entry, const void *caller);

/* Frees every block above a height. */
void stack_log_release(struct stack_log *log, size_t to, const void *caller);
