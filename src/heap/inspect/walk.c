#include "heap/inspect/walk.h"

#include "base/sort.h"
#include "heap/local/slab.h"

/* After a damaged span, the walk tries each granule as the start of the next span. Once it has made
 * this many tries, it gives up the rest of a damaged page at once, so that a page with a wild size
 * cannot hold it up. */
enum { MOST_TRIES = 1 << 22 };

/* Real caches never hold nearly this many blocks. The limit bounds the work on damaged caches. */
enum { MOST_CACHED = 1 << 24 };

static bool is_locked(const struct memory_reader *memory, uintptr_t lock) {
    struct os_lock copy;
    return MEMORY_GET(memory, lock, &copy) && LOAD_RELAXED(copy.state);
}

/* A bin's blocks lie between its stolen slots and `top`. A slot that a thief has marked holds NULL,
 * and its block is in `marked_block`. */
static void read_bin(struct heap_reader *reader, uintptr_t heap, unsigned size_class) {
    struct class_state state;
    struct bin bin;
    MEMORY_MEMBER(reader->memory, heap + size_class * sizeof state, struct thread_heap, classes,
                  &state);
    MEMORY_MEMBER(reader->memory, heap + size_class * sizeof bin, struct thread_heap, bins, &bin);
    size_t height = ((uintptr_t)bin.top - (uintptr_t)state.slots) / sizeof(void *);
    if (!state.slots) return;
    if (height > state.slot_count) height = 0; /* a pop from an empty bin is under way */
    for (size_t slot = state.stolen; slot < height; slot++) {
        uintptr_t block =
            memory_word(reader->memory, (uintptr_t)state.slots + slot * sizeof(void *));
        if (!block && slot == state.mark) block = (uintptr_t)state.marked_block;
        array_append(&reader->cached, &block, 1);
    }
}

/* An outbox's blocks lie below `top`, down to the first NULL. */
static void read_outbox(struct heap_reader *reader, uintptr_t heap, unsigned size_class) {
    struct bin outbox;
    MEMORY_MEMBER(reader->memory, heap + size_class * sizeof outbox, struct thread_heap, outboxes,
                  &outbox);
    uintptr_t slot = (uintptr_t)outbox.top, block;
    for (size_t left = UINT16_MAX;
         left && outbox.limit && (block = memory_word(reader->memory, slot -= sizeof block));
         left--)
        array_append(&reader->cached, &block, 1);
}

static uint64_t address_key(const void *address) {
    return *(const uintptr_t *)address;
}

bool heap_read_caches(struct heap_reader *reader) {
    const struct memory_reader *memory = reader->memory;
    struct list_guard guard = {0};
    uintptr_t record;
    MEMORY_MEMBER(memory, reader->root->thread_heaps, struct thread_registry, newest, &record);
    for (; list_goes_on(&guard, record) && reader->cached.count < MOST_CACHED;
         MEMORY_MEMBER(memory, record, struct thread_record, next, &record)) {
        uintptr_t heap = record - offsetof(struct thread_heap, record);
        reader->is_locked |= is_locked(memory, heap + offsetof(struct thread_heap, lock));
        for (unsigned size_class = 0; size_class < CLASS_COUNT; size_class++) {
            read_bin(reader, heap, size_class);
            if (size_class < OUTBOX_CLASSES) read_outbox(reader, heap, size_class);
        }
    }
    for (size_t i = 0; i < ARENAS_MAX; i++)
        reader->is_locked |=
            is_locked(memory, (uintptr_t)reader->root->arenas + i * sizeof(struct arena) +
                                  offsetof(struct arena, lock));
    sort_by_key(reader->cached.items, reader->cached.count, sizeof(uintptr_t), address_key);
    return !reader->cached.failed;
}

struct walk {
    struct heap_reader *reader; /* NULL in heap_walk_span */
    struct heap_visitor visitor;
    struct region page;
    size_t next_cached, tries;
};

/* Sets the bits of the blocks that are not live. Pieces come in address order, as `cached` does. */
static void find_free(struct walk *walk, const struct span *slab, struct region piece,
                      uint64_t bits[SLAB_WORDS]) {
    slab_get_unused(slab, bits);
    for (size_t i = 0; i < bitmap_words(slab->capacity); i++)
        bits[i] |= LOAD_RELAXED(slab->remote_bits[i]);
    for (; walk->reader && walk->next_cached < walk->reader->cached.count; walk->next_cached++) {
        const char *block = *(char **)array_at(&walk->reader->cached, walk->next_cached);
        if (block >= piece.end) return;
        size_t index = slab_index(slab, block);
        if (block >= slab->first_block && index < slab->capacity)
            bitmap_set(bits, index, index + 1);
    }
}

static struct heap_block block_of(const struct span *slab, size_t index) {
    return (struct heap_block){slab->first_block + index * slab->block_size, slab->block_size,
                               span_partition(slab), span_heap(slab)};
}

/* Returns whether the span's runs are wanted too. */
static bool announce(const struct walk *walk, const struct heap_span *view) {
    const struct heap_visitor *visitor = &walk->visitor;
    if (visitor->span) visitor->span(view, visitor->context);
    return visitor->run && view->live_blocks && visitor->partitions >> view->first.partition & 1;
}

static void visit_slab(struct walk *walk, const struct span *slab, struct heap_span *view) {
    struct region piece = {view->start, view->start + view->size};
    struct range blocks = slab_blocks_in(slab, piece);
    uint64_t free[SLAB_WORDS];
    find_free(walk, slab, piece, free);
    view->kind = HEAP_SPAN_SLAB;
    view->first = block_of(slab, blocks.start);
    view->blocks = blocks.end - blocks.start;
    view->live_blocks = view->blocks - bitmap_count(free, blocks.start, blocks.end);
    view->live_bytes = view->live_blocks * slab->block_size;
    if (!announce(walk, view)) return;
    for (size_t first, end = blocks.start;
         (first = bitmap_find(free, end, blocks.end, false)) < blocks.end;) {
        end = bitmap_find(free, first, blocks.end, true);
        walk->visitor.run(block_of(slab, first), end - first, walk->visitor.context);
    }
}

static void visit_piece(struct walk *walk, const struct span *span, struct region piece) {
    struct heap_span view = {walk->page.start, region_size(walk->page), piece.start,
                             region_size(piece), .kind = HEAP_SPAN_FREE};
    enum span_use use = span_use(span);
    if (use == SPAN_SLAB) return visit_slab(walk, span, &view);
    if (use == SPAN_LARGE && span->first_block) {
        view.kind = HEAP_SPAN_LARGE;
        view.first = span_large_block(span);
        view.blocks = view.live_blocks = 1;
        view.live_bytes = view.first.size;
        view.asked = span->asked;
        view.label = span->label;
    } else {
        view.is_cached = use == SPAN_CACHED;
        view.resident_bytes = use == SPAN_CLEAN ? 0 : view.size;
    }
    if (announce(walk, &view)) walk->visitor.run(view.first, 1, walk->visitor.context);
}

void heap_walk_span(const struct span *span, struct heap_visitor visitor) {
    visit_piece(&(struct walk){.visitor = visitor}, span, span_region(span));
}

static bool slab_is_sound(const struct span *slab, const char *at) {
    return slab->granules <= SLAB_GRANULES_MAX && slab->capacity <= SLAB_BLOCKS_MAX &&
           slab->block_size >= CLASS_STEP &&
           slab->reciprocal == slab_reciprocal(slab->block_size) &&
           (uint64_t)slab->capacity * slab->block_size <= span_size(slab) - span_colour(slab) &&
           LOAD_RELAXED(slab->missing) >> 1 >> (slab->granules - 1) == 0 &&
           slab_present(slab) >> (size_t)(at - slab->start) / GRANULE & 1;
}

/* Whether a piece of the span can start at `at`. A slab's holes may lie outside its page, since
 * part of the page may have been unmapped after they were cut. */
static bool span_is_sound(const struct span *span, const char *at) {
    uintptr_t start = (uintptr_t)span->start, offset = (uintptr_t)at - start;
    enum span_use use = span_use(span);
    if (start % GRANULE || use > SPAN_SLAB || span->granules > (UINTPTR_MAX - start) / GRANULE ||
        offset >= span_size(span) || (offset && use != SPAN_SLAB))
        return false;
    if (use != SPAN_SLAB && (use != SPAN_LARGE || !span->first_block)) return true;
    return (uintptr_t)span->first_block - start < GRANULE &&
           span_partition(span) < PARTITION_COUNT && span_heap(span) < HEAPS_MAX &&
           (use == SPAN_LARGE || slab_is_sound(span, at));
}

static bool read_span(const struct heap_reader *reader, const char *at, struct span *span) {
    uintptr_t index = (uintptr_t)at / LEAF_BYTES % ROOT_LEAVES;
    uintptr_t leaf =
        memory_word(reader->memory, (uintptr_t)reader->root->address_map + index * sizeof leaf);
    uintptr_t entry =
        leaf + offsetof(struct leaf, span) + offset_in_leaf(at) / GRANULE * sizeof leaf;
    return leaf && MEMORY_GET(reader->memory, memory_word(reader->memory, entry), span) &&
           span_is_sound(span, at);
}

static void walk_page(struct walk *walk) {
    for (struct region piece = {.end = walk->page.start}; piece.end < walk->page.end;) {
        struct span span;
        char *at = piece.end;
        bool is_sound = read_span(walk->reader, at, &span);
        piece = (struct region){at, is_sound ? span_piece_end(&span, at) : NULL};
        if (is_sound && piece.end <= walk->page.end) {
            visit_piece(walk, &span, piece);
            continue;
        }
        piece.end = ++walk->tries < MOST_TRIES ? at + GRANULE : walk->page.end;
        walk->reader->lost_bytes += region_size(piece);
    }
}

/* The first page of any arena that starts at or above `from`; empty if there is none. */
static struct region next_page(const struct heap_reader *reader, uintptr_t from) {
    struct region best = {0};
    for (size_t i = 0; i < ARENAS_MAX; i++) {
        uintptr_t tree = (uintptr_t)reader->root->arenas + i * sizeof(struct arena) +
                         offsetof(struct arena, pages);
        uintptr_t node = tree_read_ceiling(reader->memory, tree, from);
        struct page page;
        if (!node || !MEMORY_GET(reader->memory, node - offsetof(struct page, node), &page))
            continue;
        uintptr_t start = (uintptr_t)page.start;
        bool is_sound = start && start >= from && start % GRANULE == 0 && page.granules &&
                        page.granules <= (UINTPTR_MAX - start) / GRANULE &&
                        page_size(&page) <= PTRDIFF_MAX;
        if (is_sound && (!best.start || page.start < best.start))
            best = (struct region){page.start, page_end(&page)};
    }
    return best;
}

void heap_walk(struct heap_reader *reader, struct heap_visitor visitor) {
    struct walk walk = {.reader = reader, .visitor = visitor};
    size_t mapped, found = 0;
    reader->lost_bytes = 0;
    while ((walk.page = next_page(reader, (uintptr_t)walk.page.end)).start) {
        if (!visitor.only_at ||
            (uintptr_t)visitor.only_at - (uintptr_t)walk.page.start < region_size(walk.page))
            walk_page(&walk);
        found += region_size(walk.page);
    }
    MEMORY_MEMBER(reader->memory, reader->root->totals, struct arena_totals, mapped, &mapped);
    reader->lost_bytes += mapped - min_size(found, mapped);
}
