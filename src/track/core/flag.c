#include "track/core/flag.h"

#include "base/text.h"
#include "track/core/intern.h"
#include "track/core/level.h"
#include "track/threads/numbers.h"
#include "track/threads/safepoint.h"

static struct flag flags[FLAGS_KEPT];

/* Relaxed: they publish nothing. */
static _Atomic uint64_t flags_made, last_number, allocations_before;

uint64_t flag_now(const char *label, uint64_t time_ns) {
    /* A call from a debugger may find this thread holding the lock, and must not wait for it. */
    bool can_list = !os_in_locked_section();
    track_enter();
    if (can_list) os_lock(&tables_lock);
    uint64_t number = numbers_cut();
    STORE_RELAXED(allocations_before, numbers_given());
    atomic_store_explicit(&last_number, number, memory_order_relaxed);
    level_note_flag();
    if (can_list) {
        struct flag *flag = &flags[ADD_RELAXED(flags_made, 1) % FLAGS_KEPT];
        *flag = (struct flag){.number = number, .time_ns = time_ns};
        if (label) text_copy(flag->label, sizeof flag->label, label);
        os_unlock(&tables_lock);
    }
    track_leave();
    return number;
}

uint64_t flag_last_number(void) {
    return atomic_load_explicit(&last_number, memory_order_relaxed);
}

uint64_t flag_allocations_before(void) {
    return LOAD_RELAXED(allocations_before);
}

uint64_t flag_total(void) {
    return LOAD_RELAXED(flags_made);
}

size_t flag_count(void) {
    ASSERT(os_is_locked(&tables_lock), "flags are listed while no thread can add one");
    return flag_total() < FLAGS_KEPT ? (size_t)flag_total() : FLAGS_KEPT;
}

const struct flag *flag_get(size_t index) {
    return &flags[(flag_total() - flag_count() + index) % FLAGS_KEPT];
}
