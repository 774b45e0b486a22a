#include "temp.h"

__attribute__((noinline)) static void *slow_alloc(size_t size, const void *caller) {
    struct thread *thread = thread_get();
    void *block = thread ? arena_alloc(&thread->temp, size) : NULL;
    return mode_is_checking() ? checks_on_alloc(block, size, caller) : block;
}

__attribute__((noinline)) static void slow_free(void *block, size_t size, const void *caller) {
    if (mode_is_checking() && thread_if_any())
        checks_free(&thread_if_any()->temp.kind, block, size, caller);
    else if (!thread_if_any() || !arena_free(&thread_if_any()->temp, block, size))
        checks_report_invalid(&thread_empty.temp.kind, block, caller);
}

/* The cursor of thread_empty is read-only, but it is closed and so is never written. */
static struct sumac_cursor *own_cursor(void) {
    return (struct sumac_cursor *)&thread_peek()->temp_cursor;
}

static void *temp_alloc(sumac_allocator *self, size_t size) {
    (void)self;
    void *block;
    if (sumac_cursor_bump(own_cursor(), size, &block)) return block;
    return slow_alloc(size, SUMAC_CALLER);
}

/* Without holes, the newest block is freed by lowering the cursor, as on the stack. */
static void temp_free(sumac_allocator *self, void *block, size_t size) {
    (void)self;
    if (thread_peek()->temp.holes || !sumac_cursor_pop(own_cursor(), block, size))
        slow_free(block, size, SUMAC_CALLER);
}

static bool temp_resize(sumac_allocator *self, void *block, size_t size, size_t new_size) {
    (void)self;
    struct thread *thread = thread_if_any();
    if (!thread) {
        if (mode_is_checking()) checks_report_invalid(&thread_empty.temp.kind, block, SUMAC_CALLER);
        return false;
    }
    return mode_is_checking()
               ? checks_resize(&thread->temp.kind, block, size, new_size, SUMAC_CALLER)
               : arena_resize(&thread->temp, block, size, new_size);
}

static void temp_stats(sumac_allocator *self, struct sumac_allocator_stats *stats) {
    (void)self;
    struct thread *thread = thread_if_any();
    arena_get_stats(thread ? &thread->temp : &(struct bump_arena){0}, stats);
}

static const struct sumac_allocator_ops temp_ops = {
    .struct_size = sizeof temp_ops,
    .alloc = temp_alloc,
    .free = temp_free,
    .capacity = checks_bump_capacity,
    .resize = temp_resize,
    .get_stats = temp_stats,
};
sumac_allocator temp_allocator = {&temp_ops};
