#include "track/blocks/live.h"

#include "heap/heap.h"
#include "heap/inspect.h"
#include "os/lock.h"
#include "track/blocks/registry.h"
#include "track/checks/quarantine.h"
#include "track/core/counts.h"
#include "track/core/flag.h"
#include "track/core/header.h"
#include "track/core/safepoint.h"

struct walk {
    void (*visit)(const struct block *block, void *context);
    void *context;
};

static bool describe_if_live(struct heap_block slot, struct block *block) {
    const struct header *header = (const struct header *)slot.start;
    struct header recovered;
    if (LIKELY(header_is_live(header)))
        *block = header_describe(header, header);
    else if (!header->freed && header_recover(header, slot.size, &recovered))
        *block = header_describe(&recovered, header);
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

struct tally {
    uint64_t flag;
    size_t count;
};

static void count_if_unflagged(const struct block *block, void *context) {
    struct tally *tally = context;
    tally->count += block_is_unflagged(block, tally->flag);
}

size_t blocks_count_unflagged(void) {
    if (!stop_the_world()) return 0;
    struct tally tally = {.flag = flag_last_number()};
    if (tally.flag < counts_last_number()) blocks_each(count_if_unflagged, &tally);
    resume_the_world();
    return tally.count;
}

static bool holds(const struct block *block, const void *address) {
    uint64_t offset = (uintptr_t)address - block->address;
    return offset < block->size || offset == 0;
}

/* Sets *header if the block is in the heap, and not a registered one. */
static bool find(const void *address, struct block *block, struct header **header) {
    *header = NULL;
    if (registry_find_before(NULL, (uintptr_t)address, block) && holds(block, address))
        return block->state != BLOCK_INTERNAL;
    struct heap_block slot;
    if (heap_locate(address, &slot) != HEAP_BLOCK || !header_is_live((struct header *)slot.start))
        return false;
    *header = (struct header *)slot.start;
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
        header_add_bits(header, BITS(.state = BLOCK_FOREVER));
        header_write_checksum(header, header);
    } else if (found) {
        registry_mark_forever(block.address);
    }
    track_leave();
    return found;
}

void blocks_get_totals(struct block_totals *totals) {
    size_t blocks = 0, bytes = 0;
    EACH_TRACK_THREAD (thread) {
        blocks += atomic_load_explicit(&thread->live_blocks, memory_order_relaxed);
        bytes += atomic_load_explicit(&thread->live_bytes, memory_order_relaxed);
    }
    /* While other threads run, a free may be counted before its allocation. */
    if (blocks > PTRDIFF_MAX) blocks = 0;
    if (bytes > SIZE_MAX - 64 * MB) bytes = 0;
    registry_get_totals(&totals->live_blocks, &totals->live_bytes);
    totals->live_blocks += blocks;
    totals->live_bytes += bytes;
    totals->allocations = counts_last_number();
}

size_t blocks_own_bytes(void) {
    return quarantine_bytes() + counts_internal_bytes();
}
