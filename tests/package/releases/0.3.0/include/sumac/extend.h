/* For allocators and profilers that are built on Sumac: recording sites, reporting errors, and
 * hearing of each allocation. Every call is thread-safe. Sites, errors, fills and hooks need
 * tracking, which may be turned on at any moment. Tags and blocks from pools are in
 * <sumac/track.h>. */
#ifndef SUMAC_EXTEND_H
#define SUMAC_EXTEND_H

#include <sumac/track.h>

SUMAC_BEGIN_C

/* The 32-bit patterns that fill new and freed memory. Memory that holds either pattern reads as a
 * NaN if it is used as a float or a double, and is invalid as a pointer. */
#define SUMAC_FILL_NEW 0xfffffacdu
#define SUMAC_FILL_FREED 0xfffffeddu

/* The address from which the current function was called. Use it as the `caller` of
 * sumac_capture_site, in a function that the game calls and that is not inlined. */
#define SUMAC_CALLER __builtin_return_address(0)

/* A site to show in a report, with the words that introduce it. */
struct sumac_labelled_site {
    const char *label; /* such as "last released at" */
    sumac_site site;   /* if it is SUMAC_NO_SITE, the entry is left out */
};

/* A hook for sumac_add_hooks. `where` is the site of the allocation or of the free. */
typedef void sumac_hook_fn(const struct sumac_block *block, sumac_site where, void *context);

#ifndef SUMAC_DISABLE

/* Returns a site for the current call stack, from the return address `caller` outwards. If `caller`
 * is NULL, the stack starts at this call. `file` is copied, and may be NULL.
 *
 * While sumac_use_site has set a site on this thread, that site is returned instead. Otherwise,
 * with tracking off, the result is SUMAC_NO_SITE. */
SUMAC_API sumac_site sumac_capture_site(const void *caller, const char *file, uint32_t line);

/* From now on, everything that this thread allocates, frees and registers is recorded as done at
 * `site`. SUMAC_NO_SITE goes back to capturing stacks. Returns the previous site, which the caller
 * should restore afterwards. */
SUMAC_API sumac_site sumac_use_site(sumac_site site);

/* Between these two calls, this thread's allocations are internal, meaning that they are a tool's
 * own and not the game's. Pairs of calls may nest. Internal blocks are checked for errors, but they
 * take no allocation number and are in no count, dump, visit, tag or statistic. They come from the
 * default heap, and may be resized and freed anywhere. */
SUMAC_API void sumac_begin_internal(void);
SUMAC_API void sumac_end_internal(void);

/* Reports an error as Sumac reports its own. It prints the message and up to 8 sites with their
 * files and lines, and then acts as the option on_error says. It returns unless that option is
 * `abort`. Under `log`, an error with the same sites is reported only once. */
SUMAC_API void sumac_report_error(const char *message, const struct sumac_labelled_site *sites,
                                  size_t count);

/* Fills a range with SUMAC_FILL_NEW or SUMAC_FILL_FREED, as the options fill and fill_limit say. */
SUMAC_API void sumac_fill(void *start, size_t size, uint32_t pattern);

/* Adds a pair of hooks, for a profiler such as Tracy. Either hook may be NULL. Returns false if
 * there are 8 pairs already, or if tracking is off.
 *
 * `on_alloc` runs after each tracked allocation, and `on_free` runs before the block's memory can
 * be used again. Each runs on the thread that made the call. A realloc is a free and an allocation.
 *
 * The calls always come in pairs:
 *
 * - Hooks hear only of blocks that were made after the hooks were added. They then hear of each
 *   such block's free, at whatever level and on whatever thread it happens.
 * - An address is not reported again before its free. Blocks with SUMAC_BLOCK_REGISTERED count
 *   apart, since a pool's first block may start where the pool does. So do the resources of each
 *   family, which have a handle and no address. Give each of these its own pool in the profiler.
 *
 * What a hook allocates is internal, so it takes no number and calls no hook. A hook may throw or
 * end its thread. If `on_alloc` throws, the block stays allocated, and the hooks that had not yet
 * run miss that allocation. */
SUMAC_API bool sumac_add_hooks(sumac_hook_fn *on_alloc, sumac_hook_fn *on_free, void *context);

/* Removes the hooks that were added with the same three arguments. It does not wait for other
 * threads to return from them. Hooks that are added again start afresh. */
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
