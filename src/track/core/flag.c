#include "track/core/flag.h"

#include "base/text.h"
#include "track/core/intern.h"
#include "track/core/level.h"
#include "track/threads/numbers.h"
#include "track/threads/safepoint.h"

struct flag_table flag_table;

uint64_t flag_now(const char *label, uint64_t time_ns) {
    /* A call from a debugger may find this thread holding the lock, and must not wait for it. */
    bool can_list = !os_in_locked_section();
    track_enter();
    if (can_list) os_lock(&tables_lock);
    uint64_t number = numbers_cut();
    STORE_RELAXED(flag_table.counts.allocations_before, numbers_given());
    atomic_store_explicit(&flag_table.counts.last_number, number, memory_order_relaxed);
    level_note_flag();
    if (can_list) {
        struct flag *flag = &flag_table.ring[ADD_RELAXED(flag_table.counts.made, 1) % FLAGS_KEPT];
        *flag = (struct flag){.number = number, .time_ns = time_ns};
        if (label) text_copy(flag->label, sizeof flag->label, label);
        os_unlock(&tables_lock);
    }
    track_leave();
    return number;
}

uint64_t flag_last_number(void) {
    return atomic_load_explicit(&flag_table.counts.last_number, memory_order_relaxed);
}

uint64_t flag_allocations_before(void) {
    return LOAD_RELAXED(flag_table.counts.allocations_before);
}

uint64_t flag_total(void) {
    return LOAD_RELAXED(flag_table.counts.made);
}
