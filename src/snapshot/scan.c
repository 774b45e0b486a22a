#include "snapshot/scan.h"

#include "snapshot/scan/roots.h"
#include "snapshot/scan/runtime_blocks.h"
#include "track/blocks/walk.h"

/* Writes the graph of the blocks. The edges go straight into the file, so they take no memory. */

struct graph {
    struct inspection *inspection;
    struct writer *writer;
    struct array regions;
    uint32_t serial;        /* of the root area that the last region is in */
    uintptr_t holder_start; /* of the node or region whose edges are being written */
    uint32_t holder;        /* the node whose edges are being written, or SNAPSHOT_NONE */
};

static void add_edge(struct pointer pointer, void *context) {
    struct graph *graph = context;
    if (pointer.target == graph->holder) return;
    uint64_t offset = pointer.address - graph->holder_start;
    struct snapshot_edge edge = {
        pointer.target, offset < SNAPSHOT_NONE ? (uint32_t)offset : SNAPSHOT_NONE, pointer.within};
    writer_add(graph->writer, &edge, 1);
}

/* Writes the nodes' edges. Then call graph_add_root for every pointer from a root, and write no
 * other section before graph_end_edges. */
static void graph_begin_edges(struct graph *graph, struct inspection *inspection,
                              struct writer *writer) {
    *graph = (struct graph){inspection, writer, .regions = ARRAY_OF(struct snapshot_region)};
    /* Every loaded module goes in the snapshot, since any of them may have the only debug
     * information for a type. */
    ARRAY_EACH (const struct loaded_module, loaded, &inspection->subject->layout.modules) {
        layout_place(&inspection->subject->layout, inspection->tables, loaded->module.start);
    }
    writer_begin_section(writer, SNAPSHOT_EDGES, sizeof(struct snapshot_edge));
    for (; graph->holder < inspection->nodes.count; graph->holder++) {
        struct snapshot_node *node = node_at(inspection, graph->holder);
        node->first_edge = (uint32_t)writer->section.count;
        graph->holder_start = node->address;
        pointers_each_in_node(inspection, graph->holder, add_edge, graph);
    }
    graph->holder = SNAPSHOT_NONE;
}

/* A long area becomes several regions, so that every offset fits. */
static void graph_add_root(struct graph *graph, const struct root_area *area,
                           struct pointer pointer) {
    bool is_new = area->serial != graph->serial;
    if (is_new || pointer.address - graph->holder_start > INT32_MAX) {
        bool fits = is_new && pointer.address - area->start <= INT32_MAX;
        graph->serial = area->serial;
        graph->holder_start = fits ? area->start : pointer.address;
        struct snapshot_region region = {roots_place(graph->inspection, area, graph->holder_start),
                                         area->thread_pointer,
                                         .first_edge = (uint32_t)graph->writer->section.count};
        array_append(&graph->regions, &region, 1);
    }
    add_edge(pointer, graph);
}

static void graph_end_edges(struct graph *graph) {
    writer_end_section(graph->writer);
    writer_add_section(graph->writer, SNAPSHOT_REGIONS, &graph->regions);
    array_release(&graph->regions);
}

/* An allocator's wrapper may put a header of up to this size before the object. */
enum { LONGEST_HEADER = 32 };

/* In a primary vtable, the first function is preceded by a 0 and then a pointer to the type_info.
 * Without RTTI that pointer is 0 too. */
static bool looks_like_vtable(const struct subject *subject, uintptr_t address) {
    const struct layout *layout = &subject->layout;
    if (address % sizeof address || !layout_module_at(layout, address)) return false;
    uintptr_t words[3], start = address - 2 * sizeof address;
    const struct area *area = layout_area_at(layout, start);
    return area && area->readable && address < area->end &&
           MEMORY_GET(subject_memory(subject), start, &words) && words[0] == 0 &&
           (!words[1] || layout_module_at(layout, words[1])) && layout_module_at(layout, words[2]);
}

/* Returns the index of the word that is a vtable pointer, or 0 if none is. A header's padding may
 * hold a stale vtable pointer, so the offsets that keep malloc's alignment are tried first. */
static size_t find_vtable(const struct subject *subject, const uintptr_t *words, size_t count) {
    for (size_t step = _Alignof(max_align_t) / sizeof *words; step; step /= 2)
        for (size_t at = 0; at < count; at += step)
            if (looks_like_vtable(subject, words[at])) return at;
    return 0;
}

/* Below the level `leaks` a new block is not cleared. Until the game writes to such a block, it may
 * still have the vtable pointer of an earlier object, and so show that object's class. */
uint32_t scan_class_of(const struct subject *subject, struct range object, struct tables *tables) {
    uintptr_t words[LONGEST_HEADER / sizeof(uintptr_t) + 1];
    size_t count = min_size(object.end - object.start, sizeof words) / sizeof *words;
    if (!count || object.start % sizeof *words ||
        !memory_copy(subject_memory(subject), object.start, words, count * sizeof *words))
        return SNAPSHOT_NONE;
    size_t at = find_vtable(subject, words, count);
    struct snapshot_place place = layout_place(&subject->layout, tables, words[at]);
    place.within = at * sizeof *words;
    return place.module == SNAPSHOT_NONE ? SNAPSHOT_NONE : tables_first_word(tables, place);
}

uint32_t scan_place_of(const struct subject *subject, uintptr_t address, struct tables *tables) {
    struct snapshot_place place = layout_place(&subject->layout, tables, address);
    return place.module == SNAPSHOT_NONE ? SNAPSHOT_NONE : tables_first_word(tables, place);
}

static void find_first_words(const struct inspection *inspection) {
    ARRAY_EACH (struct snapshot_node, node, &inspection->nodes) {
        struct range object = {node->address, node->address + node->size};
        node->first_word = scan_class_of(inspection->subject, object, inspection->tables);
    }
}

struct listing {
    struct inspection *inspection;
    uint64_t untracked_blocks, untracked_bytes;
};

static void add_node(const struct block *block, void *context) {
    struct listing *listing = context;
    inspection_add(listing->inspection, block);
    if (block->state != BLOCK_UNTRACKED) return;
    listing->untracked_blocks++;
    listing->untracked_bytes += block->size;
}

static bool list_nodes(struct inspection *inspection, const struct scan_request *request,
                       struct snapshot_process *process) {
    struct listing listing = {.inspection = inspection};
    array_reserve(&inspection->nodes, request->blocks);
    array_reserve(&inspection->facts, request->blocks);
    blocks_walk(&request->subject->tracker, request->heap,
                scan_follows_pointers(request->job, request->is_still), add_node, &listing);
    process->untracked_blocks = listing.untracked_blocks;
    process->untracked_bytes = listing.untracked_bytes;
    return inspection_prepare(inspection);
}

/* Either may be NULL. */
struct root_users {
    struct graph *graph;
    struct reachability *reachability;
};

static void add_root(const struct root_area *area, struct pointer pointer, void *context) {
    const struct root_users *users = context;
    if (users->graph) graph_add_root(users->graph, area, pointer);
    if (users->reachability) reachability_add_root(users->reachability, area, pointer);
}

/* Only tracked blocks have verdicts. The command judges the others from the graph. */
static enum roots_outcome follow_pointers(struct scan *scan, bool any_is_tracked,
                                          struct writer *writer) {
    struct inspection *inspection = &scan->inspection;
    struct graph graph = {0};
    struct root_users users = {inspection->job->needs_no_graph ? NULL : &graph,
                               any_is_tracked ? &scan->reachability : NULL};
    if (users.reachability && !reachability_start(users.reachability, inspection))
        return ROOTS_NO_MEMORY;
    if (users.graph) graph_begin_edges(&graph, inspection, writer);
    enum roots_outcome outcome = roots_each(inspection, add_root, &users);
    if (users.graph) graph_end_edges(&graph);
    scan->has_graph = users.graph;
    return !users.reachability || reachability_finish(users.reachability) ? outcome
                                                                          : ROOTS_NO_MEMORY;
}

/* Why the result is approximate, or NULL. */
static const char *limitation_of(const struct snapshot_job *job, enum roots_outcome outcome) {
    if (job->memory_unseen)
        return "some memory marked MADV_DONTFORK or MADV_WIPEONFORK could not be read, or there is "
               "over 2 GB of it";
    if (job->threads_unseen)
        return "the registers of some threads could not be read; 'sumac snapshot' reads them where "
               "ptrace is allowed, unless that would disturb a thread's wait";
    return outcome == ROOTS_SKIPPED_RESERVATION ? "a mapping of over 64 GB was not searched" : NULL;
}

static void describe_outcome(struct scan *scan, const struct heap_reader *heap,
                             enum roots_outcome outcome, struct snapshot_process *process) {
    const struct inspection *inspection = &scan->inspection;
    const char *note = limitation_of(inspection->job, outcome);
    char buffer[256];
    struct text damage = text_in(buffer, sizeof buffer);
    if (heap->lost_bytes)
        text_add(&damage, "Sumac's tables are missing or damaged for %llu bytes of the heap",
                 (unsigned long long)heap->lost_bytes);
    if (inspection->lacks_memory)
        text_add(&damage, "%ssome memory that may hold pointers is missing",
                 damage.length ? ", and " : "");
    if (damage.length) {
        process->traits |= SNAPSHOT_INCOMPLETE;
        text_add(&damage, ", so no block is called lost");
        note = buffer;
    } else if (heap->is_locked && process->traits & SNAPSHOT_FROM_OUTSIDE) {
        note = "a thread was inside the heap, so a few free blocks may count as live and lost";
    } else if (!note && inspection->lacks_withheld) {
        note = "the core file leaves out memory that was either never used or marked MADV_DONTDUMP";
    }
    process->traits |= scan->has_graph ? SNAPSHOT_HAS_GRAPH : 0;
    process->scan = note ? SNAPSHOT_SCAN_APPROXIMATE : SNAPSHOT_SCAN_EXACT;
    process->scan_note = tables_text(inspection->tables, note);
}

static void give_up(const struct scan *scan, const char *why, struct snapshot_process *process) {
    if (scan->inspection.job->flags & CONTROL_SCAN)
        process->scan_note = tables_text(scan->inspection.tables, why);
}

void scan_run(struct scan *scan, const struct scan_request *request, struct writer *writer,
              struct tables *tables, struct snapshot_process *process) {
    struct inspection *inspection = &scan->inspection;
    inspection_start(inspection, request->subject, request->job, tables);
    if (!list_nodes(inspection, request, process)) {
        bool lacks_memory = inspection->nodes.failed || inspection->facts.failed;
        inspection_release(inspection);
        return give_up(scan,
                       lacks_memory ? "there was no memory for the scan"
                                    : "/proc cannot be read, or there was no memory",
                       process);
    }
    if (request->job->at_exit && !mark_runtime_blocks(inspection)) writer->error = ENOMEM;
    if (request->is_still) find_first_words(inspection);
    if (scan_follows_pointers(request->job, request->is_still)) {
        enum roots_outcome outcome =
            follow_pointers(scan, inspection->nodes.count > process->untracked_blocks, writer);
        scan->has_verdicts = outcome != ROOTS_NO_MEMORY;
        if (scan->has_verdicts)
            describe_outcome(scan, request->heap, outcome, process);
        else
            give_up(scan, "there was no memory for the scan", process);
    }
    if (!scan->has_verdicts) reachability_release(&scan->reachability);
    scan->reachability.inspection = inspection;
    scan->lists_untracked = reachability_choose_blocks(&scan->reachability);
}

bool scan_complete_block(struct scan *scan, struct snapshot_block *record) {
    const struct inspection *inspection = &scan->inspection;
    while (scan->next_node < inspection->nodes.count &&
           node_at(inspection, scan->next_node)->address < record->address)
        scan->next_node++;
    if (scan->next_node == inspection->nodes.count) return record->state != SNAPSHOT_UNTRACKED;
    const struct node_facts *facts = facts_at(inspection, scan->next_node);
    record->first_word = node_at(inspection, scan->next_node)->first_word;
    if (facts->is_tracked) record->state = facts->state;
    return node_at(inspection, scan->next_node)->block != SNAPSHOT_NONE;
}

/* Edges that have been written need their nodes, even if the scan then failed. */
void scan_finish(struct scan *scan, size_t blocks, const struct snapshot_process *process,
                 struct writer *writer) {
    if (scan->has_verdicts)
        reachability_write(&scan->reachability, blocks, !(process->traits & SNAPSHOT_INCOMPLETE),
                           writer);
    reachability_release(&scan->reachability);
    array_release(&scan->inspection.facts);
    if (scan->has_graph) writer_add_section(writer, SNAPSHOT_NODES, &scan->inspection.nodes);
    inspection_release(&scan->inspection);
}
