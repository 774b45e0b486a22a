#include "snapshot/scan/reachability.h"

#include "base/sort.h"
#include "format/libraries.h"
#include "snapshot/scan/roots.h"
#include "track/blocks/left_behind.h"

struct scan {
    const struct inspection *inspection;
    struct snapshot_verdict *verdicts;
    struct array *roots;
    uint32_t *queue;
    size_t queued, followed;
    uint32_t holder; /* the block being searched */
    uint32_t origin; /* the lost block that the search started from, if it did */
    bool follows_offsets;
};

static void hold_from_root(struct snapshot_root root, uintptr_t address, uint32_t block,
                           void *context) {
    struct scan *scan = context;
    if (scan->verdicts[block].reach != SNAPSHOT_UNSCANNED) return;
    root.place = (struct snapshot_place){.offset = address, .module = SNAPSHOT_NONE};
    if (root.kind == SNAPSHOT_ROOT_GLOBAL)
        root.place = layout_place(&scan->inspection->layout, scan->inspection->tables, address);
    scan->verdicts[block].reach = SNAPSHOT_HELD;
    scan->verdicts[block].root = array_append(scan->roots, &root, 1);
    scan->queue[scan->queued++] = block;
}

static void hold_from_block(uintptr_t address, uint32_t block, void *context) {
    struct scan *scan = context;
    struct snapshot_verdict *verdict = &scan->verdicts[block];
    bool is_new = verdict->reach == SNAPSHOT_UNSCANNED;
    /* An earlier search of lost blocks started at `block` and did not reach the present holder, so
     * this link closes no cycle. */
    bool was_origin = verdict->reach == SNAPSHOT_LOST && verdict->holder == SNAPSHOT_NONE &&
                      block != scan->origin;
    if (!is_new && !was_origin) return;
    uint64_t offset = address - scan->inspection->blocks[scan->holder].address;
    verdict->reach = scan->verdicts[scan->holder].reach;
    verdict->traits |= scan->verdicts[scan->holder].traits;
    verdict->holder = scan->holder;
    verdict->offset = offset < SNAPSHOT_NONE ? offset : SNAPSHOT_NONE;
    if (is_new) scan->queue[scan->queued++] = block;
}

static void follow_queue(void *context) {
    struct scan *scan = context;
    while (scan->followed < scan->queued) {
        scan->holder = scan->queue[scan->followed++];
        const struct snapshot_block *block = &scan->inspection->blocks[scan->holder];
        pointers_each(scan->inspection, block->address, block->address + block->size,
                      hold_from_block, scan);
        if (scan->follows_offsets)
            pointers_each_offset(scan->inspection, scan->holder, hold_from_block, scan);
    }
}

static void lose(struct scan *scan, uint32_t block, uint32_t traits) {
    if (scan->verdicts[block].reach != SNAPSHOT_UNSCANNED) return;
    scan->verdicts[block].reach = SNAPSHOT_LOST;
    scan->verdicts[block].traits = traits;
    scan->queue[scan->queued++] = scan->origin = block;
    follow_queue(scan);
}

static void lose_those_left_behind(struct scan *scan) {
    for (const struct left_behind *left = left_behind_first(); left; left = left->next) {
        uint32_t block = pointers_block_at(scan->inspection, left->address);
        if (block != SNAPSHOT_NONE && scan->inspection->blocks[block].number == left->number)
            lose(scan, block, SNAPSHOT_LEFT_BEHIND);
    }
}

struct lost_block {
    uint64_t number;
    uint32_t index;
};

static uint64_t number_of(const void *lost) {
    return ((const struct lost_block *)lost)->number;
}

/* The oldest block of a cycle is searched first, and so holds the rest: a parent is usually older
 * than the children that point back to it. False if memory runs out. */
static bool link_lost_blocks(struct scan *scan) {
    struct array lost = ARRAY_OF(struct lost_block);
    for (uint32_t i = 0; i < scan->inspection->starts.count; i++)
        if (scan->verdicts[i].reach == SNAPSHOT_UNSCANNED)
            array_append(&lost, &(struct lost_block){scan->inspection->blocks[i].number, i}, 1);
    sort_by_key(lost.items, lost.count, sizeof(struct lost_block), number_of);
    ARRAY_EACH (const struct lost_block, block, &lost) {
        lose(scan, block->index, 0);
    }
    bool is_whole = !lost.failed;
    array_release(&lost);
    return is_whole;
}

static enum roots_outcome search_everything(struct scan *scan) {
    for (size_t i = 0; i < scan->inspection->count; i++)
        scan->verdicts[i] =
            (struct snapshot_verdict){.holder = SNAPSHOT_NONE, .root = SNAPSHOT_NONE};
    enum roots_outcome outcome =
        roots_each(scan->inspection, (struct root_visitor){hold_from_root, follow_queue, scan});
    lose_those_left_behind(scan);
    return link_lost_blocks(scan) ? outcome : ROOTS_NO_MEMORY;
}

const char *find_reachability(const struct inspection *inspection, struct array *verdicts,
                              struct array *roots) {
    struct array queue = ARRAY_OF(uint32_t);
    struct scan scan = {.inspection = inspection, .roots = roots, .origin = SNAPSHOT_NONE};
    ARRAY_EACH (const unsigned, traits, &inspection->module_traits) {
        scan.follows_offsets |= (*traits & LIBRARY_LINKS_BY_OFFSET) != 0;
    }
    enum roots_outcome outcome = ROOTS_NO_MEMORY;
    if (array_extend(verdicts, inspection->count) && array_extend(&queue, inspection->count)) {
        scan.verdicts = verdicts->items;
        scan.queue = queue.items;
        outcome = search_everything(&scan);
    }
    verdicts->failed |= outcome == ROOTS_NO_MEMORY;
    array_release(&queue);
    if (inspection->job->memory_unseen)
        return "some memory marked MADV_DONTFORK or MADV_WIPEONFORK could not be read, or there is "
               "over 2 GB of it";
    if (inspection->job->threads_unseen)
        return "the registers of some threads could not be read; 'sumac snapshot' reads them where "
               "ptrace is allowed, unless that would disturb a thread's wait";
    return outcome == ROOTS_SKIPPED_RESERVATION ? "a mapping of over 64 GB was not searched" : NULL;
}
