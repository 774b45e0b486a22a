/* The timeline records the session in at most TIMELINE_POINTS points. Each point ends a **stretch**
 * of time, and has the sums of that stretch's logs, however late they arrived. There is a point at
 * both ends of each step in which anything happened, at each flag, and at the top of each spike.
 * When points run out, the step doubles and neighbours are merged, but each step keeps its highest
 * spike.
 *
 * No log runs across a point. If a log would, the point is dropped. The ledger's lock guards the
 * timeline. */
#pragma once

#include "format/profile.h"
#include "track/profile/moment.h"

enum { TIMELINE_POINTS = 1024 };

/* The stretch that a log belongs to. It is valid until the next timeline_place or timeline_cut. */
struct stretch {
    uint32_t point;
    uint64_t after_ns, until_ns; /* the times of the previous point and of `point` */
    uint64_t time_ns;            /* the time of the log itself */
};

struct timeline_sums {
    int64_t live_bytes, gpu_bytes; /* changes */
    uint64_t calls, bytes, frames;
};

bool timeline_start(uint64_t time_ns);

/* When the step that contains this time ends. This function alone needs no lock. */
uint64_t timeline_end_of_step(uint64_t time_ns);

struct stretch timeline_place(const struct stamp *stamp);
void timeline_add(struct stretch place, struct timeline_sums sums);

/* Records that `bytes` and `gpu_bytes` were live at some moment of the stretch. */
void timeline_raise(struct stretch place, uint64_t bytes, uint64_t gpu_bytes);
void timeline_set_resident(struct stretch place, uint64_t resident_bytes, uint64_t outside_bytes);

/* Adds a point, unless its stretch already has logs from both before and after it. */
void timeline_cut(uint64_t time_ns, bool is_flag);

/* The index of the point whose stretch contains this time. There must have been a log at that
 * time. */
uint32_t timeline_point_at(uint64_t time_ns);

/* Visits in order of time, up to the point at `end_ns`. */
void timeline_each_point(uint64_t end_ns,
                         void (*visit)(const struct snapshot_point *point, void *context),
                         void *context);
