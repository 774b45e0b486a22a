/* The records of a snapshot that say what has happened to memory over time, and where the resident
 * memory is. snapshot.h has the conventions. Times are nanoseconds since the game started. Amounts
 * from sampled blocks have already been scaled up. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum snapshot_profile_trait {
    SNAPSHOT_ACCOUNTS_MERGED = 1, /* some sites got no account, and count as having no site */
    SNAPSHOT_COUNTS_DROPPED = 2,  /* some calls could not be counted */
    SNAPSHOT_KNOWS_OUTSIDE = 4,   /* outside_at_flag and outside_bytes were measured */
    /* Each call was counted at the moment when it happened, and the profile has the fields from
     * `windows` on. Without this trait, what sites held at the peak and along the timeline has
     * errors of unknown size. */
    SNAPSHOT_LOGS_ARE_STAMPED = 8,
};

/* Churn is counted in windows. Window 0 begins with tracking. A new window begins at each flag, and
 * at the end of the first frame. The profile describes all windows together (SNAPSHOT_WHOLE), the
 * last one (SNAPSHOT_RECENT), and the one before the last (SNAPSHOT_EARLIER). */
enum snapshot_window_kind { SNAPSHOT_WHOLE, SNAPSHOT_RECENT, SNAPSHOT_EARLIER, SNAPSHOT_WINDOWS };

/* `tracked_ns` and `frames` leave out the time and the frames in which tracking was off. A period
 * is a second until the game first marks a frame, and a frame from then on. The time before the
 * first frame then counts as no period. */
struct snapshot_window {
    uint64_t began_ns, tracked_ns;
    uint64_t frames, periods;
    uint64_t flag; /* the ordinal of the flag that began the window, or 0 */
};

/* Apart from now_ns, the fields before peak_bytes repeat parts of `windows`, for older readers.
 * began_ns is when tracking began, and recent_ns is when the last window began. */
struct snapshot_profile {
    uint64_t began_ns, recent_ns, now_ns;
    uint64_t frames, recent_frames;
    uint64_t periods, recent_periods;
    uint64_t peak_bytes, peak_ns, peak_frame; /* the peak of live bytes, and when it was */
    uint64_t peak_error;                      /* the most by which the true peak can differ */
    /* Resident bytes that are neither in the heap's pages nor Sumac's own, at the last flag and
     * now. */
    uint64_t outside_at_flag, outside_bytes;
    uint32_t traits; /* enum snapshot_profile_trait, or-ed */
    uint32_t reserved;
    uint64_t gpu_peak_bytes, gpu_peak_ns;             /* GPU objects have a peak of their own */
    struct snapshot_window windows[SNAPSHOT_WINDOWS]; /* by enum snapshot_window_kind */
    /* The peak without a graphics driver's blocks, if a probe saw the GPU. */
    uint64_t own_peak_bytes;
    uint64_t gauge_error; /* the most by which own_peak_bytes or a point's figures can be off */
    uint64_t curve_error; /* the most by which a whole tag's changes are off, beyond gauge_error */
    /* These two apply if accounts were merged. unplaced_bytes is the most by which any site's live
     * bytes can be off because its blocks found no account. merged_curve_bytes is the most that the
     * merged accounts can have held at once. */
    uint64_t unplaced_bytes, merged_curve_bytes;
};

/* Counts of allocation calls over some time. */
struct snapshot_churn {
    uint64_t calls, bytes;
    uint64_t short_lived;  /* blocks that were freed in the period that made them */
    uint64_t growths;      /* calls that replaced a block with a larger one */
    uint64_t copied_bytes; /* bytes that those growths copied */
    uint64_t periods;      /* periods that had at least one call */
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

/* whole - part, field by field. A field is 0 where `part` has more than `whole`. */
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

/* Where a window began. In `so_far`, began_ns and `flag` are the window's own. The tracked time,
 * frames and periods are those from the start of tracking until the window began. */
struct snapshot_mark {
    struct snapshot_window so_far;
    uint64_t window; /* the window's number, from 0 */
};

/* An account's churn in one slice of time, which lies in the windows from first_window to
 * last_window. An account's spells add up to its total churn, except for `periods`.
 *
 * A spell whose first_ns is 0 holds churn whose time the game has forgotten, and has no periods. If
 * its last_window is UINT32_MAX, the churn is that of accounts that were merged. */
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
    uint64_t peak_bytes, peak_blocks; /* at the heap's peak, or the GPU's for GPU objects */
    uint64_t largest_growth;          /* the largest size that a block has grown to */
    struct snapshot_churn total, recent, earlier; /* by enum snapshot_window_kind */
    uint64_t curve_error;      /* the most by which the sum of its changes is off at any point */
    uint32_t doubtful_periods; /* this many of its periods may have been counted twice */
    uint32_t heaviest_sample;  /* the most blocks that one of its samples stands for, or 0 */
};

/* The end of a stretch of the timeline. */
struct snapshot_point {
    uint64_t time_ns;
    uint64_t live_bytes, highest_bytes;     /* at its end, and the most during it */
    uint64_t calls, bytes, frames;          /* totals so far */
    uint64_t resident_bytes, outside_bytes; /* as last measured, or 0 */
    uint64_t gpu_bytes, highest_gpu_bytes;  /* GPU objects count in no other field */
};

/* A change in an account's live bytes during the stretch that ends at `point`. One account may have
 * several records for one stretch. */
struct snapshot_change {
    int64_t bytes;
    uint32_t point, site, tag; /* indexes */
    uint32_t whole_tag;        /* 1 if the record sums all of the tag's sites */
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

/* A part of the process's resident bytes. The records add up to the whole, and one snapshot_part
 * may have several records. */
struct snapshot_resident {
    uint64_t bytes;
    uint64_t address, size; /* of the mapping; 0 if the bytes are not in a single one */
    uint32_t part;          /* enum snapshot_part */
    uint32_t name;          /* text: the mapping's name */
};

_Static_assert(sizeof(struct snapshot_profile) == 288 && sizeof(struct snapshot_account) == 208 &&
                   sizeof(struct snapshot_mark) == 48 && sizeof(struct snapshot_spell) == 80 &&
                   sizeof(struct snapshot_change) == 24 && sizeof(struct snapshot_resident) == 32,
               "no record has padding that depends on the machine");
