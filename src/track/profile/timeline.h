/* The session as a bounded number of points. Each ends a **stretch** of time, and has the sums of
 * the logs of that stretch, whenever they came in. There is a point at each end of a step in which
 * anything happened, at each flag, and at the top of each spike. When points run out, the step
 * doubles and neighbours are merged.
 *
 * No log runs across a point: a point that one would cross is dropped. The ledger's lock guards the
 * timeline. */
#pragma once

#include "format/profile.h"
#include "track/profile/moment.h"

enum { TIMELINE_POINTS = 1024 };

/* A log's stretch, which is good until the timeline is next asked for a place or cut. */
struct stretch {
    uint32_t point;
    uint64_t after_ns, until_ns; /* the times of the point before, and of this one */
    uint64_t time_ns;            /* the log's own */
};

struct timeline_sums {
    int64_t live_bytes, gpu_bytes; /* changes */
    uint64_t calls, bytes, frames;
};

bool timeline_start(uint64_t time_ns);

/* This one needs no lock. */
uint64_t timeline_end_of_step(uint64_t time_ns);

struct stretch timeline_place(const struct stamp *stamp);
void timeline_add(struct stretch place, struct timeline_sums sums);

/* Notes that so many bytes were live at some moment of the stretch. */
void timeline_raise(struct stretch place, uint64_t bytes, uint64_t gpu_bytes);
void timeline_set_resident(struct stretch place, uint64_t resident_bytes, uint64_t outside_bytes);

/* Adds a point, unless its stretch already has logs from both before and after it. */
void timeline_cut(uint64_t time_ns, bool is_flag);

/* The point whose stretch has this time, at which there has been a log. */
uint32_t timeline_point_at(uint64_t time_ns);

/* Visits in order of time, up to the point at `end_ns`. */
void timeline_each_point(uint64_t end_ns,
                         void (*visit)(const struct snapshot_point *point, void *context),
                         void *context);
