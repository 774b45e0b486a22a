#include "frame_stages.h"

#include <stdatomic.h>

/* The release in frame_stage_set pairs with the acquire in frame_stages_run, so a stage
 * sees what its system set up before registering. */
static _Atomic(void (*)(void)) stages[FRAME_STAGES];

void frame_stage_set(enum frame_stage stage, void (*work)(void)) {
    atomic_store_explicit(&stages[stage], work, memory_order_release);
}

void frame_stages_run(void) {
    for (int stage = 0; stage < FRAME_STAGES; stage++) {
        void (*work)(void) = atomic_load_explicit(&stages[stage], memory_order_acquire);
        if (work) work();
    }
}
