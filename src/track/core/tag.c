#include "track/core/tag.h"

#include "os/output.h"
#include "track/core/intern.h"
#include "track/core/scope.h"

#include <inttypes.h>
#include <string.h>

/* The counts are relaxed, and publish nothing. tables_lock guards the callback and its context. */
struct tag {
    _Alignas(CACHE_LINE) _Atomic uint64_t live_bytes;
    _Atomic uint64_t peak_bytes;
    _Atomic uint64_t budget;
    sumac_budget_fn *callback;
    void *context;
    bool warned;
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

struct sumac_tag_stats tag_get_stats(uint32_t tag) {
    return (struct sumac_tag_stats){
        .live_bytes = atomic_load_explicit(&tags[tag].live_bytes, memory_order_relaxed),
        .peak_bytes = atomic_load_explicit(&tags[tag].peak_bytes, memory_order_relaxed),
        .budget = atomic_load_explicit(&tags[tag].budget, memory_order_relaxed),
    };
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
    atomic_store_explicit(&tags[tag].budget, bytes, memory_order_relaxed);
    tags[tag].callback = callback;
    tags[tag].context = context;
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
    os_lock(&tables_lock);
    struct excess excess = {tag->callback, tag->context, number, live_bytes, budget};
    bool warned = tag->warned;
    tag->warned = true;
    os_unlock(&tables_lock);

    /* The callback runs untagged. Otherwise one that frees and allocates could be called for
     * ever. */
    if (excess.callback)
        scopes_call_in((struct scopes){0}, tell_game, &excess);
    else if (!warned)
        os_message("warning: the tag '%s' holds %" PRIu64 " bytes, over its budget of %" PRIu64,
                   tag->name, live_bytes, budget);
}

static void grow(uint32_t number, uint64_t bytes) {
    struct tag *tag = &tags[number];
    uint64_t before = atomic_fetch_add_explicit(&tag->live_bytes, bytes, memory_order_relaxed);
    uint64_t now = before + bytes;
    uint64_t peak = atomic_load_explicit(&tag->peak_bytes, memory_order_relaxed);
    while (now > peak && !atomic_compare_exchange_weak(&tag->peak_bytes, &peak, now)) continue;
    uint64_t budget = atomic_load_explicit(&tag->budget, memory_order_relaxed);
    if (budget && before <= budget && now > budget) went_over_budget(number, now, budget);
}

void tag_move(uint32_t from, uint64_t from_bytes, uint32_t to, uint64_t to_bytes) {
    /* Only the difference is applied within one tag, so that a resize cannot cross the budget
     * again. */
    uint64_t staying = from != to ? 0 : from_bytes < to_bytes ? from_bytes : to_bytes;
    if (from && from_bytes > staying)
        atomic_fetch_sub_explicit(&tags[from].live_bytes, from_bytes - staying,
                                  memory_order_relaxed);
    if (to && to_bytes > staying) grow(to, to_bytes - staying);
}
