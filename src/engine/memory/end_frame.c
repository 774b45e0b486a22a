/* The end-of-frame call. */
#include "stages.h"
#include "system.h"
#include "temp.h"

#include <stdatomic.h>
#include <sumac/extend.h>
#include <sumac/heap.h>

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

static __thread bool ending;

/* Also runs when a destructor that a stage called throws. */
static void stop_ending(const bool *started) {
    ending = !*started;
}

void sumac_end_frame(uint64_t housekeeping_ns) {
    if (ending) return;
    __attribute__((cleanup(stop_ending), unused)) bool started = ending = true;
    system_start();
    run_stages();
    temp_report_survivors(thread_if_any(), "at the end of the frame", SUMAC_CALLER);
    frame_release();
    sumac_housekeep(housekeeping_ns);
}
