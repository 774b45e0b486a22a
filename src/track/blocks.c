#include "track/blocks.h"

#include "heap/heap.h"
#include "os/lock.h"
#include "track/flag.h"
#include "track/header.h"
#include "track/registry.h"
#include "track/site.h"

struct block_counter block_counter;

static _Atomic size_t internal_blocks, internal_bytes; /* they order nothing */

struct walk {
    void (*visit)(const struct block *block, void *context);
    void *context;
};

static bool describe_if_live(struct heap_block place, struct block *block) {
    const struct header *home = (const struct header *)place.start;
    struct header salvaged;
    if (LIKELY(header_is_live(home)))
        *block = header_describe(home, home);
    else if (!home->freed && header_salvage(home, place.size, &salvaged))
        *block = header_describe(&salvaged, home);
    else
        return false;
    return true;
}

static void walk_run(char *start, size_t size, size_t count, void *context) {
    struct walk *walk = context;
    for (char *end = start + size * count; start < end; start += size) {
        struct block block;
        __builtin_prefetch(start + 8 * size);
        if (describe_if_live((struct heap_block){start, size}, &block))
            walk->visit(&block, walk->context);
    }
}

void blocks_each(void (*visit)(const struct block *block, void *context), void *context) {
    heap_each_run(walk_run, &(struct walk){visit, context});
    registry_each(visit, context);
}

struct census {
    uint64_t flag;
    size_t count;
};

static void count_if_unflagged(const struct block *block, void *context) {
    struct census *census = context;
    census->count += block_is_unflagged(block, census->flag);
}

size_t blocks_count_unflagged(void) {
    if (!gates_close()) return 0;
    struct census census = {.flag = flag_last_number()};
    if (census.flag < blocks_last_number()) blocks_each(count_if_unflagged, &census);
    gates_open();
    return census.count;
}

static bool holds(const struct block *block, const void *address) {
    uint64_t offset = (uintptr_t)address - block->address;
    return offset < block->size || offset == 0;
}

/* Returns the header if the block is the heap's. */
static bool find(const void *address, struct block *block, struct header **header) {
    *header = NULL;
    if (registry_find_before(NULL, (uintptr_t)address, block) && holds(block, address))
        return block->state != BLOCK_INTERNAL;
    struct heap_block place;
    if (heap_locate(address, &place) != HEAP_BLOCK || !header_is_live((struct header *)place.start))
        return false;
    *header = (struct header *)place.start;
    *block = header_describe(*header, *header);
    return holds(block, address) && block->state != BLOCK_INTERNAL;
}

bool blocks_find(const void *address, struct block *block) {
    if (os_in_locked_section()) return false;
    struct header *header;
    track_enter();
    bool found = find(address, block, &header);
    track_leave();
    return found;
}

bool blocks_mark_forever(const void *address) {
    if (os_in_locked_section()) return false;
    struct block block;
    struct header *header;
    track_enter();
    bool found = find(address, &block, &header);
    if (found && header) {
        header_add_to_shape(header, SHAPE(.state = BLOCK_FOREVER));
        header_seal(header, header);
    } else if (found) {
        registry_mark_forever(block.address);
    }
    track_leave();
    return found;
}

static uint32_t public_flags(const struct block *block) {
    return SUMAC_BLOCK_LIVE |
           (block_is_unflagged(block, flag_last_number()) ? SUMAC_BLOCK_UNFLAGGED : 0) |
           (block->resized ? SUMAC_BLOCK_RESIZED : 0) |
           (block->state == BLOCK_FOREVER ? SUMAC_BLOCK_FOREVER : 0) |
           (block->registered ? SUMAC_BLOCK_REGISTERED : 0) |
           (block->kind == TRACK_NEW ? SUMAC_BLOCK_NEW : 0) |
           (block->kind == TRACK_NEW_ARRAY ? SUMAC_BLOCK_NEW_ARRAY : 0);
}

struct sumac_block block_to_public(const struct block *block) {
    return (struct sumac_block){
        .number = block->number,
        .size = block->size,
        .stack_id = site_stack_id(block->site),
        .ordinal = block->ordinal,
        .handle = block->family ? block->address : 0,
        .address = block->family ? NULL : (void *)(uintptr_t)block->address,
        .family = block->family,
        .file = site_get(block->site)->file,
        .line = site_get(block->site)->line,
        .site = block->site,
        .tag = block->tag,
        .flags = public_flags(block),
    };
}

void blocks_count_internal(size_t capacity, bool allocated) {
    atomic_fetch_add_explicit(&internal_blocks, allocated ? 1 : SIZE_MAX, memory_order_relaxed);
    atomic_fetch_add_explicit(&internal_bytes, allocated ? capacity : -capacity,
                              memory_order_relaxed);
}

size_t track_internal_bytes(void) {
    return atomic_load_explicit(&internal_bytes, memory_order_relaxed);
}

void blocks_get_totals(struct block_totals *totals) {
    size_t blocks = 0, bytes = 0;
    for (struct track_thread *thread = thread_first(); thread; thread = thread->next) {
        blocks += atomic_load_explicit(&thread->live_blocks, memory_order_relaxed);
        bytes += atomic_load_explicit(&thread->live_bytes, memory_order_relaxed);
    }
    /* With the gates open, a free may be counted before its allocation. */
    if (blocks > PTRDIFF_MAX) blocks = 0;
    if (bytes > SIZE_MAX - 64 * MB) bytes = 0;
    registry_get_totals(&totals->live_blocks, &totals->live_bytes);
    totals->live_blocks += blocks;
    totals->live_bytes += bytes;
    totals->allocations = blocks_last_number();
    totals->internal_blocks = atomic_load_explicit(&internal_blocks, memory_order_relaxed);
}
