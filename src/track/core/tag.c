/* A tag's live bytes are a shared count plus what each thread has pending. A thread adds to the
 * shared count only in steps, unless the tag has a budget, whose crossing must be seen exactly. */
#include "track/core/tag.h"

#include "base/callback.h"
#include "os/output.h"
#include "track/core/intern.h"
#include "track/threads/scope.h"

#include <inttypes.h>
#include <string.h>

enum { PENDING_MAX = 16 * KB };

/* The counts are relaxed, and publish nothing. The callback is set under tables_lock. */
struct tag {
    _Alignas(CACHE_LINE) _Atomic uint64_t live_bytes;
    _Atomic uint64_t peak_bytes;
    _Atomic uint64_t budget;
    _Atomic uint64_t left_pending; /* by all threads, when the budget was set */
    struct callback_cell callback;
    _Atomic bool warned;
    char name[TAG_NAME_MAX];
};

static struct tag tags[TAGS_MAX];

/* Tags other than 0. Raised with release once the name is written; tag_count pairs with that. */
static _Atomic uint32_t named;

uint32_t tag_count(void) {
    return atomic_load_explicit(&named, memory_order_acquire) + 1;
}

const char *tag_name(uint32_t tag) {
    return tags[tag].name;
}

static uint64_t pending_bytes(uint32_t tag) {
    uint64_t bytes = 0;
    EACH_TRACK_THREAD (thread) bytes += (uint64_t)LOAD_RELAXED(thread->tags[tag].pending);
    return bytes;
}

/* While threads run, a free may be counted before its allocation. */
static uint64_t at_least_zero(uint64_t bytes) {
    return bytes > INT64_MAX ? 0 : bytes;
}

static void raise_peak(struct tag *tag, uint64_t bytes) {
    uint64_t peak = LOAD_RELAXED(tag->peak_bytes);
    while (bytes > peak && !atomic_compare_exchange_weak(&tag->peak_bytes, &peak, bytes)) continue;
}

struct sumac_tag_stats tag_get_stats(uint32_t number) {
    struct tag *tag = &tags[number];
    uint64_t live_bytes = at_least_zero(LOAD_RELAXED(tag->live_bytes) + pending_bytes(number));
    raise_peak(tag, live_bytes);
    EACH_TRACK_THREAD (thread) raise_peak(tag, LOAD_RELAXED(thread->tags[number].peak_bytes));
    return (struct sumac_tag_stats){live_bytes, LOAD_RELAXED(tag->peak_bytes),
                                    LOAD_RELAXED(tag->budget)};
}

/* A thread that raises the peak sees its own pending bytes, and no other's. */
uint32_t tag_peak_error(uint32_t number) {
    uint32_t users = 0;
    EACH_TRACK_THREAD (thread) users += LOAD_RELAXED(thread->tags[number].is_used);
    return users > 1 ? (users - 1) * (uint32_t)PENDING_MAX : 0;
}

static uint32_t find(const char *name) {
    uint32_t tag = tag_count() - 1;
    while (tag && strcmp(tags[tag].name, name) != 0) tag--;
    return tag;
}

static uint32_t add(const char *name) {
    uint32_t tag = tag_count();
    if (tag < TAGS_MAX) {
        memcpy(tags[tag].name, name, strlen(name) + 1);
        atomic_store_explicit(&named, tag, memory_order_release);
        return tag;
    }
    if (!tags[0].warned)
        os_message("there are %d tags already, so '%s' and any later ones go untagged",
                   TAGS_MAX - 1, name);
    tags[0].warned = true;
    return 0;
}

uint32_t tag_named(const char *name) {
    char kept[TAG_NAME_MAX];
    text_copy(kept, sizeof kept, name);
    uint32_t tag = find(kept);
    if (tag || !*kept || os_in_locked_section()) return tag;
    os_lock(&tables_lock);
    tag = find(kept);
    if (!tag) tag = add(kept);
    os_unlock(&tables_lock);
    return tag;
}

void tag_set_budget(uint32_t tag, uint64_t bytes, sumac_budget_fn *callback, void *context) {
    os_lock(&tables_lock);
    STORE_RELAXED(tags[tag].left_pending, pending_bytes(tag));
    STORE_RELAXED(tags[tag].budget, bytes);
    callback_set(&tags[tag].callback, (struct callback){(void (*)(void))callback, context});
    tags[tag].warned = false;
    os_unlock(&tables_lock);
}

struct excess {
    sumac_budget_fn *callback;
    void *context;
    uint32_t tag;
    uint64_t live_bytes, budget;
};

static void tell_game(void *context) {
    const struct excess *excess = context;
    excess->callback(excess->tag, excess->live_bytes, excess->budget, excess->context);
}

static COLD void went_over_budget(uint32_t number, uint64_t live_bytes, uint64_t budget) {
    if (os_in_locked_section()) return;
    struct tag *tag = &tags[number];
    struct callback told = callback_get(&tag->callback);
    struct excess excess = {(sumac_budget_fn *)told.function, told.context, number, live_bytes,
                            budget};
    bool warned = EXCHANGE_RELAXED(tag->warned, true);

    /* The callback runs untagged. Otherwise one that frees and allocates could be called for
     * ever. */
    if (excess.callback)
        scopes_call_in((struct scopes){0}, tell_game, &excess);
    else if (!warned)
        os_message("warning: the tag '%s' holds %" PRIu64 " bytes, over its budget of %" PRIu64,
                   tag->name, live_bytes, budget);
}

static void count_in_thread(struct tag *tag, struct tag_share *share, int64_t change) {
    int64_t pending = LOAD_RELAXED(share->pending) + change;
    uint64_t now = at_least_zero(LOAD_RELAXED(tag->live_bytes) + (uint64_t)pending);
    if (change > 0 && now > LOAD_RELAXED(share->peak_bytes)) STORE_RELAXED(share->peak_bytes, now);
    STORE_RELAXED(share->is_used, true);
    bool is_due = pending > PENDING_MAX || pending < -PENDING_MAX;
    if (is_due) ADD_RELAXED(tag->live_bytes, (uint64_t)pending);
    STORE_RELAXED(share->pending, is_due ? 0 : pending);
}

static void count(uint32_t number, int64_t change) {
    struct tag *tag = &tags[number];
    uint64_t budget = LOAD_RELAXED(tag->budget);
    if (!budget && this_thread) return count_in_thread(tag, &this_thread->tags[number], change);
    uint64_t before =
        ADD_RELAXED(tag->live_bytes, (uint64_t)change) + LOAD_RELAXED(tag->left_pending);
    uint64_t now = at_least_zero(before + (uint64_t)change);
    raise_peak(tag, now);
    if (budget && at_least_zero(before) <= budget && now > budget)
        went_over_budget(number, now, budget);
}

/* Only the difference is applied within one tag, so that a resize cannot cross the budget again. */
void tag_move(const struct block *from, const struct block *to) {
    uint32_t from_tag = from ? from->tag : 0, to_tag = to ? to->tag : 0;
    int64_t leaving = from_tag ? (int64_t)block_counted_bytes(from) : 0;
    if (from_tag && from_tag != to_tag) count(from_tag, -leaving);
    if (to_tag)
        count(to_tag, (int64_t)block_counted_bytes(to) - (from_tag == to_tag ? leaving : 0));
}
