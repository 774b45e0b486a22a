#include "stack.h"

#include <string.h>

static bool is_logged(const struct thread *thread) {
    return thread->stack.cursor == &thread->logged_cursor;
}

static sumac_allocator *replacement_of(const struct thread *thread) {
    return thread->slots[SUMAC_SLOT_STACK];
}

static size_t height(struct thread *thread) {
    return is_logged(thread) ? stack_log_height(&thread->log) : arena_height(&thread->stack);
}

static void *slow_alloc(size_t size, const void *caller) {
    struct thread *thread = size <= LARGEST_SIZE ? thread_get() : NULL;
    if (!thread) return NULL;
    if (is_logged(thread)) return stack_log_alloc(&thread->log, nonzero(size), caller);
    return arena_alloc(&thread->stack, nonzero(size));
}

static void slow_free(void *block, size_t size, const void *caller) {
    if (!block) return;
    struct thread *thread = thread_if_any();
    size = smaller(nonzero(size), LARGEST_SIZE);
    if (thread && is_logged(thread)) {
        struct stack_entry *entry = stack_log_check(&thread->log, block, size, caller);
        if (entry) stack_log_free(&thread->log, entry, caller);
    } else if (!thread || !arena_free(&thread->stack, block, size)) {
        checks_report_invalid(&thread_empty.stack.kind, block, caller);
    }
}

void *sumac_stack_alloc_slow(size_t size) {
    return slow_alloc(size, SUMAC_CALLER);
}

void sumac_stack_free_slow(void *block, size_t size) {
    slow_free(block, size, SUMAC_CALLER);
}

/* A mark holds a height, and the address of a thread-local variable to identify its thread. */
sumac_mark sumac_stack_mark(void) {
    struct thread *thread = thread_if_any();
    return (sumac_mark){{thread ? height(thread) : 0, (uintptr_t)&sumac_stack_cursor}};
}

void sumac_stack_release(sumac_mark mark) {
    struct thread *thread = thread_if_any();
    if (mark.opaque[1] != (uintptr_t)&sumac_stack_cursor)
        CHECKS_REPORT(SUMAC_CALLER, SUMAC_NO_SITE, SUMAC_NO_SITE,
                      "wrong thread: this stack mark is another thread's; release it there");
    else if (thread && is_logged(thread))
        stack_log_release(&thread->log, mark.opaque[0], SUMAC_CALLER);
    else if (thread)
        arena_truncate(&thread->stack, mark.opaque[0]);
}

bool stack_route(struct thread *thread, sumac_allocator *replacement) {
    if (thread->log.count || arena_height(&thread->stack)) return false;
    arena_collect(&thread->stack); /* which closes the cursor */
    thread->slots[SUMAC_SLOT_STACK] = thread->log.replacement = replacement;
    bool logged = replacement || mode_is_checking();
    thread->stack.cursor = logged ? &thread->logged_cursor : &sumac_stack_cursor;
    return true;
}

/* The rest is the built-in stack allocator. A game may build its replacement on top of this one.
 * While there is a replacement, the log lists the replacement's blocks, so these functions bypass
 * the log and go straight to the arena. */

static bool logs_own_blocks(const struct thread *thread) {
    return is_logged(thread) && !replacement_of(thread);
}

static void *builtin_alloc(size_t size, const void *caller) {
    if (!replacement_of(thread_peek())) return slow_alloc(size, caller);
    return checks_on_alloc(arena_alloc(&thread_if_any()->stack, size), size, caller);
}

static void builtin_free(void *block, size_t size, const void *caller) {
    if (replacement_of(thread_peek()))
        checks_free(&thread_if_any()->stack.kind, block, size, caller);
    else
        slow_free(block, size, caller);
}

static void *stack_alloc(sumac_allocator *self, size_t size) {
    (void)self;
    void *block;
    if (sumac_cursor_bump(&sumac_stack_cursor, size, &block)) return block;
    return builtin_alloc(size, SUMAC_CALLER);
}

static void stack_free(sumac_allocator *self, void *block, size_t size) {
    (void)self;
    if (!sumac_cursor_pop(&sumac_stack_cursor, block, size))
        builtin_free(block, size, SUMAC_CALLER);
}

static bool stack_resize(sumac_allocator *self, void *block, size_t size, size_t new_size) {
    (void)self;
    struct thread *thread = thread_if_any();
    if (!thread) return false;
    if (!is_logged(thread)) return arena_resize(&thread->stack, block, size, new_size);
    if (!logs_own_blocks(thread))
        return checks_resize(&thread->stack.kind, block, size, new_size, SUMAC_CALLER);
    struct stack_entry *entry = stack_log_newest(&thread->log);
    /* The caller tries stack_move next, which reports any misuse. */
    if (!entry || entry->block != block || entry->size != size) return false;
    entry->size = new_size; /* set first, because a hook may use the stack */
    if (checks_resize(&thread->stack.kind, block, size, new_size, SUMAC_CALLER)) return true;
    entry->size = size;
    return false;
}

/* The newest block may move to a new chunk, and freeing its old copy is then not out of order. */
static void *stack_move(sumac_allocator *self, void *block, size_t size, size_t new_size) {
    (void)self;
    bool logged = logs_own_blocks(thread_peek());
    if (logged) {
        const struct stack_entry *entry =
            stack_log_check(&thread_if_any()->log, block, size, SUMAC_CALLER);
        if (!entry) return NULL;
        size = entry->size;
    }
    void *moved = builtin_alloc(new_size, SUMAC_CALLER);
    if (!moved) return NULL;
    memcpy(moved, block, smaller(size, new_size));
    if (logged)
        stack_log_free(&thread_if_any()->log, stack_log_find(&thread_peek()->log, block),
                       SUMAC_CALLER);
    else
        builtin_free(block, size, SUMAC_CALLER);
    return moved;
}

static void stack_stats(sumac_allocator *self, struct sumac_allocator_stats *stats) {
    (void)self;
    struct thread *thread = thread_if_any();
    arena_get_stats(thread ? &thread->stack : &(struct bump_arena){0}, stats);
}

static const struct sumac_allocator_ops stack_ops = {
    .struct_size = sizeof stack_ops,
    .alloc = stack_alloc,
    .free = stack_free,
    .capacity = checks_bump_capacity,
    .resize = stack_resize,
    .move = stack_move,
    .get_stats = stack_stats,
};
sumac_allocator stack_allocator = {&stack_ops};
