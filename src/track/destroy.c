/* The tracker's part in destroying a heap. The heap's tracked blocks are freed one by one, so that
 * the hooks, the profile and the quarantine see ordinary frees. Their spans then pass to the
 * default heap, since the quarantine may still hold the blocks. */
#include "heap/heaps.h"
#include "heap/inspect.h"
#include "os/private_map.h"
#include "os/threads/unwinding.h"
#include "track/core/header.h"
#include "track/tagged.h"
#include "track/track.h"

/* If there is no memory to list all the blocks, they are freed FEW at a time. The list is on the
 * stack, and each round stops the world. */
enum { FEW = 256 };

struct doomed {
    char *bytes;
    enum track_kind kind;
};

struct emptying {
    const void *caller;
    struct array all; /* of struct doomed */
    struct doomed few[FEW];
    size_t few_count;
    bool is_repeat; /* not the first round, so damaged blocks have been reported */
};

static void add(struct emptying *job, struct doomed block) {
    if (!job->all.failed) array_append(&job->all, &block, 1);
    if (job->all.failed) job->few[job->few_count++] = block;
}

/* A block whose header is damaged is listed too, and is reported as it would be by its own free. */
static void list_run(struct heap_block slot, size_t count, void *context) {
    struct emptying *job = context;
    size_t usual = slot.partition == PARTITION_COMPACT ? COMPACT_PREFIX : HEADER_SIZE;
    for (; count-- && job->few_count < FEW; slot.start += slot.size) {
        struct tracked_block block;
        __builtin_prefetch(slot.start + 8 * slot.size);
        if (!header_read(slot, &block)) {
            if (!job->is_repeat) add(job, (struct doomed){slot.start + usual, TRACK_MALLOC});
        } else if (!block.header.freed) {
            add(job, (struct doomed){tracked_bytes(&block), block.header.kind});
        }
    }
}

static void free_each(const struct doomed *blocks, size_t count, const void *caller) {
    for (const struct doomed *block = blocks; block < blocks + count; block++)
        if (!track_try_free(block->bytes, TRACK_NO_SIZE, block->kind, caller))
            track_free(block->bytes, TRACK_NO_SIZE, block->kind, caller);
}

static void free_listed(void *context) {
    const struct emptying *job = context;
    if (job->all.count) free_each(job->all.items, job->all.count, job->caller);
    free_each(job->few, job->few_count, job->caller);
}

static void forget_list(void *job) {
    array_release(&((struct emptying *)job)->all);
}

static void free_tracked_blocks(struct heap *heap, const void *caller) {
    struct emptying job = {.caller = caller};
    do {
        job.all = ARRAY_OF(struct doomed);
        job.few_count = 0;
        stop_the_world();
        heap_each_run_in(heap, TRACKED_PARTITIONS, list_run, &job);
        resume_the_world();
        os_call_and_clean_up(free_listed, forget_list, &job); /* a hook may throw */
        job.is_repeat = true;
    } while (job.few_count == FEW);
}

void track_empty_heap(struct heap *heap, const void *caller) {
    ASSERT(!thread_is_interrupted(), "the world can be stopped");
    if (heap_has_spans(heap, TRACKED_PARTITIONS)) {
        free_tracked_blocks(heap, caller);
        stop_the_world();
        heap_hand_over(heap, TRACKED_PARTITIONS);
        resume_the_world();
    }
    tagged_forget_heap(heap);
}
