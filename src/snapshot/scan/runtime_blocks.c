#include "snapshot/scan/runtime_blocks.h"

#include "format/libraries.h"
#include "snapshot/scan/thread_memory.h"

#include <stdio.h>

/* glibc's list of open streams. */
extern FILE *_IO_list_all;

struct marking {
    struct inspection *inspection;
    struct array made_by_runtime; /* a bool for each block, cleared once it is dealt with */
    struct array pending;
};

/* With -static-libstdc++, the game's own module allocates the pool for exceptions. It is recognised
 * by its size, which is one that libstdc++ has used, and by starting with a free-list entry of that
 * size. */
READS_ANYTHING static bool is_exception_pool(const struct snapshot_node *block) {
    static const size_t sizes[] = {72704, 73728, 18944, 12288};
    const size_t *words = (const size_t *)(uintptr_t)block->address;
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        if (block->size == sizes[i]) return words[0] == sizes[i] && words[1] == 0;
    return false;
}

static void classify(struct marking *marking, uint32_t index) {
    struct node_facts *facts = facts_at(marking->inspection, index);
    if (!facts->is_tracked || facts->state != SNAPSHOT_LIVE) return;
    unsigned traits = pointers_maker_traits(marking->inspection, index);
    *(bool *)array_at(&marking->made_by_runtime, index) = traits & LIBRARY_RUNTIME;
    /* The loader keeps its pointers where they are not searched: in its own mappings, and in the
     * stacks of ended threads. */
    if (traits & LIBRARY_LOADER || is_exception_pool(node_at(marking->inspection, index)))
        facts->state = SNAPSHOT_RUNTIME;
}

static void mark_if_runtime(struct pointer pointer, void *context) {
    struct marking *marking = context;
    uint32_t block = pointer.target;
    bool *candidate = array_at(&marking->made_by_runtime, block);
    if (!*candidate) return;
    *candidate = false;
    facts_at(marking->inspection, block)->state = SNAPSHOT_RUNTIME;
    array_append(&marking->pending, &block, 1);
}

/* libc's list points to every open stream, but a stream that the game never closed is the game's
 * leak. */
READS_ANYTHING static void rule_out_streams(struct marking *marking) {
    size_t most = marking->made_by_runtime.count + 3;
    for (FILE *stream = _IO_list_all; stream && most--; stream = stream->_chain) {
        uint32_t block = pointers_node_at(marking->inspection, (uintptr_t)stream);
        if (block != SNAPSHOT_NONE) *(bool *)array_at(&marking->made_by_runtime, block) = false;
    }
}

static void search_roots(struct marking *marking) {
    struct inspection *inspection = marking->inspection;
    struct range tls = thread_tls_of(inspection->subject, inspection->job->caller_thread_pointer);
    ARRAY_EACH (const struct area, area, &inspection->subject->layout.areas) {
        if (!area->readable || !area->writable) continue;
        const struct loaded_module *loaded =
            layout_module_at(&inspection->subject->layout, area->start);
        if (loaded && library_traits(loaded->module.path) & LIBRARY_RUNTIME)
            pointers_each(inspection,
                          (struct range){area->start, min_size(area->end, loaded->module.end)},
                          mark_if_runtime, marking);
        if (area->start < tls.end && tls.start < area->end)
            pointers_each(
                inspection,
                (struct range){max_size(area->start, tls.start), min_size(area->end, tls.end)},
                mark_if_runtime, marking);
    }
}

bool mark_runtime_blocks(struct inspection *inspection) {
    struct marking marking = {inspection, ARRAY_OF(bool), ARRAY_OF(uint32_t)};
    if (!array_extend(&marking.made_by_runtime, inspection->nodes.count)) return false;
    for (uint32_t i = 0; i < inspection->nodes.count; i++) classify(&marking, i);
    rule_out_streams(&marking);
    search_roots(&marking);
    for (size_t i = 0; i < marking.pending.count; i++) {
        const struct snapshot_node *node =
            node_at(inspection, *(uint32_t *)array_at(&marking.pending, i));
        pointers_each(inspection, (struct range){node->address, node->address + node->size},
                      mark_if_runtime, &marking);
    }
    bool whole = !marking.pending.failed;
    array_release(&marking.made_by_runtime);
    array_release(&marking.pending);
    return whole;
}
