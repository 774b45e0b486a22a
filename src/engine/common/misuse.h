/* The engine's messages. Any thread may call these, with no lock held. */
#pragma once

#include "base.h"
#include <stdio.h>

/* Weak, so that an engine built without AddressSanitizer serves a game built with it. */
void __asan_poison_memory_region(const volatile void *start, size_t size) __attribute__((weak));
void __asan_unpoison_memory_region(const volatile void *start, size_t size) __attribute__((weak));

enum { MODE_KNOWN = 1, MODE_TRACKING = 2, MODE_POISONING = 4 };

/* Pairs with nothing: the first thread to work it out decides for all. */
extern INTERNAL atomic_uint mode_cached;
unsigned mode_find(void);

static inline unsigned mode_get(void) {
    unsigned mode = atomic_load_explicit(&mode_cached, memory_order_relaxed);
    return __builtin_expect(mode != 0, 1) ? mode : mode_find();
}

static inline bool mode_is_checking(void) {
    return __builtin_expect(mode_get() != MODE_KNOWN, 0);
}

static inline bool mode_is_tracking(void) {
    return __builtin_expect(mode_get() & MODE_TRACKING, 0);
}

/* Whether scratch blocks are kept apart, in space and in time, so that AddressSanitizer sees a
 * stray access. A build in which it checks the engine itself has the layout that games ordinarily
 * get. */
static inline bool mode_keeps_blocks_apart(void) {
#ifdef SUMAC_CHECKS_ITSELF
    return false;
#else
    return __builtin_expect(__asan_poison_memory_region != NULL, 0);
#endif
}

/* While tracking, reports the message as the option on_error says, with up to three sites and the
 * stack from `caller` (NULL means from this call). Otherwise it prints the first few messages, and
 * the program goes on. */
void misuse_report(const void *caller, const struct sumac_labelled_site *sites, size_t count,
                   const char *format, ...) __attribute__((cold, format(printf, 4, 5)));
#define MISUSE(...) misuse_report(NULL, NULL, 0, __VA_ARGS__)

/* Prints a name from the game's data with its control characters escaped. */
void print_escaped(const char *text, FILE *stream);
