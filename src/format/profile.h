/* The records of a snapshot that say what has happened to memory over time, and where the resident
 * memory is. They follow the rules of snapshot.h. Times count from the start of the game. Amounts
 * from sampled blocks are scaled already. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum snapshot_profile_trait {
    SNAPSHOT_ACCOUNTS_MERGED = 1, /* some sites had no room, and count as no site */
    SNAPSHOT_COUNTS_DROPPED = 2,  /* some calls could not be counted */
    SNAPSHOT_KNOWS_OUTSIDE = 4,   /* outside_at_flag and outside_bytes were measured */
    /* Each call was filed under its own moment, and the fields from `windows` on are there. Without
     * this, what sites held at the peak and along the timeline has errors of unknown size. */
    SNAPSHOT_LOGS_ARE_STAMPED = 8,
};

/* A window of churn begins at each flag, and at the end of the first frame. */
enum snapshot_window_kind { SNAPSHOT_WHOLE, SNAPSHOT_RECENT, SNAPSHOT_EARLIER, SNAPSHOT_WINDOWS };

/* Its time and frames leave out those in which tracking was off. A period is a frame, or a second
 * until the game marks one. The time before the first frame is then no period. */
struct snapshot_window {
    uint64_t began_ns, tracked_ns;
    uint64_t frames, periods;
    uint64_t flag; /* that began it, from 1; or 0 */
};

/* The first fields, but for now_ns, repeat a part of `windows`. */
struct snapshot_profile {
    uint64_t began_ns, recent_ns, now_ns;
    uint64_t frames, recent_frames;
    uint64_t periods, recent_periods;
    uint64_t peak_bytes, peak_ns, peak_frame;
    uint64_t peak_error; /* the most by which the true peak can differ */
    /* Resident bytes that are neither in the heap's pages nor Sumac's own. */
    uint64_t outside_at_flag, outside_bytes;
    uint32_t traits; /* enum snapshot_profile_trait, or-ed */
    uint32_t reserved;
    uint64_t gpu_peak_bytes, gpu_peak_ns;             /* GPU objects have a peak of their own */
    struct snapshot_window windows[SNAPSHOT_WINDOWS]; /* all; the last; and the one before it */
    uint64_t own_peak_bytes; /* without a graphics driver's blocks, if a probe saw GPU objects */
    uint64_t gauge_error;    /* the most by which that, or a figure of the timeline, can be off */
    uint64_t curve_error;    /* what a whole tag's changes may be off by, beyond gauge_error */
    /* If accounts were merged: the most by which any site's live bytes can be off because its
     * blocks found no room; and the most that the merged accounts can have held at once. */
    uint64_t unplaced_bytes, merged_curve_bytes;
};

struct snapshot_churn {
    uint64_t calls, bytes;
    uint64_t short_lived;  /* blocks that were freed in the period that made them */
    uint64_t growths;      /* calls that replaced a block with a larger one */
    uint64_t copied_bytes; /* by those */
    uint64_t periods;      /* that had a call */
};

static inline void snapshot_churn_add(struct snapshot_churn *sum,
                                      const struct snapshot_churn *more) {
    sum->calls += more->calls;
    sum->bytes += more->bytes;
    sum->short_lived += more->short_lived;
    sum->growths += more->growths;
    sum->copied_bytes += more->copied_bytes;
    sum->periods += more->periods;
}

/* Each field is 0 where `part` has more. */
static inline struct snapshot_churn snapshot_churn_less(const struct snapshot_churn *whole,
                                                        const struct snapshot_churn *part) {
#define LESS(field) (whole->field > part->field ? whole->field - part->field : 0)
    return (struct snapshot_churn){LESS(calls),   LESS(bytes),        LESS(short_lived),
                                   LESS(growths), LESS(copied_bytes), LESS(periods)};
#undef LESS
}

static inline bool snapshot_churn_is_empty(const struct snapshot_churn *churn) {
    return !(churn->calls | churn->bytes | churn->short_lived | churn->growths);
}

/* Where a window began. `so_far` has its time and its flag, and the tracked time, frames and
 * periods from the start of tracking until then. */
struct snapshot_mark {
    struct snapshot_window so_far;
    uint64_t window; /* how many had begun before it */
};

/* An account's churn between two times, and in a run of windows. An account's spells add up to its
 * total, but for the periods. One whose first_ns is 0 has what the game has forgotten the time of,
 * and no periods. If its last window is UINT32_MAX, it is of accounts that were merged. */
struct snapshot_spell {
    uint32_t site, tag; /* indexes */
    uint64_t first_ns, last_ns;
    uint32_t first_window, last_window;
    struct snapshot_churn churn;
};

/* What a site has done under one tag. */
struct snapshot_account {
    uint32_t site, tag; /* indexes */
    uint64_t live_bytes, live_blocks;
    uint64_t peak_bytes, peak_blocks;             /* at the moment of its kind of memory's peak */
    uint64_t largest_growth;                      /* the largest size that a block has grown to */
    struct snapshot_churn total, recent, earlier; /* in each of the windows */
    uint64_t curve_error;      /* the most by which the sum of its changes is off at any point */
    uint32_t doubtful_periods; /* so many of its periods may have been counted twice */
    uint32_t heaviest_sample;  /* the most blocks that one of its samples stands for, or 0 */
};

/* The end of a stretch of the timeline. */
struct snapshot_point {
    uint64_t time_ns;
    uint64_t live_bytes, highest_bytes;     /* at its end, and during it */
    uint64_t calls, bytes, frames;          /* so far */
    uint64_t resident_bytes, outside_bytes; /* as last measured, or 0 */
    uint64_t gpu_bytes, highest_gpu_bytes;  /* in none of the other fields */
};

/* A change in an account's live bytes during a stretch. There may be several. */
struct snapshot_change {
    int64_t bytes;
    uint32_t point, site, tag; /* indexes */
    uint32_t whole_tag;        /* 1 if it is the sum of all the tag's sites */
};

enum snapshot_part {
    SNAPSHOT_PART_LIVE,      /* what was asked for, in tracked blocks */
    SNAPSHOT_PART_UNTRACKED, /* other blocks, with their rounding */
    SNAPSHOT_PART_ROUNDING,  /* of tracked blocks, with their headers */
    SNAPSHOT_PART_FREE,
    SNAPSHOT_PART_CACHES, /* threads' caches, and the quarantine */
    SNAPSHOT_PART_SUMAC,
    SNAPSHOT_PART_STACKS,
    SNAPSHOT_PART_FILES,
    SNAPSHOT_PART_MAPPINGS,
    SNAPSHOT_PARTS
};

/* Resident bytes. The records add up to the whole, and a part may have several. */
struct snapshot_resident {
    uint64_t bytes;
    uint64_t address, size; /* of the mapping; 0 if it is no single one */
    uint32_t part;          /* enum snapshot_part */
    uint32_t name;          /* text: the mapping's */
};

_Static_assert(sizeof(struct snapshot_profile) == 288 && sizeof(struct snapshot_account) == 208 &&
                   sizeof(struct snapshot_mark) == 48 && sizeof(struct snapshot_spell) == 80 &&
                   sizeof(struct snapshot_change) == 24 && sizeof(struct snapshot_resident) == 32,
               "no record has padding that depends on the machine");
