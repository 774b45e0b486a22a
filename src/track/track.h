/* The tracker, as the API layer sees it. Every call for a tracked block comes here.
 * No call changes errno. `caller` is the return address of the public function that the program
 * called: the stack is recorded from that frame outwards. */
#pragma once

#include "heap/local/heap_table.h"
#include "track/core/block.h"
#include "track/core/level.h"
#include "track/errors/notes.h"
#include "track/threads/safepoint.h"

/* Called once, inside the first heap call, after heap_start. Must not allocate. */
void track_start(const struct symbolizer *with_symbols, enum level level);

/* Says that the loader allocates through Sumac. */
void track_note_process_malloc(void);

/* Changes the level, for every call that begins after this returns. Returns 0, or ENOMEM, or
 * EDEADLK in a signal handler that interrupted Sumac. Never call it from inside malloc. */
int track_set_level(enum level level);

/* Stores the options, while neither a tracked call nor a change of level is under way. If it
 * cannot, it changes nothing and adds the reason to `why`. Only for the control thread. */
struct options_change;
bool track_change_options(const struct options_change *change, struct text *why);

/* Flags every block that exists now, and returns the flag's number. `label` may be NULL. */
uint64_t track_flag(const char *label);

/* This struct is passed in one register. */
struct track_form {
    uint16_t kind; /* enum track_kind */
    uint16_t heap; /* the number of a live heap */
};

void *track_alloc_fast(size_t size, struct track_form form, const void *caller, uintptr_t pc,
                       uintptr_t sp, uintptr_t fp);
bool track_free_full(void *block, size_t size, enum track_kind kind, const void *caller);
bool track_free_compact(void *block);

/* The fast paths, which may be tried in any mode and at any moment. They fail, having done nothing,
 * if the level is below `leaks` or anything is unusual. Inline them close to the game's call: each
 * frame in between must be unwound. */
ALWAYS_INLINE void *track_try_alloc(size_t size, struct track_form form, const void *caller) {
    if (level_now() < LEVEL_LEAKS || !this_thread) return NULL;
    struct stack_position start = stack_position_nearby();
    return track_alloc_fast(size, form, caller, start.pc, start.sp, start.fp);
}

ALWAYS_INLINE bool track_try_free(void *block, size_t size, enum track_kind kind,
                                  const void *caller) {
    enum level level = level_now();
    if (level < LEVEL_LEAKS || !this_thread) return false;
    return level == LEVEL_FULL ? track_free_full(block, size, kind, caller)
                               : track_free_compact(block);
}

/* NULL when memory is exhausted. `alignment` is a power of two, at least 16. At LEVEL_SAMPLE, the
 * block is one that was chosen. */
void *track_alloc(struct heap *heap, size_t size, size_t alignment, bool zeroed,
                  enum track_kind kind, enum level level, const void *caller);

/* `block` is not NULL, nor untracked; `size` is what a sized free claimed, or TRACK_NO_SIZE.
 * Returns false, having done nothing, if the pointer is not the heap's. */
bool track_free(void *block, size_t size, enum track_kind kind, const void *caller);

/* `block` is in the heap's pages and `size` is not 0. NULL leaves the block as it was. `level` is
 * the new block's, and is LEVEL_OFF only if the old one is in a tracked partition. */
void *track_realloc(void *block, size_t size, enum level level, const void *caller);

/* The requested size of a block in the heap's pages that is in no untracked partition. */
size_t track_block_size(const void *pointer);

/* Frees a heap's tracked blocks, and counts the others out of their tags. The heap may then be
 * destroyed. Not in a signal handler that interrupted Sumac. */
void track_empty_heap(struct heap *heap, const void *caller);

/* Lets blocks be registered, and the world be stopped, before tracking has begun. False in a signal
 * handler that interrupted Sumac. */
bool track_open_registry(void);
bool track_registry_is_open(void);

/* Reports a free or realloc of a pointer that is neither the heap's nor glibc's. */
void track_report_foreign(const void *pointer, bool resizing, const void *caller);

/* If the registry is open, these stop the world before a fork and resume it afterwards. */
void track_before_fork(void);
void track_after_fork(bool in_child);

/* Called once as the process ends. It writes out the event log. With `can_stop`, which says that
 * the world can be stopped, it also checks the heap and reports a break that was never reached. */
void track_at_exit(bool can_stop);
