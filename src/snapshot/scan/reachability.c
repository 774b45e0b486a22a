#include "snapshot/scan/reachability.h"

#include "base/sort.h"

static struct snapshot_verdict *verdict_of(const struct reachability *search, uint32_t node) {
    return array_at(&search->verdicts, node);
}

static void enqueue(struct reachability *search, uint32_t node) {
    *(uint32_t *)array_at(&search->queue, search->queued++) = node;
}

bool reachability_start(struct reachability *search, struct inspection *inspection) {
    *search = (struct reachability){inspection, ARRAY_OF(struct snapshot_verdict),
                                    ARRAY_OF(struct snapshot_root), ARRAY_OF(uint32_t),
                                    .origin = SNAPSHOT_NONE};
    size_t count = inspection->nodes.count;
    if (!array_extend(&search->verdicts, count) || !array_extend(&search->queue, count))
        return false;
    ARRAY_EACH (struct snapshot_verdict, verdict, &search->verdicts) {
        verdict->holder = verdict->root = SNAPSHOT_NONE;
    }
    return true;
}

static void hold_from_node(struct pointer pointer, void *context) {
    struct reachability *search = context;
    struct snapshot_verdict *verdict = verdict_of(search, pointer.target);
    bool is_new = verdict->reach == SNAPSHOT_UNSCANNED;
    /* An earlier search of lost blocks started at the target and did not reach the present holder,
     * so this link closes no cycle. */
    bool was_origin = verdict->reach == SNAPSHOT_LOST && verdict->holder == SNAPSHOT_NONE &&
                      pointer.target != search->origin;
    if (!is_new && !was_origin) return;
    uint64_t offset = pointer.address - node_at(search->inspection, search->holder)->address;
    verdict->reach = verdict_of(search, search->holder)->reach;
    verdict->traits |= verdict_of(search, search->holder)->traits;
    verdict->holder = search->holder;
    verdict->offset = offset < SNAPSHOT_NONE ? offset : SNAPSHOT_NONE;
    if (is_new) enqueue(search, pointer.target);
}

static void follow_queue(struct reachability *search) {
    while (search->followed < search->queued) {
        search->holder = *(uint32_t *)array_at(&search->queue, search->followed++);
        pointers_each_in_node(search->inspection, search->holder, hold_from_node, search);
    }
}

void reachability_add_root(struct reachability *search, const struct root_area *area,
                           struct pointer pointer) {
    if (area->root.kind != search->kind) follow_queue(search);
    search->kind = area->root.kind;
    struct snapshot_verdict *verdict = verdict_of(search, pointer.target);
    if (verdict->reach != SNAPSHOT_UNSCANNED) return;
    struct snapshot_root root = roots_place(search->inspection, area, pointer.address);
    verdict->reach = SNAPSHOT_HELD;
    verdict->root = array_append(&search->roots, &root, 1);
    enqueue(search, pointer.target);
}

static void lose(struct reachability *search, uint32_t node, uint32_t traits) {
    struct snapshot_verdict *verdict = verdict_of(search, node);
    if (verdict->reach != SNAPSHOT_UNSCANNED) return;
    verdict->reach = SNAPSHOT_LOST;
    verdict->traits = traits;
    enqueue(search, search->origin = node);
    follow_queue(search);
}

static void lose_those_left_behind(struct reachability *search) {
    const struct subject *subject = search->inspection->subject;
    const struct memory_reader *memory = subject_memory(subject);
    struct list_guard guard = {0};
    struct left_behind left;
    for (uintptr_t at = memory_word(memory, (uintptr_t)subject->root->tracker.left_behind);
         list_goes_on(&guard, at) && MEMORY_GET(memory, at, &left); at = (uintptr_t)left.next) {
        uint32_t node = pointers_node_at(search->inspection, left.address);
        if (node != SNAPSHOT_NONE && facts_at(search->inspection, node)->number == left.number)
            lose(search, node, SNAPSHOT_LEFT_BEHIND);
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
 * than the children that point back to it. Untracked blocks count as the oldest. False if memory
 * runs out. */
static bool link_lost_blocks(struct reachability *search) {
    struct array lost = ARRAY_OF(struct lost_block);
    for (uint32_t i = 0; i < search->verdicts.count; i++) {
        uint64_t number = facts_at(search->inspection, i)->number;
        if (!number) lose(search, i, 0);
        if (verdict_of(search, i)->reach == SNAPSHOT_UNSCANNED)
            array_append(&lost, &(struct lost_block){number, i}, 1);
    }
    sort_by_key(lost.items, lost.count, sizeof(struct lost_block), number_of);
    ARRAY_EACH (const struct lost_block, block, &lost) {
        lose(search, block->index, 0);
    }
    bool is_whole = !lost.failed;
    array_release(&lost);
    return is_whole;
}

bool reachability_finish(struct reachability *search) {
    follow_queue(search);
    lose_those_left_behind(search);
    bool is_whole = link_lost_blocks(search) && !search->roots.failed;
    array_release(&search->queue);
    return is_whole;
}

bool reachability_choose_blocks(const struct reachability *search) {
    const struct inspection *inspection = search->inspection;
    enum { CHOSEN = 0 };
    uint32_t count = 0, tracked = 0;
    for (uint32_t i = 0; i < inspection->nodes.count; i++) {
        if (!facts_at(inspection, i)->is_tracked) continue;
        tracked++;
        for (uint32_t at = i; at != SNAPSHOT_NONE && node_at(inspection, at)->block != CHOSEN;) {
            node_at(inspection, at)->block = CHOSEN;
            at = search->verdicts.count ? verdict_of(search, at)->holder : SNAPSHOT_NONE;
        }
    }
    ARRAY_EACH (struct snapshot_node, node, &inspection->nodes) {
        if (node->block == CHOSEN) node->block = count++;
    }
    return count > tracked;
}

static struct snapshot_verdict as_written(const struct reachability *search, uint32_t node,
                                          bool knows_lost, uint32_t *roots) {
    struct snapshot_verdict verdict = *verdict_of(search, node);
    if (verdict.reach == SNAPSHOT_LOST && !knows_lost)
        return (struct snapshot_verdict){.holder = SNAPSHOT_NONE, .root = SNAPSHOT_NONE};
    if (verdict.holder != SNAPSHOT_NONE)
        verdict.holder = node_at(search->inspection, verdict.holder)->block;
    if (verdict.root != SNAPSHOT_NONE) verdict.root = (*roots)++;
    return verdict;
}

void reachability_write(const struct reachability *search, size_t blocks, bool knows_lost,
                        struct writer *writer) {
    struct snapshot_verdict verdict;
    uint32_t roots = 0;
    writer_begin_section(writer, SNAPSHOT_VERDICTS, sizeof verdict);
    for (uint32_t i = 0; i < search->verdicts.count; i++) {
        if (node_at(search->inspection, i)->block == SNAPSHOT_NONE) continue;
        verdict = as_written(search, i, knows_lost, &roots);
        writer_add(writer, &verdict, 1);
    }
    verdict = (struct snapshot_verdict){.holder = SNAPSHOT_NONE, .root = SNAPSHOT_NONE};
    while (writer->section.count < blocks) writer_add(writer, &verdict, 1);
    writer_end_section(writer);

    writer_begin_section(writer, SNAPSHOT_ROOTS, sizeof(struct snapshot_root));
    for (uint32_t i = 0; i < search->verdicts.count; i++) {
        uint32_t root = verdict_of(search, i)->root;
        if (root != SNAPSHOT_NONE && node_at(search->inspection, i)->block != SNAPSHOT_NONE)
            writer_add(writer, array_at(&search->roots, root), 1);
    }
    writer_end_section(writer);
}

void reachability_release(struct reachability *search) {
    array_release(&search->verdicts);
    array_release(&search->roots);
    array_release(&search->queue);
}
