/* Allocating while tracking. */
#include "heap/fast.h"
#include "track/checks/fill.h"
#include "track/core/counts.h"
#include "track/core/tag.h"
#include "track/hooks/hooks.h"
#include "track/lifecycle.h"
#include "track/track.h"

/* Tells the hooks and the tag of a new block. Call it outside the critical section. */
static NOINLINE void notify(const struct header *header) {
    struct block block = header_describe(header, header);
    if (hooks_active()) hooks_on_alloc(&block);
    if (block.tag) tag_move(0, 0, block.tag, block.size);
}

void *track_alloc(size_t size, size_t alignment, bool zeroed, enum track_kind kind,
                  const void *caller) {
    struct track_thread *thread = thread_get();
    if (UNLIKELY(size > TRACK_SIZE_MAX || alignment > TRACK_SIZE_MAX)) return NULL;
    if (UNLIKELY(!thread)) {
        track_enter();
        void *block = track_alloc(size, alignment, zeroed, kind, caller);
        track_leave();
        return block;
    }

    enum block_state state = scopes_state();
    struct alloc_request request = {.zeroed = zeroed};
    request.header.bits =
        BITS(.size = size, .kind = kind, .state = state, .tag = scopes_tag(state));
    request.header.number_word = NUMBER_WORD(.alignment_log2 = __builtin_ctzll(alignment));
    request.header.site = site_capture(thread, caller, &request.data);
    critical_begin(thread);
    struct header *header = lifecycle_begin(thread, request, 0);
    critical_end(thread);
    if (!header) return NULL;
    char *bytes = header_bytes(header);
    if (hooks_active() | header->tag) notify(header);
    return bytes;
}

/* lifecycle_begin_at, for a small block that is neither aligned, zeroed, internal nor forever. */
ALWAYS_INLINE void begin_fast(struct track_thread *thread, struct header *header, size_t size,
                              uint64_t bits, uint32_t site, struct stack_data *data) {
    uint64_t number_word =
        counts_next_number() + NUMBER_WORD(.alignment_log2 = HEADER_ALIGNMENT_LOG2);
    uint64_t site_word = (uint64_t)counts_next_ordinal(data) << 32 | site;
    thread_count(&thread->live_blocks, 1);
    thread_count(&thread->live_bytes, size);
    header->bits = bits;
    header->number_word = number_word;
    header->site_word = site_word;
    header->checksum = checksum_of(bits, number_word, site_word, header);
    header->guard = GUARD_WORD;
    ASSERT_COSTLY(header_is_live(header), "the fast path writes a whole header");
    fill_units(header + 1, size, SUMAC_FILL_NEW);
    tail_write((char *)(header + 1) + size, site);
}

void *track_alloc_fast(size_t size, enum track_kind kind, const void *caller, uintptr_t pc,
                       uintptr_t sp, uintptr_t fp) {
    struct track_thread *thread = this_thread;
    if (UNLIKELY(size > SMALL_MAX || (scopes.site | scopes.forever | scopes.internal) ||
                 !fast_path_is_open(thread)))
        return NULL;
    uint64_t bits = size + kind * BITS(.kind = 1) + scopes.tag * BITS(.tag = 1);
    struct stack_data *data;
    uint32_t site = site_of_stack(stack_capture_from(&thread->stack, caller, pc, sp, fp), &data);

    critical_begin(thread);
    struct header *header = heap_alloc_fast(HEADER_SIZE + size + TAIL_SIZE);
    if (LIKELY(header)) begin_fast(thread, header, size, bits, site, data);
    critical_end(thread);
    if (UNLIKELY(!header)) return NULL;
    if (UNLIKELY(hooks_active() | scopes.tag)) notify(header);
    return header + 1;
}
