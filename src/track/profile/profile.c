#include "track/profile/profile.h"

#include "heap/inspect.h"
#include "os/clock.h"
#include "os/files/proc.h"
#include "os/private_map.h"
#include "os/residency.h"
#include "track/core/flag.h"
#include "track/core/level.h"
#include "track/threads/safepoint.h"

/* RSS is measured about twice a second, and less often if that would take over 1/WAIT_PER_COST
 * (0.5%) of a core. */
enum { LEAST_WAIT_NS = 400000000, WAIT_PER_COST = 200, FIRST_RANGES = 256 };

/* The RSS outside the heap, as the control thread first measured it after the last flag. That
 * thread writes it in a critical section. */
static struct { uint64_t flag, outside_bytes; } baseline;

void profile_start(void) {
    moment_start();
    ledger_start();
}

void profile_set_tracking(bool is_on) {
    moment_set_tracking(is_on);
}

/* Begins a critical section, if it returns true. */
static bool enter_profile(void) {
    if (!tracker_has_started() || thread_is_interrupted()) return false;
    track_enter();
    return true;
}

void profile_end_frame(void) {
    if (!enter_profile()) return;
    struct window window = moment_window();
    if (!window.frames && moment_is_tracking()) { /* loading is no frame */
        window.frames = 1;
        window.period = FIRST_FRAME_PERIOD;
        ledger_begin_window(window);
        moment_count_window();
    }
    if (moment_end_frame()) ledger_add_frame();
    track_leave();
}

uint64_t profile_note_flag(void) {
    if (!enter_profile()) return moment_now();
    moment_end_second();
    struct window window = moment_window();
    window.flag = flag_total() + 1;
    ledger_begin_window(window);
    uint64_t time_ns = moment_now(); /* the ledger's work may have taken a while */
    moment_count_window();
    ledger_add_point(time_ns, true);
    track_leave();
    return time_ns;
}

void profile_count_gpu(const struct block *old, const struct block *made) {
    const struct block *block = made ?: old;
    if (!block_state_is_numbered(block->state)) return;
    if (!enter_profile()) return ledger_note_dropped();
    uint64_t before = old ? old->size : 0, after = made ? made->size : 0;
    bool is_young = block->number > LOAD_RELAXED(moment.last_number);
    ledger_report_gpu((struct ledger_entry){.key = ledger_account_key(block->site, block->tag),
                                            .calls = !old,
                                            .frees = !made,
                                            .short_lived = !made && is_young,
                                            .bytes = after > before ? after - before : 0,
                                            .freed_bytes = before > after ? before - after : 0});
    track_leave();
}

/* Adds the resident bytes of the ranges that `list` gives. */
static bool add_resident(size_t (*list)(struct range *ranges, size_t capacity), uint64_t *bytes) {
    struct range few[FIRST_RANGES], *ranges = few;
    struct array many = ARRAY_OF(struct range);
    size_t capacity = FIRST_RANGES, count;
    while ((count = list(ranges, capacity)) > capacity && count != SIZE_MAX &&
           array_reserve(&many, 2 * count)) {
        ranges = many.items;
        capacity = many.capacity;
    }
    for (size_t i = 0; count <= capacity && i < count; i++)
        *bytes += os_resident_bytes((void *)ranges[i].start, ranges[i].end - ranges[i].start);
    array_release(&many);
    return count <= capacity;
}

struct residence profile_measure(void) {
    uint64_t before = proc_resident_bytes(), ours = 0;
    bool is_known =
        before && add_resident(heap_list_pages, &ours) && add_resident(os_list_private, &ours);
    /* The heap may have grown or shrunk meanwhile. Using the lower reading keeps that change out of
     * outside_bytes. */
    uint64_t after = proc_resident_bytes(), least = before < after ? before : after;
    return (struct residence){after, is_known && least > ours ? least - ours : 0, is_known};
}

void profile_observe(void) {
    static uint64_t due_ns;
    static uint64_t measured_flag;
    if (!tracker_has_started()) return;
    uint64_t flag = flag_total();
    uint64_t start = os_now_ns();
    bool is_due = start >= due_ns || flag != measured_flag;
    struct residence residence = is_due ? profile_measure() : (struct residence){0};
    if (is_due) due_ns = start + LEAST_WAIT_NS + WAIT_PER_COST * (os_now_ns() - start);
    measured_flag = flag;
    if (!enter_profile()) return;
    if (residence.is_known) ledger_set_resident(residence.bytes, residence.outside_bytes);
    if (residence.is_known && baseline.flag != flag) {
        baseline.flag = flag;
        baseline.outside_bytes = residence.outside_bytes;
    }
    moment_keep_time(moment_now());
    moment_turn(); /* so that threads that allocate little look at the clock too */
    track_leave();
}

bool profile_collect(struct residence residence, struct snapshot_profile *profile) {
    ASSERT(world_is_stopped(), "logs are taken from threads that cannot write them");
    if (!ledger_exists() || !ledger_lock()) return false;
    EACH_TRACK_THREAD (thread) log_hand_over(&thread->log);
    *profile = ledger_summarise(residence.is_known ? residence.bytes : 0, residence.outside_bytes);
    if (residence.is_known && baseline.flag && baseline.flag == flag_total()) {
        profile->traits |= SNAPSHOT_KNOWS_OUTSIDE;
        profile->outside_at_flag = baseline.outside_bytes;
        profile->outside_bytes = residence.outside_bytes;
    }
    ledger_unlock();
    return true;
}
