/* For allocators and profilers built on Sumac. Every call is thread-safe, and does nothing until
 * tracking is on, which may be at any moment. Tags and blocks from pools are in <sumac/track.h>. */
#ifndef SUMAC_EXTEND_H
#define SUMAC_EXTEND_H

#include <sumac/track.h>

SUMAC_BEGIN_C

/* The 32-bit words that fill new and freed memory. Each reads as NaN, as a float or doubled, and
 * as an invalid pointer. */
#define SUMAC_FILL_NEW 0xfffffacdu
#define SUMAC_FILL_FREED 0xfffffeddu

/* In a function that the game calls, and that is not inlined: where the game called it. */
#define SUMAC_CALLER __builtin_return_address(0)

struct sumac_labelled_site {
    const char *label; /* such as "last released at" */
    sumac_site site;   /* left out if SUMAC_NO_SITE */
};

/* `where` is the site of the allocation or of the free. */
typedef void sumac_hook_fn(const struct sumac_block *block, sumac_site where, void *context);

#ifndef SUMAC_DISABLE

/* The current call stack from the return address `caller` outwards; NULL means from this call.
 * `file` may be NULL, and is copied. Inside sumac_use_site, gives that site instead. */
SUMAC_API sumac_site sumac_capture_site(const void *caller, const char *file, uint32_t line);

/* Until the site that this returns is put back, all that this thread allocates, frees and
 * registers is recorded as done at `site`. SUMAC_NO_SITE goes back to capturing stacks. */
SUMAC_API sumac_site sumac_use_site(sumac_site site);

/* Between these calls, which nest, this thread's allocations are a tool's own. They are checked
 * for errors but take no number, and are in no count, dump, visit, tag or statistic. They may be
 * resized and freed anywhere. */
SUMAC_API void sumac_begin_internal(void);
SUMAC_API void sumac_end_internal(void);

/* Prints the message and each site with its files and lines, then acts as the option on_error says.
 * Returns unless that is abort. Under `log` the same sites are reported only once. */
SUMAC_API void sumac_report_error(const char *message, const struct sumac_labelled_site *sites,
                                  size_t count);

/* Fills a range with SUMAC_FILL_NEW or SUMAC_FILL_FREED, as the options fill and fill_limit say. */
SUMAC_API void sumac_fill(void *start, size_t size, uint32_t pattern);

/* on_alloc runs after each allocation and on_free before each free, on the thread that made the
 * call; either may be NULL. Neither is told of a block that was made before they were added. A
 * realloc is a free and an allocation. What a hook allocates is internal. Removing hooks does not
 * wait for other threads to return from them. Adding fails when there are 8 pairs already, or
 * tracking is off. */
SUMAC_API bool sumac_add_hooks(sumac_hook_fn *on_alloc, sumac_hook_fn *on_free, void *context);
SUMAC_API void sumac_remove_hooks(sumac_hook_fn *on_alloc, sumac_hook_fn *on_free, void *context);

#else

/* clang-format off */
static inline sumac_site sumac_capture_site(const void *caller, const char *file, uint32_t line) {
    (void)caller, (void)file, (void)line;
    return SUMAC_NO_SITE;
}
static inline sumac_site sumac_use_site(sumac_site site) { (void)site; return SUMAC_NO_SITE; }
static inline void sumac_begin_internal(void) {}
static inline void sumac_end_internal(void) {}
static inline void sumac_report_error(const char *message, const struct sumac_labelled_site *sites,
                                      size_t count) {
    (void)message, (void)sites, (void)count;
}
static inline void sumac_fill(void *start, size_t size, uint32_t pattern) {
    (void)start, (void)size, (void)pattern;
}
static inline bool sumac_add_hooks(sumac_hook_fn *on_alloc, sumac_hook_fn *on_free, void *context) {
    (void)on_alloc, (void)on_free, (void)context;
    return false;
}
static inline void sumac_remove_hooks(sumac_hook_fn *on_alloc, sumac_hook_fn *on_free,
                                      void *context) {
    (void)on_alloc, (void)on_free, (void)context;
}
/* clang-format on */

#endif

SUMAC_END_C

#endif
