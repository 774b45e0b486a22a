/* What the engine does about each scratch block while Sumac is tracking or the program runs under
 * AddressSanitizer, and how it reports misuse. It owns no memory and has no lock.
 *
 * While tracking, every scratch block is registered with the tracker, which is how it gets into
 * tags, visits and snapshots, and how its size and site are known when it is freed. `caller` is
 * SUMAC_CALLER of the function that the game called. */
#pragma once

#include "sizes.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <sumac/extend.h>

enum { CHECKS_KNOWN = 1, CHECKS_TRACKING = 2, CHECKS_POISONING = 4 };

/* Pairs with nothing: every thread that works it out gets the same answer. */
extern __attribute__((visibility("hidden"))) atomic_uint checks_cached_mode;
unsigned checks_find_mode(void);

static inline unsigned checks_mode(void) {
    unsigned mode = atomic_load_explicit(&checks_cached_mode, memory_order_relaxed);
    return __builtin_expect(mode != 0, 1) ? mode : checks_find_mode();
}

static inline bool checks_on(void) {
    return __builtin_expect(checks_mode() != CHECKS_KNOWN, 0);
}

static inline bool checks_tracking(void) {
    return __builtin_expect(checks_mode() & CHECKS_TRACKING, 0);
}

/* These do nothing without AddressSanitizer. */
void checks_poison(void *start, size_t size);
void checks_unpoison(void *start, size_t size);

/* Announces a new block, which may be NULL, and returns it. This can run the game's budget
 * callback and hooks, so hold no lock. */
void *checks_born(void *block, size_t size, const void *caller);

/* Retires all blocks in a range, before it can be allocated again. This can run hooks too. */
void checks_released(void *start, size_t size);

/* Unregisters what is left in a list of chunks that is about to be destroyed. */
struct chunk;
void checks_forget(const struct chunk *chunk);

/* One kind of scratch memory, unchecked. `free` and `resize` fail unless `holds` would succeed. */
struct scratch_kind {
    const char *name;
    bool per_thread;
    bool (*holds)(const void *block, size_t size);
    bool (*free)(void *block, size_t size);
    bool (*resize)(void *block, size_t size, size_t new_size);
};

/* The kind's own operations, with every check. */
void checks_free(const struct scratch_kind *kind, void *block, size_t size, const void *caller);
bool checks_resize(const struct scratch_kind *kind, void *block, size_t size, size_t new_size,
                   const void *caller);

/* What a block of `size` bytes may use: while checking, the rest of its granule is out of bounds.
 */
static inline size_t checks_capacity(size_t size, size_t granule) {
    return checks_on() ? size : round_up(size, granule);
}

/* That, as the capacity operation of every allocator that bumps. */
size_t checks_bump_capacity(sumac_allocator *self, void *block, size_t size);

/* Reports misuse as the option on_error says. With tracking off it prints the first few messages,
 * and the program goes on. */
void checks_complain(const struct sumac_labelled_site *sites, size_t count, const char *format,
                     va_list arguments) __attribute__((cold, format(printf, 3, 0)));

/* The same, about a block of scratch, with the caller's site. */
void checks_report(const void *caller, sumac_site allocated_at, sumac_site newest_at,
                   const char *format, ...) __attribute__((cold, format(printf, 4, 5)));
void checks_report_size(const char *name, const void *block, size_t size, size_t claimed,
                        sumac_site allocated_at, const void *caller);

/* Reports a block that is not a live one of this kind, on this thread. */
void checks_report_stray(const struct scratch_kind *kind, const void *block, const void *caller);
