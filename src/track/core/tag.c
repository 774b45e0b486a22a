#include "track/core/tag.h"

#include "os/elf/dynamic_loader.h"
#include "os/output.h"
#include "track/core/intern.h"
#include "track/threads/scope.h"

#include <inttypes.h>
#include <string.h>

struct tag_counts tag_counts[TAGS_MAX];

struct tag tag_table[TAGS_MAX];
_Atomic uint32_t tags_named;

uint32_t tag_count(void) {
    return atomic_load_explicit(&tags_named, memory_order_acquire) + 1;
}

const char *tag_name(uint32_t tag) {
    return tag_table[tag].name;
}

struct sumac_tag_stats tag_get_stats(uint32_t tag) {
    return tag ? tag_stats_of(&tag_counts[tag]) : (struct sumac_tag_stats){0};
}

static uint32_t find(const char *name) {
    uint32_t tag = tag_count() - 1;
    while (tag && strcmp(tag_table[tag].name, name) != 0) tag--;
    return tag;
}

static uint32_t add(const char *name) {
    uint32_t tag = tag_count();
    if (tag < TAGS_MAX) {
        memcpy(tag_table[tag].name, name, strlen(name) + 1);
        atomic_store_explicit(&tags_named, tag, memory_order_release);
        return tag;
    }
    if (!tag_table[0].warned)
        os_message("there are %d tags already, so '%s' and any later ones go untagged",
                   TAGS_MAX - 1, name);
    tag_table[0].warned = true;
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
    callback_set(&tag_table[tag].callback, (struct callback){(void (*)(void))callback, context});
    STORE_RELAXED(tag_counts[tag].budget, bytes);
    tag_table[tag].warned = false;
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
    KEEP_VECTORS(); /* the loader may be the caller */
    struct tag *tag = &tag_table[number];
    struct callback told = callback_get(&tag->callback);
    struct excess excess = {(sumac_budget_fn *)told.function, told.context, number, live_bytes,
                            budget};
    bool warned = EXCHANGE_RELAXED(tag->warned, true);

    /* The callback runs untagged, and in the default heap. Otherwise a callback that frees and
     * allocates could cross the budget again, and be called for ever. */
    if (excess.callback)
        scopes_call_in((struct scopes){0}, tell_game, &excess);
    else if (!warned)
        os_message("warning: the tag '%s' holds %" PRIu64 " bytes, over its budget of %" PRIu64,
                   tag->name, live_bytes, budget);
}

void *tag_note_rise(void *result, uint32_t tag, uint64_t before, uint64_t now) {
    struct tag_counts *counts = &tag_counts[tag];
    RAISE_TO(counts->peak_bytes, now);
    uint64_t budget = LOAD_RELAXED(counts->budget);
    if (budget && before <= budget && now > budget) went_over_budget(tag, now, budget);
    return result;
}

/* Only the difference is applied within one tag, so that a resize cannot cross the budget again. */
void tag_move(const struct block *from, const struct block *to) {
    uint32_t from_tag = from ? from->tag : 0, to_tag = to ? to->tag : 0;
    uint64_t leaving = from_tag ? from->size : 0, coming = to_tag ? to->size : 0;
    uint64_t staying = from_tag != to_tag ? 0 : leaving < coming ? leaving : coming;
    if (leaving > staying) tag_subtract(from_tag, leaving - staying);
    if (coming > staying) tag_add(NULL, to_tag, coming - staying);
}
