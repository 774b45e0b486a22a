#include "track/profile/timeline.h"

#include "os/private_map.h"
#include "track/profile/accounts.h"

#include <string.h>

enum { POINTS = 1024, CHANGES = 256, FIRST_STEP_NS = 10000000, RANKS = 66 };

struct change {
    uint64_t key; /* of its account */
    int64_t bytes;
};

static struct table {
    struct snapshot_point points[POINTS];
    uint16_t counts[POINTS];
    struct change changes[POINTS][CHANGES];
    /* For merging two points. */
    struct change both[2 * CHANGES];
    uint16_t slots[4 * CHANGES];
} * table;
_Static_assert(sizeof *table <= 5 * MB, "with the accounts, a profile stays under 32 MB");

static size_t count;
static uint64_t step_ns = FIRST_STEP_NS;

bool timeline_start(const struct snapshot_point *first) {
    if (!(table = os_map_private(sizeof *table))) return false;
    table->points[count++] = *first;
    return true;
}

uint64_t timeline_last_time(void) {
    return table->points[count - 1].time_ns;
}

uint64_t timeline_steps_between(uint64_t earlier_ns, uint64_t later_ns) {
    return later_ns / step_ns - earlier_ns / step_ns;
}

/* Chooses the CHANGES largest of some changes, to within a factor of two, in two passes. */
struct choice {
    uint32_t counts[RANKS];
    unsigned lowest; /* the rank of which only `room` are taken */
    uint32_t room;
    size_t point;
};

static unsigned rank_of(struct change change) {
    if (!change.bytes) return 0;
    if (change.key & ACCOUNT_WHOLE_TAG) return RANKS - 1;
    return 64 -
           (unsigned)__builtin_clzll((uint64_t)(change.bytes < 0 ? -change.bytes : change.bytes));
}

static void settle(struct choice *choice, size_t point) {
    choice->point = point;
    choice->room = CHANGES;
    for (choice->lowest = RANKS - 1;
         choice->lowest > 1 && choice->counts[choice->lowest] < choice->room; choice->lowest--)
        choice->room -= choice->counts[choice->lowest];
    table->counts[point] = 0;
}

static bool take(struct choice *choice, struct change change) {
    unsigned rank = rank_of(change);
    if (rank < choice->lowest || (rank == choice->lowest && !choice->room)) return false;
    choice->room -= rank == choice->lowest;
    table->changes[choice->point][table->counts[choice->point]++] = change;
    return true;
}

/* Sums the changes of a point into `both`, which has so many, and returns its new count. */
static size_t sum_changes(size_t point, size_t summed) {
    for (size_t i = 0; i < table->counts[point]; i++) {
        struct change change = table->changes[point][i];
        size_t at = (size_t)(change.key * GOLDEN_RATIO_64 >> 32) % COUNT_OF(table->slots);
        while (table->slots[at] && table->both[table->slots[at] - 1].key != change.key)
            at = (at + 1) % COUNT_OF(table->slots);
        if (table->slots[at]) {
            table->both[table->slots[at] - 1].bytes += change.bytes;
        } else {
            table->both[summed++] = change;
            table->slots[at] = (uint16_t)summed;
        }
    }
    return summed;
}

static void merge_into(size_t earlier, size_t later) {
    uint64_t highest = table->points[earlier].highest_bytes;
    table->points[earlier] = table->points[later];
    if (highest > table->points[earlier].highest_bytes)
        table->points[earlier].highest_bytes = highest;

    memset(table->slots, 0, sizeof table->slots);
    size_t summed = sum_changes(later, sum_changes(earlier, 0));
    struct choice choice = {0};
    for (size_t i = 0; i < summed; i++) choice.counts[rank_of(table->both[i])]++;
    settle(&choice, earlier);
    for (size_t i = 0; i < summed; i++) take(&choice, table->both[i]);
}

static void move(size_t to, size_t from) {
    table->points[to] = table->points[from];
    table->counts[to] = table->counts[from];
    memmove(table->changes[to], table->changes[from], table->counts[to] * sizeof(struct change));
}

/* The first point stays, as the start of the first stretch. */
static void merge_within_steps(void) {
    size_t last = 1;
    for (size_t next = 2; next < count; next++) {
        if (!timeline_steps_between(table->points[last].time_ns, table->points[next].time_ns))
            merge_into(last, next);
        else
            move(++last, next);
    }
    count = last + 1;
}

static COLD void make_room(void) {
    for (merge_within_steps(); count > POINTS * 3 / 4; merge_within_steps()) step_ns *= 2;
}

static struct change change_of(const struct account *account) {
    return (struct change){account->key, account->live_bytes - account->timeline_bytes};
}

static void rank_account(struct account *account, void *choice) {
    ((struct choice *)choice)->counts[rank_of(change_of(account))]++;
}

/* What is too small to be taken adds to the account's next change, so a slow leak shows in time. */
static void take_account(struct account *account, void *choice) {
    if (take(choice, change_of(account))) account->timeline_bytes = account->live_bytes;
}

void timeline_add(const struct snapshot_point *point) {
    if (count == POINTS) make_room();
    struct choice choice = {0};
    accounts_each_changed(false, rank_account, &choice);
    settle(&choice, count);
    accounts_each_changed(true, take_account, &choice);
    table->points[count++] = *point;
}

void timeline_each_point(void (*visit)(const struct snapshot_point *point, void *context),
                         void *context) {
    for (size_t point = 0; point < count; point++) visit(&table->points[point], context);
}

void timeline_each_change(void (*visit)(struct snapshot_change *change, void *context),
                          void *context) {
    for (uint32_t point = 0; point < count; point++)
        for (size_t i = 0; i < table->counts[point]; i++) {
            struct change change = table->changes[point][i];
            visit(&(struct snapshot_change){change.bytes, point, ledger_site(change.key),
                                            ledger_tag(change.key),
                                            (change.key & ACCOUNT_WHOLE_TAG) != 0},
                  context);
        }
}
