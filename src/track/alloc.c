/* Allocating while tracking. */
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
    if (made) {
        struct block described = header_describe(&block.header, block.address);
        log_replace(&thread->log, NULL, &described);
    }
    critical_end(thread);
    if (!made) return NULL;
    if (hooks_active() | block.header.tag) notify(&block);
    return tracked_bytes(&block);
}

/* The rest is track_alloc for a small block that is neither aligned, internal nor forever. */
static NOINLINE void *notify_of(void *bytes) {
    struct tracked_block block;
    if (header_read_at(bytes, &block)) notify(&block);
    return bytes;
}

ALWAYS_INLINE uint32_t count_block(struct track_thread *thread, size_t size, uint32_t stack) {
    thread_count(&thread->live_blocks, 1);
    thread_count(&thread->live_bytes, size);
    return counts_next_ordinal(thread, stack);
}

ALWAYS_INLINE void *begin_full(struct track_thread *thread, size_t size, struct track_form form,
                               uint32_t stack, uint32_t site) {
    struct header *header =
        heap_alloc_fast_from(form.heap, PARTITION_FULL, HEADER_SIZE + size + TAIL_SIZE);
    if (UNLIKELY(!header)) return NULL;
    uint64_t bits = size + form.kind * BITS(.kind = 1) + scopes.tag * BITS(.tag = 1);
    uint64_t number_word =
        numbers_next(thread) +
        NUMBER_WORD(.level = LEVEL_FULL, .alignment_log2 = HEADER_ALIGNMENT_LOG2);
    uint64_t site_word = (uint64_t)count_block(thread, size, stack) << 32 | site;
    header->bits = bits;
    header->number_word = number_word;
    header->site_word = site_word;
    header->checksum = checksum_of(bits, number_word, site_word, header);
    header->guard = GUARD_WORD;
    ASSERT_COSTLY(header_is_live(header), "the fast path writes a whole header");
    if (UNLIKELY(size > fill_limit)) heap_clear(header, HEADER_SIZE, HEADER_SIZE + size);
    fill_units(header + 1, size, SUMAC_FILL_NEW);
    tail_write((char *)(header + 1) + size, site);
    return header + 1;
}

/* Relaxed: until a thread sees it, it wastes a number and finds out for itself. */
READ_MOSTLY static _Atomic uint32_t compact_sites =
    1 << COMPACT_SITE_BITS; /* 0 once numbers do not fit */

static COLD void *run_out_of_compact_numbers(void *header) {
    STORE_RELAXED(compact_sites, 0);
    heap_free(header);
    return NULL;
}

ALWAYS_INLINE void *begin_compact(struct track_thread *thread, size_t size, struct track_form form,
                                  uint32_t stack, uint32_t site) {
    if (UNLIKELY(site >= LOAD_RELAXED(compact_sites))) return NULL;
    struct compact_header *header = heap_alloc_fast_from(form.heap, PARTITION_COMPACT, size);
    if (UNLIKELY(!header)) return NULL;
    uint64_t number = numbers_next(thread);
    if (UNLIKELY(number >> COMPACT_NUMBER_BITS)) return run_out_of_compact_numbers(header);
    header->name = (uint64_t)site << COMPACT_NUMBER_BITS | number;
    lifecycle_clear_compact(header, size);
    header->bits = size + form.kind * COMPACT_BITS(.kind = 1) +
                   scopes.tag * COMPACT_BITS(.tag = 1) + COMPACT_BITS(.mark = COMPACT_MARK) +
                   count_block(thread, size, stack) * COMPACT_BITS(.ordinal = 1);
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
    void *bytes = level_now() == LEVEL_FULL ? begin_full(thread, size, form, stack, site)
                                            : begin_compact(thread, size, form, stack, site);
    if (LIKELY(bytes)) log_alloc(&thread->log, site, scopes.tag, size);
    critical_end(thread);
    if (LIKELY(!(hooks_active() | scopes.tag)) || !bytes) return bytes;
    return hooks_active() ? notify_of(bytes) : tag_add(bytes, scopes.tag, size);
}
