#include "stack_log.h"

#include "heap.h"

#include <string.h>

enum { FIRST_CAPACITY = 64 };

struct stack_entry *stack_log_find(const struct stack_log *log, const void *block) {
    for (size_t i = log->count; i--;)
        if (log->entries[i].block == block) return &log->entries[i];
    return NULL;
}

size_t stack_log_height(const struct stack_log *log) {
    const struct stack_entry *entry = stack_log_newest(log);
    return entry ? entry->height + sumac_cursor_step(entry->size) : 0;
}

static bool make_room(struct stack_log *log) {
    if (log->count < log->capacity) return true;
    size_t capacity = larger(FIRST_CAPACITY, 2 * log->capacity);
    struct stack_entry *entries = internal_alloc(capacity * sizeof *entries);
    if (!entries || capacity <= log->capacity) { /* the low-memory callback may have grown it */
        internal_free(entries);
        return log->count < log->capacity;
    }
    if (log->count) memcpy(entries, log->entries, log->count * sizeof *entries);
    internal_free(log->entries);
    log->entries = entries;
    log->capacity = capacity;
    return true;
}

static void free_block(struct stack_log *log, void *block, size_t size, const void *caller) {
    if (log->replacement)
        sumac_block_free(log->replacement, block, size);
    else
        checks_free(&log->arena->kind, block, size, caller);
}

void *stack_log_alloc(struct stack_log *log, size_t size, const void *caller) {
    sumac_allocator *replacement = log->replacement;
    void *block =
        replacement ? sumac_block_alloc(replacement, size) : arena_alloc(log->arena, size);
    if (!block) return NULL;
    if (!make_room(log)) {
        free_block(log, block, size, caller);
        return NULL;
    }
    struct stack_entry entry = {block, size, stack_log_height(log),
                                sumac_capture_site(caller, NULL, 0)};
    log->entries[log->count++] = entry;
    return replacement ? block : checks_on_alloc(block, size, caller);
}

void stack_log_free(struct stack_log *log, struct stack_entry *entry, const void *caller) {
    void *block = entry->block;
    entry->block = NULL;
    while (log->count && !stack_log_newest(log)->block) log->count--;
    free_block(log, block, entry->size, caller);
}

struct stack_entry *stack_log_check(struct stack_log *log, void *block, size_t size,
                                    const void *caller) {
    struct stack_entry *entry = stack_log_find(log, block);
    if (!entry) {
        checks_report_invalid(&log->arena->kind, block, caller);
        return NULL;
    }
    if (entry->size != size)
        checks_report_size("stack", block, entry->size, size, entry->site, caller);
    if (entry != stack_log_newest(log) && mode_is_tracking())
        CHECKS_REPORT(caller, entry->site, stack_log_newest(log)->site,
                      "out of order: stack block %p of %zu bytes is not the newest; free in "
                      "reverse order, or use the temp slot",
                      block, entry->size);
    return entry;
}

void stack_log_release(struct stack_log *log, size_t to, const void *caller) {
    while (log->count && stack_log_newest(log)->height >= to)
        stack_log_free(log, stack_log_newest(log), caller);
    if (stack_log_height(log) != to && mode_is_tracking())
        CHECKS_REPORT(caller, SUMAC_NO_SITE,
                      log->count ? stack_log_newest(log)->site : SUMAC_NO_SITE,
                      "stale mark: a stack block from before it was freed, resized or released; "
                      "release marks in reverse order, and leave older blocks alone until then");
}
