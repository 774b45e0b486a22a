/* The stack log lists the live blocks of a thread's stack. That makes checks of order, and marks,
 * possible over any allocator. Only the thread itself touches its log, so there is no lock. */
#pragma once

#include "bump_arena.h"

struct stack_entry {
    void *block; /* NULL once it was freed out of order; never NULL in the newest entry */
    size_t size;
    size_t height; /* the bytes on the stack below this block */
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

/* Finds the entry of a block that the game is freeing or resizing, and reports anything that is
 * wrong with the call. Returns NULL if the block is not in the log. */
struct stack_entry *stack_log_check(struct stack_log *log, void *block, size_t size,
                                    const void *caller);

void *stack_log_alloc(struct stack_log *log, size_t size, const void *caller);
void stack_log_free(struct stack_log *log, struct stack_entry *entry, const void *caller);

/* Frees every block above a height. */
void stack_log_release(struct stack_log *log, size_t to, const void *caller);
