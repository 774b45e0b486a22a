#include "track/blocks/visit.h"

#include "heap/heap.h"
#include "os/private_map.h"
#include "os/threads/unwinding.h"
#include "track/blocks/live.h"
#include "track/blocks/registry.h"
#include "track/checks/quarantine.h"
#include "track/core/flag.h"
#include "track/threads/safepoint.h"
#include "track/threads/scope.h"

#include <stdlib.h>

struct list {
    struct block *blocks;
    size_t count, capacity;
    bool only_unflagged;
    uint64_t flag;
    sumac_visitor_fn *visit;
    void *context;
};

static void add_if_wanted(const struct block *block, void *context) {
    struct list *list = context;
    bool wanted = list->only_unflagged ? block_is_unflagged(block, list->flag)
                                       : block_state_is_numbered(block->state);
    if (wanted && list->count < list->capacity) list->blocks[list->count++] = *block;
}

/* Only the part of the list that is written takes memory. */
static bool make_list(struct list *list) {
    if (!stop_the_world()) return false;
    struct block_totals totals;
    blocks_get_totals(&totals);
    list->flag = flag_last_number();
    list->capacity = (size_t)(totals.live_blocks + totals.gpu_objects);
    if (list->capacity < SIZE_MAX / sizeof(struct block))
        list->blocks = os_map_private(list->capacity * sizeof(struct block));
    if (list->blocks) {
        blocks_each(false, add_if_wanted, list);
        quarantine_pin();
    }
    resume_the_world();
    return list->blocks != NULL;
}

static void end_visit(void *context) {
    const struct list *list = context;
    quarantine_unpin();
    os_unmap_private(list->blocks, list->capacity * sizeof(struct block));
}

static int by_number(const void *left, const void *right) {
    const struct block *a = left, *b = right;
    return (a->number > b->number) - (a->number < b->number);
}

static void sort(struct list *list) {
    KEEP_ERRNO();
    KEEP_SCOPES();
    scopes_begin_internal(); /* qsort allocates */
    qsort(list->blocks, list->count, sizeof *list->blocks, by_number);
}

static bool is_still_live(const struct block *block) {
    struct block now;
    struct heap_block slot;
    bool live;
    track_enter();
    if (block->registered)
        live = registry_find_before(block->family, block->address, &now) &&
               now.number == block->number;
    else
        live = heap_locate((void *)(uintptr_t)block->address, &slot) == HEAP_BLOCK &&
               !header_says_freed(slot);
    track_leave();
    return live;
}

static void visit_each(void *context) {
    const struct list *list = context;
    for (const struct block *block = list->blocks; block < list->blocks + list->count; block++) {
        if (!is_still_live(block)) continue;
        struct sumac_block shown = block_to_public(block);
        if (!list->visit(&shown, list->context)) break;
    }
}

bool blocks_visit(bool only_unflagged, sumac_visitor_fn *visit, void *context) {
    struct list list = {.only_unflagged = only_unflagged, .visit = visit, .context = context};
    if (!make_list(&list)) return false;
    sort(&list);
    os_call_and_clean_up(visit_each, end_visit, &list);
    return true;
}
