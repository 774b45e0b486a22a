/* The end-of-frame call. */
#include "stages.h"

#include <stdatomic.h>
#include <sumac/heap.h>
#include <sumac/router.h>

/* The release in sumac_internal_set_frame_stage pairs with the acquire in run_stages, so a stage
 * sees what its system set up before registering. */
static _Atomic(void (*)(void)) stages[FRAME_STAGES];

void sumac_internal_set_frame_stage(enum frame_stage stage, void (*work)(void)) {
    atomic_store_explicit(&stages[stage], work, memory_order_release);
}

static void run_stages(void) {
    for (int stage = 0; stage < FRAME_STAGES; stage++) {
        void (*work)(void) = atomic_load_explicit(&stages[stage], memory_order_acquire);
        if (work) work();
    }
}

void sumac_end_frame(uint64_t housekeeping_ns) {
    static __thread bool ending;
    if (ending) return;
    ending = true;
    run_stages();
    sumac_housekeep(housekeeping_ns);
    ending = false;
}
