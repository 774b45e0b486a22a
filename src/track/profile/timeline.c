#include "track/profile/timeline.h"

#include "os/private_map.h"

#include <string.h>

enum {
    FIRST_STEP_NS = 1 << 23, /* about 8 ms; always a power of two */
    KEPT_POINTS = TIMELINE_POINTS * 3 / 4,
    KEPT_FLAGS = TIMELINE_POINTS / 4, /* older flags lose their points as any others do */
};

struct point {
    uint64_t time_ns;
    uint64_t earliest_ns, latest_ns; /* of its logs; both 0 if it has none */
    struct timeline_sums sums;
    uint64_t highest_bytes, highest_gpu_bytes;
    uint64_t resident_bytes, outside_bytes; /* 0 unless RSS was measured in the stretch */
    bool is_flag, is_kept;
};

/* The first point only starts the first stretch. */
static struct point *points;
static uint32_t count;

READ_MOSTLY static _Atomic uint64_t step_ns = FIRST_STEP_NS; /* relaxed: it publishes nothing */

bool timeline_start(uint64_t time_ns) {
    if (!(points = os_map_private(TIMELINE_POINTS * sizeof *points))) return false;
    points[count++].time_ns = time_ns;
    return true;
}

uint64_t timeline_end_of_step(uint64_t time_ns) {
    return ((time_ns - 1) | (LOAD_RELAXED(step_ns) - 1)) + 1;
}

/* The index of the first point at or after this time, or `count`. */
static uint32_t find(uint64_t time_ns) {
    uint32_t low = 1, high = count;
    if (count > 1 && points[count - 2].time_ns < time_ns) low = count - 1;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (points[middle].time_ns < time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

uint32_t timeline_point_at(uint64_t time_ns) {
    return find(time_ns);
}

static void raise_to(uint64_t *value, uint64_t other) {
    if (other > *value) *value = other;
}

static void add_sums(struct timeline_sums *sums, struct timeline_sums more) {
    sums->live_bytes += more.live_bytes;
    sums->gpu_bytes += more.gpu_bytes;
    sums->calls += more.calls;
    sums->bytes += more.bytes;
    sums->frames += more.frames;
}

static void note_logs(struct point *point, uint64_t earliest_ns, uint64_t latest_ns) {
    if (!point->latest_ns || (latest_ns && earliest_ns < point->earliest_ns))
        point->earliest_ns = earliest_ns;
    raise_to(&point->latest_ns, latest_ns);
}

/* Gives a point's stretch to the next point. */
static void merge(const struct point *earlier, struct point *later) {
    note_logs(later, earlier->earliest_ns, earlier->latest_ns);
    add_sums(&later->sums, earlier->sums);
    raise_to(&later->highest_bytes, earlier->highest_bytes);
    raise_to(&later->highest_gpu_bytes, earlier->highest_gpu_bytes);
    if (earlier->resident_bytes <= later->resident_bytes) return;
    later->resident_bytes = earlier->resident_bytes;
    later->outside_bytes = earlier->outside_bytes;
}

/* Sets is_kept on the latest KEPT_FLAGS flags, on the last point of each step, and on a step's
 * highest point if that is above both ends of the step. */
static void choose_points(void) {
    uint32_t flags = 0, highest = 0;
    for (uint32_t i = count; i--;) points[i].is_kept = points[i].is_flag && flags++ < KEPT_FLAGS;
    int64_t bytes = 0, most = 0;
    for (uint32_t i = 1; i < count; i++) {
        bytes += points[i].sums.live_bytes;
        if (bytes >= most) most = bytes, highest = i;
        if (i + 1 < count && points[i + 1].time_ns <= timeline_end_of_step(points[i].time_ns))
            continue;
        points[highest].is_kept = points[i].is_kept = true;
        most = bytes, highest = i;
    }
}

static void merge_within_steps(void) {
    choose_points();
    uint32_t kept = 1;
    for (uint32_t i = 1; i < count; i++)
        if (points[i].is_kept)
            points[kept++] = points[i];
        else
            merge(&points[i], &points[i + 1]);
    count = kept;
}

static void make_room(void) {
    if (LIKELY(count + 2 <= TIMELINE_POINTS)) return;
    for (merge_within_steps(); count > KEPT_POINTS; merge_within_steps())
        STORE_RELAXED(step_ns, 2 * LOAD_RELAXED(step_ns));
}

/* Returns the point at this time, or NULL if there cannot be one. */
static struct point *split(uint64_t time_ns) {
    if (time_ns <= points[0].time_ns) return NULL;
    uint32_t at = find(time_ns);
    struct point *point = &points[at], added = {.time_ns = time_ns};
    if (at < count && point->time_ns == time_ns) return point;
    bool has_earlier = at < count && point->latest_ns && point->earliest_ns <= time_ns;
    if (has_earlier && point->latest_ns > time_ns) return NULL;
    memmove(point + 1, point, (count++ - at) * sizeof *point);
    if (has_earlier) {
        merge(point, &added);
        point[1] = (struct point){point->time_ns, .is_flag = point->is_flag};
    }
    *point = added;
    return point;
}

void timeline_cut(uint64_t time_ns, bool is_flag) {
    make_room();
    struct point *point = split(time_ns);
    if (point) point->is_flag |= is_flag;
}

struct stretch timeline_place(const struct stamp *stamp) {
    uint64_t first = stamp->first_ns, last = stamp->last_ns;
    raise_to(&first, points[0].time_ns + 1);
    raise_to(&last, first);
    make_room();
    split(timeline_end_of_step(first) - LOAD_RELAXED(step_ns));
    split(timeline_end_of_step(last));
    uint32_t at = find(first);
    for (struct point *point = &points[at]; point->time_ns < last;) {
        merge(point, point + 1);
        memmove(point, point + 1, (--count - at) * sizeof *point);
    }
    note_logs(&points[at], first, last);
    return (struct stretch){at, points[at - 1].time_ns, points[at].time_ns, last};
}

void timeline_add(struct stretch place, struct timeline_sums sums) {
    add_sums(&points[place.point].sums, sums);
}

void timeline_raise(struct stretch place, uint64_t bytes, uint64_t gpu_bytes) {
    raise_to(&points[place.point].highest_bytes, bytes);
    raise_to(&points[place.point].highest_gpu_bytes, gpu_bytes);
}

void timeline_set_resident(struct stretch place, uint64_t resident_bytes, uint64_t outside_bytes) {
    points[place.point].resident_bytes = resident_bytes;
    points[place.point].outside_bytes = outside_bytes;
}

/* A free may be dated a little before its allocation. */
static uint64_t at_least_zero(int64_t amount) {
    return amount > 0 ? (uint64_t)amount : 0;
}

static uint64_t highest_of(uint64_t during, uint64_t at_start, uint64_t at_end) {
    raise_to(&during, at_start);
    raise_to(&during, at_end);
    return during;
}

void timeline_each_point(uint64_t end_ns,
                         void (*visit)(const struct snapshot_point *point, void *context),
                         void *context) {
    struct timeline_sums sums = {0};
    struct snapshot_point shown = {0};
    for (const struct point *point = points; point < points + count; point++) {
        add_sums(&sums, point->sums);
        uint64_t live = at_least_zero(sums.live_bytes), gpu = at_least_zero(sums.gpu_bytes);
        bool is_measured = point->resident_bytes;
        shown = (struct snapshot_point){point->time_ns,
                                        live,
                                        highest_of(point->highest_bytes, shown.live_bytes, live),
                                        sums.calls,
                                        sums.bytes,
                                        sums.frames,
                                        is_measured ? point->resident_bytes : shown.resident_bytes,
                                        is_measured ? point->outside_bytes : shown.outside_bytes,
                                        gpu,
                                        highest_of(point->highest_gpu_bytes, shown.gpu_bytes, gpu)};
        visit(&shown, context);
        if (point->time_ns >= end_ns) return;
    }
}
