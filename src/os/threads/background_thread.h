/* The background thread, "sumac-heap", which takes the timed passes and prefaults memory for the
 * game's threads. Everything is correct without it. It blocks every signal, never allocates, and
 * does not wake while there is nothing to do. Any thread may wake it at any time. The caller must
 * hold a lock of its own to start or stop it. */
#pragma once

#include "os/threads/create.h"

#include <stdatomic.h>

/* What a step of the work says about the next one. */
struct background_plan {
    uint64_t wait_ms; /* 0 if there is more to do now */
    bool idle;        /* there will be nothing to do unless the game calls the heap */
};

enum background_state {
    BACKGROUND_ABSENT,
    BACKGROUND_AWAKE,
    BACKGROUND_NAPPING, /* it will wake by itself */
    BACKGROUND_PARKED,  /* it may sleep until it is woken */
};

/* Relaxed: the work that a waker announces is published by the heap's own locks. */
extern HIDDEN _Atomic uint32_t background_state;

static inline bool background_is_running(void) {
    return LOAD_RELAXED(background_state) != BACKGROUND_ABSENT;
}

/* Wakes the thread, for work that should be done at once. */
void background_wake(void);

/* Wakes the thread only if it is parked, for work that can wait for the end of a nap. */
static inline void background_unpark(void) {
    if (UNLIKELY(LOAD_RELAXED(background_state) == BACKGROUND_PARKED)) background_wake();
}

/* Starts the thread unless it is running. It calls `step` over and over. */
void background_start(thread_creator *create, struct background_plan (*step)(void));

/* Makes the thread end after its present step. The step itself may call this. */
void background_dismiss(void);

/* Ends the thread, and returns once the kernel no longer counts it. */
void background_stop(void);

/* The thread's id and thread pointer while it runs, and otherwise 0. */
int background_thread_id(void);
extern HIDDEN _Atomic uintptr_t background_thread_pointer; /* relaxed: it publishes nothing */

/* For the child of a fork, which does not have the thread. */
void background_forget(void);
