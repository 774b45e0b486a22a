/* Work that is left for a lock's next holder. */
#include "../fixture.h"
#include "kit/other_thread.h"
#include "track/threads/backlog.h"

static struct idler holder;
static struct backlog backlog;
static uint32_t done[1000];
static size_t done_count, jobs_done;

static void do_items(const void *items, size_t count, bool is_last) {
    for (size_t i = 0; i < count; i++) done[done_count++] = ((const uint32_t *)items)[i];
    jobs_done += is_last;
}

static void submit(uint32_t first, uint32_t end) {
    uint32_t items[COUNT_OF(done)];
    for (uint32_t item = first; item < end; item++) items[item - first] = item;
    track_enter();
    cr_assert(backlog_do(&backlog, do_items, items, sizeof *items, end - first));
    track_leave();
}

static void hold(void *unused) {
    (void)unused;
    os_lock(&backlog.lock);
}

static void release(void *unused) {
    (void)unused;
    os_unlock(&backlog.lock);
}

Test(backlog, work_that_was_left_is_done_first_and_in_order) {
    start_tracking("");
    for (int round = 0; round < 3; round++) {
        done_count = jobs_done = 0;
        on_idler(&holder, hold, NULL);
        submit(0, 1);
        submit(1, 700); /* many parcels */
        submit(700, 760);
        cr_assert_eq(done_count, 0);
        on_idler(&holder, release, NULL);
        submit(760, 1000);
        cr_assert(done_count == 1000 && jobs_done == 4);
        for (uint32_t i = 0; i < 1000; i++) cr_assert_eq(done[i], i);
    }
    cr_assert_leq(this_thread->parcels.made, 14, "parcels are not used again");
}
