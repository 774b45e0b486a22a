#include "track/blocks/walk.h"

#include "track/tagged.h"

struct walk {
    const struct tracker_view *view;
    uint32_t sites;
    struct heap_span span; /* the span whose runs are being visited */
    bool lacks_headers;
    bool with_untracked;
    block_visitor *visit;
    void *context;
};

static struct block untracked_block(struct heap_block slot) {
    return (struct block){(uintptr_t)slot.start, slot.size, .heap = (uint16_t)slot.heap,
                          .state = BLOCK_UNTRACKED, .is_rounded = true};
}

/* A block whose label has been overrun passes for a plain one. */
static void read_label(const struct walk *walk, struct block *block) {
    struct label label;
    size_t end = walk->span.kind == HEAP_SPAN_LARGE ? walk->span.asked : block->size;
    if (walk->span.kind == HEAP_SPAN_LARGE)
        memcpy(&label, &walk->span.label, LABEL_SIZE);
    else
        MEMORY_GET(walk->view->memory, block->address + end - LABEL_SIZE, &label);
    if (end > block->size || label_slack(label) > min_size(end, SLACK_MAX)) return;
    block->size = end - label_slack(label);
    block->tag = label.tag;
    block->is_rounded = false;
}

static bool fits(const struct header *header, struct heap_block slot) {
    size_t offset = header_offset(header);
    return offset < slot.size && header->size <= slot.size - offset;
}

static size_t header_size_of(struct heap_block slot) {
    return slot.partition == PARTITION_COMPACT ? COMPACT_PREFIX : HEADER_SIZE;
}

/* `at_hand` points to the header's bytes, or is NULL if they must be fetched from the memory
 * reader. */
ALWAYS_INLINE bool copy_header(const struct walk *walk, struct heap_block slot, const char *at_hand,
                               struct header *bytes) {
    if (UNLIKELY(!at_hand))
        return memory_copy(walk->view->memory, (uintptr_t)slot.start, bytes, header_size_of(slot));
    if (slot.partition == PARTITION_COMPACT)
        memcpy(bytes, at_hand, COMPACT_PREFIX);
    else
        memcpy(bytes, at_hand, HEADER_SIZE);
    return true;
}

/* Two kinds of tracked block are reported as untracked, so that the scan still follows their
 * pointers: a compact block whose number and site were overwritten, and a block whose header is
 * missing from a core file. */
ALWAYS_INLINE enum slot_use read_slot(struct walk *walk, struct heap_block slot,
                                      const char *at_hand, bool is_live, struct block *block,
                                      uint32_t *free_site) {
    struct header bytes, header;
    if (partition_is_untracked(slot.partition) || !copy_header(walk, slot, at_hand, &bytes)) {
        walk->lacks_headers |= !partition_is_untracked(slot.partition);
        *block = untracked_block(slot);
        if (slot.partition == PARTITION_TAGGED && is_live) read_label(walk, block);
        return is_live ? SLOT_LIVE : SLOT_FREED;
    }
    bool is_known = LIKELY(header_decode(slot, &bytes, walk->sites, &header)) ||
                    (is_live && (tracker_recover_header(walk->view, slot, &header) ||
                                 slot.partition == PARTITION_COMPACT));
    if (!is_known || !fits(&header, slot) || (!is_live && !header.freed)) return SLOT_UNKNOWN;
    *block = header_describe(&header, slot.start);
    block->heap = (uint16_t)slot.heap;
    *free_site = header.freed ? header.free_site : 0;
    return header.freed ? SLOT_FREED : SLOT_LIVE;
}

struct slot_contents blocks_read_slot(const struct tracker_view *view, const struct heap_span *span,
                                      struct heap_block slot, bool is_live) {
    struct walk walk = {view, tracker_site_count(view), .span = *span};
    struct slot_contents contents = {0};
    contents.use = read_slot(&walk, slot, NULL, is_live, &contents.block, &contents.free_site);
    return contents;
}

static void note_span(const struct heap_span *span, void *walk) {
    ((struct walk *)walk)->span = *span;
}

/* A dump may walk while the game is paused, so speed matters. The memory reader is asked once for
 * the whole run, and not for each header. */
static void walk_run(struct heap_block slot, size_t count, void *context) {
    struct walk *walk = context;
    const struct memory_reader *memory = walk->view->memory;
    const char *bytes = NULL;
    if (!partition_is_untracked(slot.partition)) {
        size_t size = (count - 1) * slot.size + header_size_of(slot);
        struct extent extent = memory->read(memory->context, (uintptr_t)slot.start, size);
        if (extent.size == size && !memory->is_fleeting) bytes = extent.bytes;
    }
    for (size_t at = 0; count--; at += slot.size, slot.start += slot.size) {
        struct block block;
        __builtin_prefetch((void *)((uintptr_t)bytes + at + 8 * slot.size));
        if (read_slot(walk, slot, bytes ? bytes + at : NULL, true, &block, &(uint32_t){0}) ==
                SLOT_LIVE &&
            (walk->with_untracked || block.state != BLOCK_UNTRACKED))
            walk->visit(&block, walk->context);
    }
}

bool blocks_walk(const struct tracker_view *view, struct heap_reader *heap, bool with_untracked,
                 block_visitor *visit, void *context) {
    struct walk walk = {view, tracker_site_count(view), .with_untracked = with_untracked, visit,
                        context};
    heap_walk(heap, (struct heap_visitor){with_untracked ? ALL_PARTITIONS : TRACKED_PARTITIONS,
                                          note_span, walk_run, .context = &walk});
    return !walk.lacks_headers;
}

/* A byte that is neither 0 nor 1 must not be read as a bool. */
static bool has_sound_fields(const struct block *block) {
    const bool *flags[] = {&block->resized, &block->sampled, &block->is_rounded, &block->registered,
                           &block->is_gpu};
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        if (*(const uint8_t *)flags[i] > 1) return false;
    return block->registered && !block->sampled && block->state <= BLOCK_UNTRACKED;
}

static void visit_entry(uintptr_t node, void *context) {
    const struct walk *walk = context;
    struct registry_entry entry;
    if (MEMORY_GET(walk->view->memory, node - offsetof(struct registry_entry, node), &entry) &&
        has_sound_fields(&entry.block) && entry.block.state != BLOCK_UNTRACKED)
        walk->visit(&entry.block, walk->context);
}

bool blocks_walk_registered(const struct tracker_view *view, block_visitor *visit, void *context) {
    uintptr_t tree = (uintptr_t)view->root->registry + offsetof(struct block_registry, tree);
    return tree_read_each(view->memory, tree, visit_entry,
                          &(struct walk){view, .visit = visit, .context = context});
}
