/* Where the game is in its history: which frame or second, after which flag, after which peak.
 *
 * A thread stamps its log with the moment, and hands the log in late, perhaps hours late. The stamp
 * says where in the history its calls belong, so no thread has to report when a frame ends or a
 * peak is reached. Whoever changes the moment begins a new **turn**, and each thread starts a new
 * log at its first call in that turn.
 *
 * There is no lock. Call these in a critical section. A call of the heap that races a change may
 * count on either side of it. */
#pragma once

#include "base/base.h"

#include <stdatomic.h>

/* A turn leaves this many low bits clear, for the site and tag of a log's entry. */
enum { TURN_SHIFT = 34 };

/* A period is a second until the game marks a frame. Then it is FIRST_FRAME_PERIOD, and counts
 * frames. */
#define FIRST_FRAME_PERIOD (UINT64_C(1) << 62)

extern HIDDEN struct moment {
    /* Never 0. It is raised with release after the rest of the moment has changed, which pairs with
     * the acquire in moment_stamp. */
    _Alignas(CACHE_LINE) _Atomic uint64_t turn;
    _Atomic uint64_t last_number; /* the last allocation before this period; relaxed */
} moment;

/* Times count from the start of the game. */
struct stamp {
    uint64_t first_ns, last_ns; /* when the thread first and last looked at the clock */
    uint64_t period;
    uint32_t windows, peaks; /* how many of each there had been by then */
};

/* A **window** of churn begins at each flag, and at the end of the first frame. */
struct window {
    uint64_t began_ns;
    uint64_t tracked_ns; /* for how long tracking had been on by then */
    uint64_t frames, period;
    uint64_t flag; /* from 1; 0 if no flag began it */
};

void moment_start(void);
uint64_t moment_now(void);

/* Fills in a stamp for the present moment. Returns the turn for which the stamp is valid. */
uint64_t moment_stamp(struct stamp *stamp);

/* The window that would begin now. */
struct window moment_window(void);

/* Each of these begins a new turn. */
void moment_turn(void);
void moment_count_window(void);
void moment_count_peak(void);

/* Ends a frame. Returns false if tracking is off, since the frame then does not count. */
bool moment_end_frame(void);

/* These two functions do nothing once periods are frames. moment_keep_time ends the period if a
 * second has passed, and moment_end_second ends it at once. */
void moment_keep_time(uint64_t now_ns);
void moment_end_second(void);

/* Time does not count while tracking is off. The world must be stopped. */
void moment_set_tracking(bool is_on);
bool moment_is_tracking(void);
