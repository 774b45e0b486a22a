/* The profile, as the layers above see it: churn, the peak and the timeline. However long the game
 * runs, the profile takes at most 37 MB, and one log for each thread. It covers the heap's tracked
 * blocks and GPU objects, but no other registered block. */
#pragma once

#include "format/profile.h"
#include "track/core/block.h"

void profile_start(void);

/* Frames and seconds count only while tracking is on. The world must be stopped. */
void profile_set_tracking(bool is_on);

/* profile_end_frame and profile_note_flag record nothing until tracking has begun. */
void profile_end_frame(void);

/* Call it just before making a flag. Returns the flag's time since the game started, which is that
 * of a point of the timeline. */
uint64_t profile_note_flag(void);

/* Counts a GPU object that was made (`old` is NULL), deleted (`made` is NULL) or resized. */
void profile_count_gpu(const struct block *old, const struct block *made);

/* Resident memory, and the part of it that is neither in the heap's pages nor Sumac's own. */
struct residence {
    uint64_t bytes, outside_bytes;
    bool is_known;
};

/* These two functions read /proc, so call them on the control thread or in a helper process. Call
 * profile_observe often. It keeps time in a game that does not allocate, and measures RSS when that
 * is due. */
struct residence profile_measure(void);
void profile_observe(void);

/* With the world stopped: takes in every thread's log. False if there is no profile. */
bool profile_collect(struct residence residence, struct snapshot_profile *profile);
