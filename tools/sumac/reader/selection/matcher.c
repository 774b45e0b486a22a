#include "reader/selection/matcher.h"

#include "symbols/lookup.h"

struct matcher {
    const struct sites *sites;
    const GPtrArray *patterns;
    bool needs_symbols;
    guint *results; /* by frame: 0 if not tried yet, else 1 + the result of first_for_frames */
};

struct matcher *matcher_new(const struct sites *sites, const GPtrArray *patterns) {
    struct matcher *matcher = g_new(struct matcher, 1);
    *matcher = (struct matcher){sites, patterns, patterns_need_symbols(patterns),
                                g_new0(guint, sites->snapshot->frames.count)};
    return matcher;
}

void matcher_free(struct matcher *matcher) {
    if (!matcher) return;
    g_free(matcher->results);
    g_free(matcher);
}

/* These two return the index of the first matching pattern, or the number of patterns if none. */
static guint first_for_frames(const struct matcher *matcher, const struct frame *innermost) {
    for (guint i = 0; i < matcher->patterns->len; i++)
        for (const struct frame *frame = innermost; frame; frame = frame->inlined_in)
            if (pattern_matches(matcher->patterns->pdata[i], frame)) return i;
    return matcher->patterns->len;
}

static guint first_for_address(struct matcher *matcher, uint32_t index) {
    const struct sites *sites = matcher->sites;
    if (!matcher->results[index]) {
        struct frame bare = {.address = sites_address(sites, sites->snapshot->frames.at[index])};
        matcher->results[index] =
            1 + first_for_frames(matcher, matcher->needs_symbols
                                              ? symbols_frame(sites->symbols, bare.address)
                                              : &bare);
    }
    return matcher->results[index] - 1;
}

int matcher_find(struct matcher *matcher, uint32_t site) {
    if (!matcher->patterns->len) return -1;
    const struct snapshot *snapshot = matcher->sites->snapshot;
    const struct snapshot_stack *stack = site_stack_record(matcher->sites, site);
    guint first = matcher->patterns->len;
    for (uint32_t i = 0; i < stack->depth; i++)
        first = MIN(first, first_for_address(matcher, snapshot->stack_frames.at[stack->first + i]));

    /* The origin may be missing from the stack, if it is a macro's file or a tail call. */
    if (first && matcher->needs_symbols) {
        struct origin origin = site_origin(matcher->sites, site);
        struct frame macro = {.file = origin.file, .inlined_in = origin.frame};
        first = MIN(first, first_for_frames(matcher, &macro));
    }
    return first < matcher->patterns->len ? (int)first : -1;
}
