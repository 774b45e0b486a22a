#include "track/blocks/live.h"

#include "heap/heap.h"
#include "heap/inspect.h"
#include "os/lock.h"
#include "track/blocks/registry.h"
#include "track/blocks/walk.h"
#include "track/checks/quarantine.h"
#include "track/core/flag.h"
#include "track/core/header.h"
#include "track/threads/numbers.h"
#include "track/threads/safepoint.h"

static const struct tracker_root tracker_root = TRACKER_ROOT;
const struct tracker_view own_tracker = {&own_memory, &tracker_root};

void blocks_each(bool with_untracked, void (*visit)(const struct block *block, void *context),
                 void *context) {
    ASSERT(world_is_stopped(), "the blocks are walked while they cannot change");
    struct heap_reader heap = {.memory = &own_memory, .root = &tracker_root.heap};
    heap_pause_and_flush(with_untracked ? ALL_PARTITIONS : TRACKED_PARTITIONS);
    blocks_walk(&own_tracker, &heap, with_untracked, visit, context);
    heap_resume();
    blocks_walk_registered(&own_tracker, visit, context);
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

/* Sets found->address if the block is in the heap, and not a registered one. */
static bool find(const void *address, struct block *block, struct tracked_block *found) {
    found->address = NULL;
    if (registry_find_before(NULL, (uintptr_t)address, block) && block_holds(block, address))
        return block->state != BLOCK_INTERNAL;
    struct heap_block slot;
    if (heap_locate(address, &slot) != HEAP_BLOCK || !header_read(slot, found) ||
        found->header.freed)
        return false;
    *block = header_describe(&found->header, found->address);
    block->heap = (uint16_t)slot.heap;
    return block_holds(block, address) && block_state_is_numbered(block->state);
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

/* Unlike blocks_find, this knows freed and internal blocks, and pointers into a guard. Returns
 * whether the pointer is in a block that has no header. */
static bool find_header(const void *pointer, struct slot_contents *contents) {
    if (os_in_locked_section()) return false;
    struct heap_block slot = {0};
    struct tracked_block found;
    track_enter();
    bool is_read = heap_locate(pointer, &slot) == HEAP_BLOCK && header_read(slot, &found);
    track_leave();
    const struct header *address =
        is_read ? found.address : quarantine_recall(pointer, &found.header);
    if (address)
        *contents = (struct slot_contents){found.header.freed ? SLOT_FREED : SLOT_LIVE,
                                           header_describe(&found.header, address),
                                           found.header.freed ? found.header.free_site : 0};
    /* The memory of a block that is only remembered may be another heap's by now. */
    if (is_read || !address) contents->block.heap = (uint16_t)slot.heap;
    return slot.start && partition_is_untracked(slot.partition);
}

void blocks_explain(const void *pointer, const char *subject, struct explanation *explanation) {
    struct slot_contents found = {0};
    if (blocks_find(pointer, &found.block)) found.use = SLOT_LIVE;
    bool is_plain = !found.use && find_header(pointer, &found);
    explanation_write(&own_tracker, pointer, subject, &found, is_plain, explanation);
}

void blocks_print(const void *pointer) {
    struct explanation explanation;
    blocks_explain(pointer, NULL, &explanation);
    notes_print(explanation.notes, explanation.count);
}
