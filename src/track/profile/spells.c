#include "track/profile/spells.h"

#include "os/assert.h"
#include "os/private_map.h"

enum {
    SPELLS = UINT16_MAX + 1,
    /* A round must free this many, or thinning would cost more than it gains. */
    ENOUGH_FOR_A_ROUND = SPELLS / 8,
    /* A slice is a power of two of nanoseconds, as a step of the timeline is, so that slices end at
     * its points. The first length is 134 ms. Much shorter slices would fill the pool in a
     * game's first second, and thinning them would slow that second by several percent. */
    FIRST_SLICE_BITS = 27,
    /* Slices stop growing when there are about this few. With more, flags would be forgotten
     * sooner; with fewer, little could be chosen on the timeline. */
    FEWEST_SLICES = 16,
};

static struct spell {
    uint64_t first_ns, last_ns;
    uint64_t calls, bytes, short_lived, growths, copied_bytes;
    uint32_t periods, window;
    spell_list older;
} * pool; /* pool[0] is not used */
_Static_assert(SPELLS * sizeof *pool <= 5 * MB, "a profile stays under 37 MB");

static uint32_t used = 1, free_count, freed_in_round;
static spell_list first_free;
static unsigned slice_bits = FIRST_SLICE_BITS;
static uint64_t began_ns, latest_ns;
static uint32_t latest_window;

/* Spells of an earlier window than this, or that end by this time, are to be forgotten. */
static uint32_t first_kept_window;
static uint64_t horizon_ns;

/* The latest window and the latest time of any spell that has been forgotten. */
static uint32_t forgotten_window;
static uint64_t forgotten_ns;

bool spells_start(void) {
    began_ns = latest_ns = moment_now();
    return (pool = os_map_private(SPELLS * sizeof *pool));
}

uint32_t spells_room(void) {
    return SPELLS - used + free_count;
}

static uint64_t slice_of(const struct spell *spell) {
    return (spell->last_ns - 1) >> slice_bits;
}

/* Orders spells by window, and then by slice. A list stays in this order when the slices double. */
static int compare(const struct spell *a, const struct spell *b) {
    if (a->window != b->window) return a->window < b->window ? -1 : 1;
    return (slice_of(a) > slice_of(b)) - (slice_of(a) < slice_of(b));
}

static void combine(struct spell *sum, const struct spell *more) {
    if (more->first_ns < sum->first_ns) sum->first_ns = more->first_ns;
    if (more->last_ns > sum->last_ns) sum->last_ns = more->last_ns;
    sum->calls += more->calls;
    sum->bytes += more->bytes;
    sum->short_lived += more->short_lived;
    sum->growths += more->growths;
    sum->copied_bytes += more->copied_bytes;
    sum->periods += more->periods;
}

void spells_prefetch(spell_list list) {
    __builtin_prefetch(&pool[list], 1);
    __builtin_prefetch((const char *)&pool[list + 1] - 1, 1);
}

bool spells_add(spell_list *list, const struct stamp *stamp, const struct snapshot_churn *churn) {
    struct spell added = {stamp->first_ns,     stamp->last_ns,
                          churn->calls,        churn->bytes,
                          churn->short_lived,  churn->growths,
                          churn->copied_bytes, (uint32_t)churn->periods,
                          stamp->windows,      0};
    if (stamp->last_ns > latest_ns) latest_ns = stamp->last_ns;
    if (stamp->windows > latest_window) latest_window = stamp->windows;
    while (*list && compare(&pool[*list], &added) > 0) list = &pool[*list].older;
    if (*list && compare(&pool[*list], &added) == 0) return combine(&pool[*list], &added), false;

    ASSERT(spells_room(), "spells are thinned before the pool runs out");
    spell_list index = first_free ?: (spell_list)used++;
    if (first_free) {
        first_free = pool[index].older;
        free_count--;
    }
    added.older = *list;
    pool[ *list = index] = added;
    return true;
}

static void unlink_first(spell_list *list) {
    spell_list index = *list;
    *list = pool[index].older;
    pool[index].older = first_free;
    first_free = index;
    free_count++;
    freed_in_round++;
}

uint32_t spells_thin(spell_list *list) {
    uint32_t looked_at = 1;
    for (; *list; looked_at++) {
        struct spell *spell = &pool[*list];
        if (spell->window < first_kept_window || spell->last_ns <= horizon_ns) {
            if (spell->window > forgotten_window) forgotten_window = spell->window;
            if (spell->last_ns > forgotten_ns) forgotten_ns = spell->last_ns;
            unlink_first(list);
        } else if (spell->older && compare(spell, &pool[spell->older]) == 0) {
            combine(spell, &pool[spell->older]);
            unlink_first(&spell->older);
        } else {
            list = &spell->older;
        }
    }
    return looked_at;
}

/* Whole windows are forgotten first, so that the flags after them stay of use. */
void spells_end_round(void) {
    bool has_gained = freed_in_round >= ENOUGH_FOR_A_ROUND;
    freed_in_round = 0;
    if (has_gained) return;
    if (horizon_ns < began_ns) horizon_ns = began_ns;
    if ((latest_ns - began_ns) >> slice_bits > FEWEST_SLICES)
        slice_bits++;
    else if (first_kept_window < latest_window)
        first_kept_window += (latest_window - first_kept_window) / 4 + 1;
    else
        horizon_ns += UINT64_C(2) << slice_bits;
}

void spells_release(spell_list *list) {
    while (*list) unlink_first(list);
}

void spells_describe(spell_list list, const struct snapshot_churn *total, bool is_merged,
                     void (*visit)(struct snapshot_spell *spell, void *context), void *context) {
    struct snapshot_churn kept = {0};
    for (; list; list = pool[list].older) {
        const struct spell *spell = &pool[list];
        struct snapshot_spell record = {.first_ns = spell->first_ns,
                                        .last_ns = spell->last_ns,
                                        .first_window = spell->window,
                                        .last_window = spell->window,
                                        .churn = {spell->calls, spell->bytes, spell->short_lived,
                                                  spell->growths, spell->copied_bytes,
                                                  spell->periods}};
        snapshot_churn_add(&kept, &record.churn);
        visit(&record, context);
    }
    struct snapshot_spell rest = {.last_ns = is_merged ? UINT64_MAX : forgotten_ns,
                                  .last_window = is_merged ? UINT32_MAX : forgotten_window,
                                  .churn = snapshot_churn_less(total, &kept)};
    rest.churn.periods = 0;
    if (!snapshot_churn_is_empty(&rest.churn)) visit(&rest, context);
}
