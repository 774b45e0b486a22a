/* The profile, as the layers above see it: churn, the peak and the timeline, in bounded memory. It
 * covers tracked blocks from the heap and GPU objects, and nothing else that the game registers. */
#pragma once

#include "format/profile.h"
#include "track/core/block.h"

void profile_start(void);

/* Frames and seconds count only while tracking is on. The world must be stopped. */
void profile_set_tracking(bool is_on);

/* These do nothing until tracking has begun. */
void profile_end_frame(void);

/* Call it just before making a flag. Returns the flag's time since the game started, which is that
 * of a point of the timeline. */
uint64_t profile_note_flag(void);

/* A GPU object has been made or deleted, when one of these is NULL, or has changed its size. */
void profile_count_gpu(const struct block *old, const struct block *made);

/* Resident memory, and the part of it that is neither in the heap's pages nor Sumac's own. */
struct residence {
    uint64_t bytes, outside_bytes;
    bool is_known;
};

/* These read /proc, so call them on the control thread or in a helper process. The second is to be
 * called often: it keeps time in a game that does not allocate, and measures when that is due. */
struct residence profile_measure(void);
void profile_observe(void);

/* With the world stopped: takes in every thread's log. False if there is no profile. */
bool profile_collect(struct residence residence, struct snapshot_profile *profile);
