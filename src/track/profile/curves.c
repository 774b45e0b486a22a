#include "track/profile/curves.h"

#include "os/assert.h"
#include "os/private_map.h"

/* If a round frees less than 1/4 of the pool, the tolerance is raised. With a much smaller share,
 * thinning would cost more than it gains. */
enum { CHANGES = 120 * 1024, ENOUGH_FOR_A_ROUND = CHANGES / 4 };

/* The least tolerance above 0. Each doubling costs a round, so starting at a few bytes would take
 * many more rounds. This is still small beside the gauge's own error. */
enum { FIRST_TOLERANCE = 1 * KB };

static struct change *pool; /* pool[0] is not used */
static uint32_t used = 1, first_free, free_count;
static uint64_t tolerance;

static struct round {
    uint32_t freed;
    uint64_t least_refused; /* the least tolerance that would have freed more, or 0 */
} this_round;

bool curves_start(void) {
    return (pool = os_map_private(CHANGES * sizeof *pool));
}

uint64_t curves_tolerance(void) {
    return tolerance;
}

uint32_t curves_room(void) {
    return CHANGES - used + free_count;
}

static uint32_t store(struct change change) {
    ASSERT(curves_room(), "curves are thinned before the pool runs out");
    uint32_t index = first_free ?: used++;
    if (first_free) {
        first_free = pool[index].older;
        free_count--;
    }
    pool[index] = change;
    return index;
}

/* Frees the change before this one. */
static void unlink_older(struct change *change) {
    uint32_t index = change->older;
    change->older = pool[index].older;
    pool[index].older = first_free;
    first_free = index;
    free_count++;
}

/* An error too large for its field is known only to be within the tolerance. */
static uint64_t error_of(const struct change *change) {
    return change->error == UINT32_MAX ? tolerance : change->error;
}

static uint32_t as_field(uint64_t error) {
    return error < UINT32_MAX ? (uint32_t)error : UINT32_MAX;
}

/* The error that a change would have if `older` were put off and added to it. `error` is the
 * change's present error. */
static uint64_t error_if_put_off(const struct change *older, uint64_t error) {
    error += older->bytes < 0 ? -(uint64_t)older->bytes : (uint64_t)older->bytes;
    return error > error_of(older) ? error : error_of(older);
}

static void add_newest(struct change *curve, struct stretch place, int64_t bytes) {
    uint64_t error = error_if_put_off(curve, 0);
    if (error <= tolerance)
        *curve =
            (struct change){place.time_ns, curve->bytes + bytes, as_field(error), curve->older};
    else
        *curve = (struct change){place.time_ns, bytes, 0, store(*curve)};
}

void curve_add(struct change *curve, struct stretch place, int64_t bytes) {
    if (curve->time_ns <= place.after_ns) return add_newest(curve, place, bytes);
    struct change *change = curve;
    while (change->time_ns > place.until_ns && change->older &&
           pool[change->older].time_ns > place.after_ns)
        change = &pool[change->older];
    if (change->time_ns <= place.until_ns)
        change->bytes += bytes;
    else
        change->older = store((struct change){place.time_ns, bytes, change->error, change->older});
}

uint32_t curve_thin(struct change *curve) {
    uint32_t looked_at = 1, point = curve->older ? timeline_point_at(curve->time_ns) : 0;
    for (struct change *change = curve; change->older; looked_at++) {
        struct change *older = &pool[change->older];
        uint32_t older_point = timeline_point_at(older->time_ns);
        uint64_t error =
            older_point == point ? error_of(older) : error_if_put_off(older, error_of(change));
        if (error <= tolerance) {
            change->bytes += older->bytes;
            change->error = as_field(error);
            unlink_older(change);
            this_round.freed++;
            continue;
        }
        if (!this_round.least_refused || error < this_round.least_refused)
            this_round.least_refused = error;
        change = older;
        point = older_point;
    }
    return looked_at;
}

void curves_end_round(void) {
    uint64_t doubled = tolerance > INT64_MAX ? UINT64_MAX : 2 * tolerance;
    if (doubled < FIRST_TOLERANCE) doubled = FIRST_TOLERANCE;
    if (this_round.freed < ENOUGH_FOR_A_ROUND)
        tolerance = doubled > this_round.least_refused ? doubled : this_round.least_refused;
    this_round = (struct round){0};
}

uint64_t curve_release(struct change *curve) {
    int64_t bytes = -curve->bytes, most = 0; /* relative to the curve's end */
    uint64_t error = error_of(curve);
    for (; curve->older; unlink_older(curve)) {
        const struct change *older = &pool[curve->older];
        if (bytes > most) most = bytes;
        bytes -= older->bytes;
        if (error_of(older) > error) error = error_of(older);
    }
    return (uint64_t)(most > bytes ? most - bytes : 0) + error;
}

const struct change *change_before(const struct change *change) {
    return change->older ? &pool[change->older] : NULL;
}

uint64_t curve_error(const struct change *curve) {
    uint64_t error = 0;
    for (const struct change *change = curve; change; change = change_before(change))
        if (error_of(change) > error) error = error_of(change);
    return error;
}
