#include "api/pressure.h"

#include "base/callback.h"
#include "os/threads/unwinding.h"
#include "track/checks/quarantine.h"
#include "track/core/intern.h"

#include <sumac/heap.h>

enum { RECLAIMERS_MAX = 8 + 1 }; /* libsumac-engine takes one as it is loaded */

static struct callback_cell low_memory; /* set under tables_lock */

/* The slots are filled in order. The store of a function pairs with the load in collect. */
static void (*_Atomic reclaimers[RECLAIMERS_MAX])(void);

static _Thread_local bool relieving;

void sumac_set_low_memory_callback(sumac_low_memory_fn *callback, void *context) {
    os_lock(&tables_lock);
    callback_set(&low_memory, (struct callback){(void (*)(void))callback, context});
    os_unlock(&tables_lock);
}

bool sumac_add_reclaimer(void (*reclaim)(void)) {
    for (size_t i = 0; i < RECLAIMERS_MAX; i++) {
        void (*present)(void) = NULL;
        if (atomic_compare_exchange_strong(&reclaimers[i], &present, reclaim) || present == reclaim)
            return true;
    }
    return false;
}

static bool ask_game(size_t size) {
    struct callback now = callback_get(&low_memory);
    return now.function && ((sumac_low_memory_fn *)now.function)(size, now.context);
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
