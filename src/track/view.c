#include "track/view.h"

#include <inttypes.h>

static uintptr_t item_at(const void *array, size_t index, size_t item_size) {
    return (uintptr_t)array + index * item_size;
}

static uintptr_t pointer_at(const struct tracker_view *view, const void *table, size_t index) {
    return memory_word(view->memory, item_at(table, index, sizeof(void *)));
}

static uint32_t read_32(const struct tracker_view *view, const void *variable) {
    uint32_t value;
    MEMORY_GET(view->memory, variable, &value);
    return value;
}

static bool read_bool(const struct tracker_view *view, const void *variable) {
    uint8_t value;
    MEMORY_GET(view->memory, variable, &value);
    return value;
}

/* A thread may have been stopped between two changes, and a sum may then be just below zero. */
static uint64_t at_least_zero(size_t sum) {
    return sum > SIZE_MAX - 64 * MB ? 0 : sum;
}

static void add_threads(const struct tracker_view *view, struct tracker_state *state) {
    const struct memory_reader *memory = view->memory;
    struct list_guard guard = {0};
    size_t blocks = 0, bytes = 0, quarantined = 0, internal = 0;
    uintptr_t record;
    MEMORY_MEMBER(memory, view->root->threads, struct thread_registry, newest, &record);
    for (; list_goes_on(&guard, record);
         MEMORY_MEMBER(memory, record, struct thread_record, next, &record)) {
        uintptr_t thread = record - offsetof(struct track_thread, record);
        struct number_range range;
        MEMORY_MEMBER(memory, thread, struct track_thread, numbers, &range);
        if (range.last > state->last_number) state->last_number = range.last;
        state->allocations += range.given;
        blocks += memory_word(memory, thread + offsetof(struct track_thread, live_blocks));
        bytes += memory_word(memory, thread + offsetof(struct track_thread, live_bytes));
        quarantined +=
            memory_word(memory, thread + offsetof(struct track_thread, quarantined_bytes));
        internal += memory_word(memory, thread + offsetof(struct track_thread, internal_bytes));
    }
    state->live_blocks += at_least_zero(blocks);
    state->live_bytes += at_least_zero(bytes);
    state->quarantined_bytes = at_least_zero(quarantined);
    state->internal_bytes = at_least_zero(internal);
}

struct tracker_state tracker_read_state(const struct tracker_view *view) {
    const struct tracker_root *root = view->root;
    const unsigned every_level = (1 << LEVEL_COUNT) - 1;
    struct flag_counts flags;
    struct block_registry registered;
    MEMORY_MEMBER(view->memory, root->flags, struct flag_table, counts, &flags);
    MEMORY_GET(view->memory, root->registry, &registered);
    struct tracker_state state = {
        .level = read_32(view, root->level) % LEVEL_COUNT,
        .history = {read_32(view, root->levels_so_far) & every_level,
                    read_32(view, root->levels_since_flag) & every_level,
                    read_bool(view, root->started_late)},
        .probes = read_32(view, root->probes),
        .has_cut_stacks = read_bool(view, root->has_cut_stacks),
        .flags_made = flags.made,
        .flag = flags.last_number,
        .allocations_before_flag = flags.allocations_before,
        .live_blocks = registered.live_blocks[false],
        .live_bytes = registered.live_bytes[false],
        .gpu_objects = registered.live_blocks[true],
        .gpu_bytes = registered.live_bytes[true],
    };
    add_threads(view, &state);
    return state;
}

uint32_t tracker_site_count(const struct tracker_view *view) {
    return (uint32_t)min_size(read_32(view, view->root->sites_end), SITES_MAX);
}

uint32_t tracker_tag_count(const struct tracker_view *view) {
    return (uint32_t)min_size(read_32(view, view->root->tags_named), TAGS_MAX - 1) + 1;
}

/* The address of an item in a table of chunks, or 0. */
static uintptr_t in_chunks(const struct tracker_view *view, const void *chunks, size_t chunk_items,
                           size_t index, size_t item_size) {
    uintptr_t chunk = pointer_at(view, chunks, index / chunk_items);
    return chunk ? chunk + index % chunk_items * item_size : 0;
}

struct site tracker_read_site(const struct tracker_view *view, uint32_t site) {
    struct site found = {.stack = STACK_EMPTY};
    if (site && site < tracker_site_count(view))
        MEMORY_GET(
            view->memory,
            in_chunks(view, view->root->site_chunks, CHUNK_SITES, site, sizeof(struct site_entry)),
            &found);
    return found;
}

bool tracker_site_calls_calloc(const struct tracker_view *view, uint32_t site) {
    if (!site || site >= tracker_site_count(view)) return false;
    uintptr_t entry =
        in_chunks(view, view->root->site_chunks, CHUNK_SITES, site, sizeof(struct site_entry));
    return read_bool(view, (void *)(entry + offsetof(struct site_entry, calls_calloc)));
}

bool tracker_read_stack(const struct tracker_view *view, uint32_t stack, struct depot_node *node) {
    return stack != STACK_EMPTY && stack < MAX_STACKS &&
           stack <= read_32(view, view->root->highest_stack) &&
           MEMORY_GET(view->memory,
                      in_chunks(view, view->root->stack_chunks, CHUNK_STACKS, stack, sizeof *node),
                      node);
}

bool tracker_read_module(const struct tracker_view *view, uint32_t index,
                         struct stack_module *module) {
    if (index >= MAX_MODULES) return false;
    uintptr_t address = pointer_at(view, view->root->modules, index);
    if (!MEMORY_GET(view->memory, address, module)) return false;
    module->build_id_size = (uint8_t)min_size(module->build_id_size, STACK_BUILD_ID_MAX);
    module->is_program =
        read_bool(view, (void *)(address + offsetof(struct stack_module, is_program)));
    return true;
}

static void read_name(const struct tracker_view *view, uintptr_t address, char *name, size_t size) {
    memory_text(view->memory, (const char *)address, name, size);
}

struct sumac_tag_stats tracker_read_tag(const struct tracker_view *view, uint32_t tag,
                                        char name[TAG_NAME_MAX]) {
    struct tag_counts counts;
    MEMORY_GET(view->memory, item_at(view->root->tag_counts, tag, sizeof counts), &counts);
    read_name(view, item_at(view->root->tags, tag, sizeof(struct tag)) + offsetof(struct tag, name),
              name, TAG_NAME_MAX);
    return tag_stats_of(&counts);
}

struct flag tracker_read_flag(const struct tracker_view *view, uint64_t earlier) {
    struct flag flag;
    MEMORY_MEMBER(view->memory, item_at(view->root->flags, earlier % FLAGS_KEPT, sizeof flag),
                  struct flag_table, ring, &flag);
    flag.label[FLAG_LABEL_MAX - 1] = '\0';
    return flag;
}

uintptr_t tracker_find_heap(const struct tracker_view *view, unsigned number,
                            char name[HEAP_NAME_MAX]) {
    uintptr_t heap = number ? pointer_at(view, view->root->heap.heaps, number) : 0, handle;
    if (!heap || !MEMORY_MEMBER(view->memory, heap, struct heap, handle, &handle) ||
        handle == NO_HANDLE)
        return 0;
    read_name(view, heap + offsetof(struct heap, name), name, HEAP_NAME_MAX);
    return heap;
}

static bool may_be_number(const struct tracker_view *view, uint64_t number) {
    uint64_t reserved;
    MEMORY_MEMBER(view->memory, view->root->numbers, struct numbers, reserved, &reserved);
    return number <= reserved;
}

/* The size in the damaged header cannot be trusted, so the block is taken to fill its size
 * class. */
static bool recover_compact(const struct tracker_view *view, struct heap_block slot,
                            struct header *recovered) {
    struct compact_header compact;
    MEMORY_GET(view->memory, slot.start, &compact);
    bool is_named = compact.number && may_be_number(view, compact.number) &&
                    compact.site < tracker_site_count(view);
    *recovered =
        header_expand(&(struct compact_header){.size = slot.size - COMPACT_PREFIX,
                                               .state = is_named ? BLOCK_LIVE : BLOCK_UNTRACKED,
                                               .name = is_named ? compact.name : 0});
    return is_named;
}

static uint32_t ordinals_given(const struct tracker_view *view, uint32_t site) {
    struct depot_node node;
    return tracker_read_stack(view, tracker_read_site(view, site).stack, &node) ? node.data.count
                                                                                : UINT32_MAX;
}

bool tracker_recover_header(const struct tracker_view *view, struct heap_block slot,
                            struct header *recovered) {
    if (slot.partition == PARTITION_COMPACT) return recover_compact(view, slot, recovered);
    if (!MEMORY_GET(view->memory, slot.start, recovered) || recovered->freed) return false;
    if (recovered->checksum == header_checksum(recovered, slot.start)) return true;

    /* Only an ordinary block has its header within reach of an underrun. */
    if (recovered->guard_page || slot.size < HEADER_SIZE + TAIL_SIZE ||
        recovered->size > slot.size - HEADER_SIZE - TAIL_SIZE)
        return false;
    uint64_t tail;
    MEMORY_GET(view->memory, slot.start + HEADER_SIZE + recovered->size, &tail);
    uint32_t site = (uint32_t)(tail >> 32) ^ GUARD_WORD;
    if ((uint32_t)tail != GUARD_WORD || site >= tracker_site_count(view)) return false;

    if (!may_be_number(view, recovered->number) || !header_is_ordinary(recovered)) {
        recovered->number = 0;
        recovered->level = LEVEL_FULL;
    }
    if (recovered->site != site || recovered->ordinal > ordinals_given(view, site))
        recovered->ordinal = 0;
    recovered->site = site;
    recovered->alignment_log2 = HEADER_ALIGNMENT_LOG2;
    return true;
}

const struct header *tracker_recall(const struct tracker_view *view, uintptr_t pointer,
                                    struct header *copy) {
    const struct remembered *all = view->root->remembered;
    size_t count = memory_word(view->memory, (uintptr_t)all + offsetof(struct remembered, count));
    for (size_t age = 1; age <= min_size(count, REMEMBERED); age++) {
        struct remembered_block block;
        MEMORY_MEMBER(view->memory, item_at(all, (count - age) % REMEMBERED, sizeof block),
                      struct remembered, ring, &block);
        if ((uintptr_t)block.address + header_offset(&block.copy) != pointer) continue;
        *copy = block.copy;
        return block.address;
    }
    return NULL;
}

void tracker_name_block(const struct tracker_view *view, struct text *text,
                        const struct block *block) {
    char family[128];
    if (block->number)
        text_add(text, "block %" PRIu64, block->number);
    else
        text_add(text, block->state == BLOCK_INTERNAL ? "an internal block" : "a block");
    text_add(text, " (%" PRIu64 " byte%s", block->size, block->size == 1 ? "" : "s");
    if (block->family)
        text_add(text, ", %s %" PRIu64,
                 memory_text(view->memory, block->family, family, sizeof family), block->address);
    else
        text_add(text, " at 0x%" PRIx64, block->address);
    struct site site = tracker_read_site(view, block->site);
    struct depot_node node;
    bool has_id = block->site && site.role != SITE_SCRIPT;
    if (has_id)
        text_add(text, ", id %016" PRIx64,
                 tracker_read_stack(view, site.stack, &node) ? node.hash : 0);
    if (has_id && block->ordinal) text_add(text, "#%u", block->ordinal);
    text_add(text, ")");
}
