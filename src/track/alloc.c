/* Allocating while tracking. There are two ways in, and both make the block with lifecycle_make.
 *
 * track_alloc takes any request. track_alloc_fast takes only the usual one, a small block that is
 * not zeroed, aligned, internal or forever. It is kept because it builds no description of the
 * block and makes few calls, which saves a few hundred instructions on nearly every allocation. */
#include "heap/fast.h"
#include "track/checks/fill.h"
#include "track/core/tag.h"
#include "track/hooks/hooks.h"
#include "track/lifecycle.h"
#include "track/threads/numbers.h"
#include "track/track.h"

/* Tells the hooks and the tag of a new block. Call it outside the critical section. */
static void notify(const struct tracked_block *made) {
    struct block block = header_describe(&made->header, made->address);
    if (hooks_active()) hooks_on_alloc(&block);
    if (block.tag) tag_move(NULL, &block);
}

void *track_alloc(struct heap *heap, size_t size, size_t alignment, bool zeroed,
                  enum track_kind kind, enum level level, const void *caller) {
    struct track_thread *thread = thread_get();
    if (UNLIKELY(size > TRACK_SIZE_MAX || alignment > TRACK_SIZE_MAX)) return NULL;
    if (UNLIKELY(!thread)) {
        track_enter();
        void *block = track_alloc(heap, size, alignment, zeroed, kind, level, caller);
        track_leave();
        return block;
    }
    enum block_state state = scopes_state();
    struct alloc_request request = {.zeroed = zeroed, .heap = heap};
    request.header.bits =
        BITS(.size = size, .kind = kind, .state = state, .tag = scopes_tag(state));
    request.header.number_word =
        NUMBER_WORD(.level = level, .alignment_log2 = __builtin_ctzll(alignment));
    request.header.site = site_capture(thread, caller);
    if (zeroed) site_note_calloc(request.header.site);
    request.wants_guard_page = guard_page_is_wanted(&request.header);

    struct tracked_block block;
    critical_begin(thread);
    bool made = lifecycle_begin(thread, request, 0, &block);
    if (made && level != LEVEL_SAMPLE && block_state_is_numbered(state)) {
        log_alloc(&thread->log, block.header.site, block.header.tag, size);
    } else if (made) {
        struct block described = header_describe(&block.header, block.address);
        log_replace(&thread->log, NULL, &described);
    }
    critical_end(thread);
    if (!made) return NULL;
    if (hooks_active() | block.header.tag) notify(&block);
    return tracked_bytes(&block);
}

/* The rest of this file is the fast path. */
static NOINLINE void *notify_of(void *bytes) {
    struct tracked_block block;
    if (header_read_at(bytes, &block)) notify(&block);
    return bytes;
}

ALWAYS_INLINE void *begin_full(struct track_thread *thread, uint16_t heap, struct new_block block) {
    struct header *header =
        heap_alloc_fast_from(heap, PARTITION_FULL, HEADER_SIZE + block.size + TAIL_SIZE);
    if (UNLIKELY(!header)) return NULL;
    if (UNLIKELY(block.size > fill_limit))
        heap_clear(header, HEADER_SIZE, HEADER_SIZE + block.size);
    block.level = LEVEL_FULL;
    block.alignment_log2 = HEADER_ALIGNMENT_LOG2;
    lifecycle_make(thread, header, block, 0);
    return header + 1;
}

ALWAYS_INLINE void *begin_compact(struct track_thread *thread, uint16_t heap,
                                  struct new_block block) {
    if (UNLIKELY(!lifecycle_fits_compact(block.site))) return NULL;
    struct compact_header *header = lifecycle_alloc_compact(heap, block.size);
    if (UNLIKELY(!header)) return NULL;
    block.level = LEVEL_LEAKS;
    block.alignment_log2 = COMPACT_ALIGNMENT_LOG2;
    lifecycle_make(thread, header, block, 0);
    return header + 1;
}

void *track_alloc_fast(size_t size, struct track_form form, const void *caller, uintptr_t pc,
                       uintptr_t sp, uintptr_t fp) {
    struct track_thread *thread = this_thread;
    if (UNLIKELY(size > SMALL_MAX || (scopes.site | scopes.forever | scopes.internal) ||
                 scopes.locate_script || !fast_path_is_open(thread)))
        return NULL;
    uint32_t stack = stack_capture_from(&thread->stack, caller, pc, sp, fp);
    const struct stack_counter *counter = counts_counter_for(thread, stack);
    uint32_t site =
        LIKELY(counter->stack == stack && counter->site) ? counter->site : site_of_stack(stack);
    critical_begin(thread);
    struct new_block block = {size, site, stack, scopes.tag, form.kind, .state = BLOCK_LIVE};
    void *bytes = level_now() == LEVEL_FULL ? begin_full(thread, form.heap, block)
                                            : begin_compact(thread, form.heap, block);
    if (LIKELY(bytes)) log_alloc(&thread->log, site, scopes.tag, size);
    critical_end(thread);
    if (LIKELY(!(hooks_active() | scopes.tag)) || !bytes) return bytes;
    return hooks_active() ? notify_of(bytes) : tag_add(bytes, scopes.tag, size);
}
