/* Whether the engine checks for misuse, and how it reports a mistake. Any thread may call these,
 * with no lock held.
 *
 * The engine checks if Sumac is at the level `full`, or if the program runs under AddressSanitizer.
 * That mode is decided at first use and never changes, so it needs no lock. Throughout the engine,
 * "tracking" means MODE_TRACKING, which is the level `full`, and "checking" means either mode. */
#pragma once

#include "base.h"

#include <stdio.h>

/* Weak, so that an engine built without AddressSanitizer serves a game built with it. */
void __asan_poison_memory_region(const volatile void *start, size_t size) __attribute__((weak));
void __asan_unpoison_memory_region(const volatile void *start, size_t size) __attribute__((weak));

enum { MODE_KNOWN = 1, MODE_TRACKING = 2, MODE_POISONING = 4 };

/* The MODE_ bits, or 0 until they are known. The first thread to store them decides for all. It
 * publishes no other data, so it pairs with nothing. */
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

/* Whether scratch blocks get gaps between them, and frame memory is held back before reuse, so that
 * AddressSanitizer sees a stray access. It is false in a build in which a sanitizer checks the
 * engine itself, because that build should test the layout that games ordinarily get. */
static inline bool mode_keeps_blocks_apart(void) {
#ifdef SUMAC_CHECKS_ITSELF
    return false;
#else
    return __builtin_expect(__asan_poison_memory_region != NULL, 0);
#endif
}

/* Reports a mistake of the game's. While tracking, the report follows the option on_error, and
 * shows up to 3 `sites` and the stack from `caller`. A NULL `caller` means from this call.
 * Otherwise only the first few messages are printed, and the program goes on. */
void misuse_report(const void *caller, const struct sumac_labelled_site *sites, size_t count,
                   const char *format, ...) __attribute__((cold, format(printf, 4, 5)));
#define MISUSE(...) misuse_report(NULL, NULL, 0, __VA_ARGS__)

/* Prints a name from the game's data with its control characters escaped. */
void print_escaped(const char *text, FILE *stream);
