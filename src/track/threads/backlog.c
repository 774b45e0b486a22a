#include "track/threads/backlog.h"

#include "os/private_map.h"

#include <string.h>

/* Threads could leave work faster than the lock's holder can do it. So a thread that has this many
 * parcels waiting, about 1 MB, waits for the lock, unless the holder is stalled. With far fewer,
 * threads would wait in ordinary bursts. */
enum { MOST_PARCELS = 4096 };

struct parcel {
    struct recycled recycled;
    struct parcel *next;
    backlog_work_fn *work;
    uint32_t count;
    bool is_last;
    _Alignas(8) char items[BACKLOG_ITEM_MAX];
};

static struct shared_pool pool = PRIVATE_POOL;

static void catch_up(struct backlog *backlog) {
    if (LIKELY(!LOAD_RELAXED(backlog->waiting))) return;
    struct parcel *parcel = atomic_exchange_explicit(&backlog->waiting, NULL, memory_order_acquire);
    struct parcel *oldest = NULL;
    for (struct parcel *next; parcel; parcel = next) {
        next = parcel->next;
        parcel->next = oldest;
        oldest = parcel;
    }
    while ((parcel = oldest)) {
        oldest = parcel->next;
        parcel->work(parcel->items, parcel->count, parcel->is_last);
        recycler_give_back(&parcel->recycled);
    }
}

static void give_back_all(struct parcel *parcel) {
    for (struct parcel *next; parcel; parcel = next) {
        next = parcel->next;
        recycler_give_back(&parcel->recycled);
    }
}

static bool leave_for_later(struct backlog *backlog, backlog_work_fn *work, const char *items,
                            size_t item_size, size_t count) {
    struct recycler *parcels = &this_thread->parcels;
    struct parcel *first = NULL, *last = NULL;
    do {
        struct parcel *parcel =
            recycler_reuse(parcels) ?: recycler_make(parcels, &pool, sizeof *parcel);
        if (!parcel) {
            give_back_all(last);
            return false;
        }
        parcel->work = work;
        parcel->count = (uint32_t)min_size(count, BACKLOG_ITEM_MAX / item_size);
        memcpy(parcel->items, items, parcel->count * item_size);
        items += parcel->count * item_size;
        count -= parcel->count;
        parcel->is_last = !count;
        parcel->next = last;
        last = parcel;
        if (!first) first = parcel;
    } while (count);
    first->next = LOAD_RELAXED(backlog->waiting);
    while (!atomic_compare_exchange_weak_explicit(&backlog->waiting, &first->next, last,
                                                  memory_order_release, memory_order_relaxed))
        continue;
    return true;
}

static bool is_far_ahead(const struct recycler *parcels) {
    return parcels->made >= MOST_PARCELS && !parcels->spare && !LOAD_RELAXED(parcels->returned);
}

bool backlog_do(struct backlog *backlog, backlog_work_fn *work, const void *items, size_t item_size,
                size_t count) {
    ASSERT(in_critical_section(this_thread) && item_size <= BACKLOG_ITEM_MAX,
           "work is done in a critical section, and its items fit a parcel");
    if (os_in_locked_section()) return false;
    if (LIKELY(os_lock_briefly(&backlog->lock)) ||
        (is_far_ahead(&this_thread->parcels) && os_lock_unless_stalled(&backlog->lock))) {
        catch_up(backlog);
        work(items, count, true);
        catch_up(backlog);
        os_unlock(&backlog->lock);
        return true;
    }
    os_begin_locked_section(); /* a signal handler must not take parcels meanwhile */
    bool is_left = leave_for_later(backlog, work, items, item_size, count);
    os_end_locked_section();
    return is_left;
}

bool backlog_lock(struct backlog *backlog) {
    if (os_in_locked_section() || !os_lock_unless_stalled(&backlog->lock)) return false;
    catch_up(backlog);
    return true;
}
