#include "temp.h"

#include "checks.h"

#include <inttypes.h>

static bool unchecked_holds(const void *block, size_t size) {
    struct thread *thread = thread_if_any();
    return thread && pile_holds(&thread->temp, block, size);
}

static bool unchecked_free(void *block, size_t size) {
    struct thread *thread = thread_if_any();
    return thread && pile_free(&thread->temp, block, size);
}

static bool unchecked_resize(void *block, size_t size, size_t new_size) {
    struct thread *thread = thread_if_any();
    return thread && pile_resize(&thread->temp, block, size, new_size);
}

static const struct scratch_kind temp_kind = {"temp", true, unchecked_holds, unchecked_free,
                                              unchecked_resize};

__attribute__((noinline)) static void *slow_alloc(size_t size, const void *caller) {
    struct thread *thread = thread_get();
    void *block = thread ? pile_alloc(&thread->temp, size) : NULL;
    return checks_on() ? checks_born(block, size, caller) : block;
}

__attribute__((noinline)) static void slow_free(void *block, size_t size, const void *caller) {
    if (checks_on())
        checks_free(&temp_kind, block, size, caller);
    else if (!unchecked_free(block, size))
        checks_report_stray(&temp_kind, block, caller);
}

/* An unborn thread's is read-only, but also closed. */
static struct sumac_cursor *own_cursor(void) {
    return (struct sumac_cursor *)&thread_peek()->temp_cursor;
}

static void *temp_alloc(sumac_allocator *self, size_t size) {
    (void)self;
    void *block;
    if (sumac_cursor_bump(own_cursor(), size, &block)) return block;
    return slow_alloc(size, SUMAC_CALLER);
}

/* With no holes to pass, freeing the newest block is what it is on the stack. */
static void temp_free(sumac_allocator *self, void *block, size_t size) {
    (void)self;
    if (thread_peek()->temp.holes || !sumac_cursor_pop(own_cursor(), block, size))
        slow_free(block, size, SUMAC_CALLER);
}

static bool temp_resize(sumac_allocator *self, void *block, size_t size, size_t new_size) {
    (void)self;
    if (checks_on()) return checks_resize(&temp_kind, block, size, new_size, SUMAC_CALLER);
    return unchecked_resize(block, size, new_size);
}

static void temp_stats(sumac_allocator *self, struct sumac_allocator_stats *stats) {
    (void)self;
    struct thread *thread = thread_if_any();
    pile_get_stats(thread ? &thread->temp : &(struct pile){0}, stats);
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

struct occasion {
    const char *when;
    const void *caller;
};

static bool report_if_temp(const struct sumac_block *block, void *context) {
    const struct occasion *occasion = context;
    if (block->flags & SUMAC_BLOCK_REGISTERED && unchecked_holds(block->address, 1))
        checks_report(occasion->caller, block->site, SUMAC_NO_SITE,
                      "temp block %p of %" PRIu64 " bytes is still alive %s; free it within its "
                      "scope, or use the heap slot",
                      block->address, block->size, occasion->when);
    return true;
}

void temp_report_survivors(struct thread *thread, const char *when, const void *caller) {
    if (!thread || !checks_tracking()) return;
    struct sumac_allocator_stats stats;
    pile_get_stats(&thread->temp, &stats);
    /* Finding them visits the whole heap, which a logged leak must not cost every frame. */
    if (stats.in_use && stats.in_use != thread->temp_reported)
        sumac_visit_live_allocs(report_if_temp, &(struct occasion){when, caller});
    thread->temp_reported = stats.in_use;
}
