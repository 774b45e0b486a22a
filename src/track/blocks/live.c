#include "track/blocks/live.h"

#include "heap/heap.h"
#include "heap/inspect.h"
#include "os/lock.h"
#include "track/blocks/registry.h"
#include "track/checks/quarantine.h"
#include "track/core/flag.h"
#include "track/core/header.h"
#include "track/threads/counts.h"
#include "track/threads/safepoint.h"

struct walk {
    bool with_untracked;
    void (*visit)(const struct block *block, void *context);
    void *context;
};

static bool describe_if_live(struct heap_block slot, struct block *block) {
    struct tracked_block found;
    if (partition_is_untracked(slot.partition)) {
        *block = (struct block){(uintptr_t)slot.start, slot.size, .state = BLOCK_UNTRACKED};
        return true;
    }
    /* A compact block that has lost its name passes for untracked, and may still hold others. */
    bool is_known = LIKELY(header_read(slot, &found)) || header_recover(slot, &found.header) ||
                    slot.partition == PARTITION_COMPACT;
    if (!is_known || found.header.freed) return false;
    *block = header_describe(&found.header, found.address);
    return true;
}

static void walk_run(struct heap_block slot, size_t count, void *context) {
    struct walk *walk = context;
    for (; count--; slot.start += slot.size) {
        struct block block;
        __builtin_prefetch(slot.start + 8 * slot.size);
        if (!describe_if_live(slot, &block)) continue;
        block.heap = (uint16_t)slot.heap;
        if (walk->with_untracked || block.state != BLOCK_UNTRACKED)
            walk->visit(&block, walk->context);
    }
}

void blocks_each(bool with_untracked, void (*visit)(const struct block *block, void *context),
                 void *context) {
    heap_each_run(with_untracked ? ALL_PARTITIONS : TRACKED_PARTITIONS, walk_run,
                  &(struct walk){with_untracked, visit, context});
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
    if (tally.flag < numbers_last()) blocks_each(false, count_if_unflagged, &tally);
    resume_the_world();
    return tally.count;
}

static bool holds(const struct block *block, const void *address) {
    uint64_t offset = (uintptr_t)address - block->address;
    return offset < block->size || offset == 0;
}

/* Sets found->address if the block is in the heap, and not a registered one. */
static bool find(const void *address, struct block *block, struct tracked_block *found) {
    found->address = NULL;
    if (registry_find_before(NULL, (uintptr_t)address, block) && holds(block, address))
        return block->state != BLOCK_INTERNAL;
    struct heap_block slot;
    if (heap_locate(address, &slot) != HEAP_BLOCK || !header_read(slot, found) ||
        found->header.freed)
        return false;
    *block = header_describe(&found->header, found->address);
    block->heap = (uint16_t)slot.heap;
    return holds(block, address) && block_state_is_numbered(block->state);
}

bool blocks_find(const void *address, struct block *block) {
    if (os_in_locked_section()) return false;
    track_enter();
    bool is_found = find(address, block, &(struct tracked_block){0});
    track_leave();
    return is_found;
}

static void mark_header_forever(const struct tracked_block *block) {
    if (header_is_compact(&block->header))
        return compact_add_bits((struct compact_header *)block->address,
                                COMPACT_BITS(.state = BLOCK_FOREVER));
    header_add_bits(block->address, BITS(.state = BLOCK_FOREVER));
    header_write_checksum(block->address, block->address);
}

bool blocks_mark_forever(const void *address) {
    if (os_in_locked_section()) return false;
    struct block block;
    struct tracked_block found;
    track_enter();
    bool is_found = find(address, &block, &found);
    if (is_found && found.address)
        mark_header_forever(&found);
    else if (is_found)
        registry_mark_forever(block.address);
    track_leave();
    return is_found;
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
    struct registry_totals in_ram = registry_get_totals(false), on_gpu = registry_get_totals(true);
    *totals = (struct block_totals){numbers_given(), blocks + in_ram.blocks, bytes + in_ram.bytes,
                                    on_gpu.blocks, on_gpu.bytes};
}

size_t blocks_own_bytes(void) {
    return quarantine_bytes() + counts_internal_bytes();
}
