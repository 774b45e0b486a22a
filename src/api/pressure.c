#include "api/pressure.h"

#include "os/lock.h"
#include "os/threads/unwinding.h"
#include "track/checks/quarantine.h"

#include <sumac/heap.h>

enum { RECLAIMERS_MAX = 8 + 1 }; /* libsumac-engine takes one as it is loaded */

/* The callback and its context change together. No other lock is taken under this one. */
struct low_memory {
    sumac_low_memory_fn *callback;
    void *context;
};
static struct low_memory low_memory;
static struct os_lock lock;

/* Filled in order. Storing one pairs with the load that calls it. */
static void (*_Atomic reclaimers[RECLAIMERS_MAX])(void);

static _Thread_local bool relieving;

void sumac_set_low_memory_callback(sumac_low_memory_fn *callback, void *context) {
    os_lock(&lock);
    low_memory = (struct low_memory){callback, context};
    os_unlock(&lock);
}

bool sumac_add_reclaimer(void (*reclaim)(void)) {
    for (size_t i = 0; i < RECLAIMERS_MAX; i++) {
        void (*present)(void) = NULL;
        if (atomic_compare_exchange_strong(&reclaimers[i], &present, reclaim) || present == reclaim)
            return true;
    }
    return false;
}

void api_pressure_lock(void) {
    os_lock(&lock);
}

void api_pressure_unlock(void) {
    os_unlock(&lock);
}

static bool ask_game(size_t size) {
    os_lock(&lock);
    struct low_memory now = low_memory;
    os_unlock(&lock);
    return now.callback && now.callback(size, now.context);
}

static void collect(void) {
    for (size_t i = 0; i < RECLAIMERS_MAX; i++) {
        void (*reclaim)(void) = atomic_load(&reclaimers[i]);
        if (reclaim) reclaim();
    }
    quarantine_drain();
}

struct shortage {
    size_t size;
    bool try_again;
};

static void relieve(void *context) {
    struct shortage *shortage = context;
    shortage->try_again = shortage->try_again || ask_game(shortage->size);
    if (shortage->try_again) collect();
}

static void end_relief(void *unused) {
    (void)unused;
    relieving = false;
}

bool api_relieve_pressure(size_t size, unsigned *attempts) {
    if (size > PTRDIFF_MAX || relieving || os_in_locked_section()) return false;
    KEEP_ERRNO();
    relieving = true;
    struct shortage shortage = {size, .try_again = (*attempts)++ == 0};
    os_call_and_clean_up(relieve, end_relief, &shortage);
    return shortage.try_again;
}
