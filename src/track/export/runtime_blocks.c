/* The blocks that the C and C++ runtimes keep for themselves until exit, such as stdio's buffers,
 * locales and the pool for exceptions. Where a block was made cannot tell these from a leaked
 * strdup, so a block counts only if a runtime made it and also still points to it. */
#include "track/export/inspect.h"

#include "track/blocks.h"
#include "track/site.h"

#include <stdio.h>

/* glibc's list of open streams. */
extern FILE *_IO_list_all;

struct marking {
    const struct inspection *inspection;
    struct array parts; /* for each module of the stacks': enum runtime_part plus one, or 0 */
    struct array made_by_runtime; /* a bool for each block, cleared once it is dealt with */
    struct array pending;
    size_t visited;
};

static enum runtime_part maker_of(struct marking *marking, const struct block *block) {
    uint32_t stack = block->site < site_count() ? site_get(block->site)->stack : STACK_EMPTY;
    uint32_t module = stack == STACK_EMPTY ? STACK_NO_MODULE : stack_top(stack).module;
    if (module == STACK_NO_MODULE || !array_extend(&marking->parts, module + 1)) return NOT_RUNTIME;
    uint8_t *part = array_at(&marking->parts, module);
    if (!*part) *part = runtime_part_of(stack_module(module)->path) + 1;
    return *part - 1;
}

/* With -static-libstdc++ the pool is made by the game's own module. It is one free entry that
 * gives its own size, and is of a size that libstdc++ has used on some machine. */
READS_ANYTHING static bool is_exception_pool(const struct block *block) {
    static const size_t sizes[] = {72704, 73728, 18944, 12288};
    const size_t *words = (const size_t *)(uintptr_t)block->address;
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        if (block->size == sizes[i]) return words[0] == sizes[i] && words[1] == 0;
    return false;
}

static void classify(const struct block *block, void *context) {
    struct marking *marking = context;
    size_t index = marking->visited++;
    if (index >= marking->made_by_runtime.count || block->state != BLOCK_LIVE) return;
    enum runtime_part maker = maker_of(marking, block);
    *(bool *)array_at(&marking->made_by_runtime, index) = maker != NOT_RUNTIME;
    /* The loader's blocks hang from its own mappings and from the stacks of ended threads. */
    if (maker == RUNTIME_LOADER || is_exception_pool(block))
        marking->inspection->blocks[index].state = SNAPSHOT_RUNTIME;
}

static void reach(uintptr_t holder, uint32_t block, void *context) {
    (void)holder;
    struct marking *marking = context;
    bool *candidate = array_at(&marking->made_by_runtime, block);
    if (!*candidate) return;
    *candidate = false;
    marking->inspection->blocks[block].state = SNAPSHOT_RUNTIME;
    array_append(&marking->pending, &block, 1);
}

/* libc lists them, but a stream that the game never closed is the game's leak. */
READS_ANYTHING static void rule_out_streams(struct marking *marking) {
    size_t most = marking->made_by_runtime.count + 3;
    for (FILE *stream = _IO_list_all; stream && most--; stream = stream->_chain) {
        uint32_t block = inspect_block_at(marking->inspection, (uintptr_t)stream);
        if (block != SNAPSHOT_NONE) *(bool *)array_at(&marking->made_by_runtime, block) = false;
    }
}

static void search_roots(struct marking *marking) {
    const struct inspection *inspection = marking->inspection;
    struct range tls = inspect_tls_of(inspection->job->caller_thread_pointer);
    ARRAY_EACH(const struct area, area, &inspection->layout.areas) {
        if (!area->readable || !area->writable) continue;
        const struct loaded_module *loaded = layout_module_at(&inspection->layout, area->start);
        if (loaded && runtime_part_of(loaded->module.path) != NOT_RUNTIME)
            inspect_each_pointer(inspection, area->start, min_size(area->end, loaded->module.end),
                                 reach, marking);
        if (area->start < tls.end && tls.start < area->end)
            inspect_each_pointer(inspection, max_size(area->start, tls.start),
                                 min_size(area->end, tls.end), reach, marking);
    }
}

bool mark_runtime_blocks(const struct inspection *inspection) {
    struct marking marking = {inspection, ARRAY_OF(uint8_t), ARRAY_OF(bool), ARRAY_OF(uint32_t), 0};
    if (!array_extend(&marking.made_by_runtime, inspection->starts.count)) return false;
    blocks_each(classify, &marking);
    rule_out_streams(&marking);
    search_roots(&marking);
    for (size_t i = 0; i < marking.pending.count; i++) {
        const struct snapshot_block *block =
            &inspection->blocks[*(uint32_t *)array_at(&marking.pending, i)];
        inspect_each_pointer(inspection, block->address, block->address + block->size, reach,
                             &marking);
    }
    bool whole = !marking.parts.failed && !marking.pending.failed;
    array_release(&marking.parts);
    array_release(&marking.made_by_runtime);
    array_release(&marking.pending);
    return whole;
}
