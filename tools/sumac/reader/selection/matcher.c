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

/* These three return the index of the first matching pattern, or the number of patterns if none. */
static guint first_for_frames(const struct matcher *matcher, const struct frame *innermost) {
    for (guint i = 0; i < matcher->patterns->len; i++)
        for (const struct frame *frame = innermost; frame; frame = frame->inlined_in)
            if (pattern_matches(matcher->patterns->pdata[i], frame)) return i;
    return matcher->patterns->len;
}

static guint first_for_address(struct matcher *matcher, uint32_t index) {
    const struct sites *sites = matcher->sites;
    if (!matcher->results[index]) {
        struct frame bare = {.address = sites_frame_address(sites, index)};
        matcher->results[index] =
            1 + first_for_frames(matcher, matcher->needs_symbols
                                              ? symbols_frame(sites->symbols, bare.address)
                                              : &bare);
    }
    return matcher->results[index] - 1;
}

/* What these frames are depends on their callers, so their results are not kept. */
static guint first_for_twins(const struct matcher *matcher, uint32_t site) {
    struct address stack[SNAPSHOT_MAX_DEPTH];
    guint first = matcher->patterns->len;
    for (size_t i = site_stack(matcher->sites, site, stack); i--;) {
        if (stack[i].twin == NO_TWINS) continue;
        guint found = first_for_frames(matcher, symbols_frame(matcher->sites->symbols, stack[i]));
        first = MIN(first, found);
    }
    return first;
}

int matcher_find(struct matcher *matcher, uint32_t site) {
    if (!matcher->patterns->len) return -1;
    const struct snapshot *snapshot = matcher->sites->snapshot;
    const struct snapshot_stack *stack = site_stack_record(matcher->sites, site);
    guint first = matcher->patterns->len;
    bool has_twins = false;
    for (uint32_t i = 0; i < stack->depth; i++) {
        uint32_t frame = snapshot->stack_frames.at[stack->first + i];
        if (matcher->needs_symbols && sites_frame_has_twins(matcher->sites, frame))
            has_twins = true;
        else
            first = MIN(first, first_for_address(matcher, frame));
    }
    if (has_twins) first = MIN(first, first_for_twins(matcher, site));

    /* The origin may be missing from the stack, if it is a macro's file or a tail call. */
    if (first && matcher->needs_symbols) {
        struct origin origin = site_origin(matcher->sites, site);
        struct frame macro = {.file = origin.file, .inlined_in = origin.frame};
        first = MIN(first, first_for_frames(matcher, &macro));
    }
    return first < matcher->patterns->len ? (int)first : -1;
}
