#include "reader/selection.h"

#include "reader/heaps.h"
#include "reader/sites.h"
#include "reader/valgrind.h"
#include "symbols/lookup.h"
#include "symbols/own_frame.h"
#include "symbols/pattern.h"

/* Finds which pattern in a list a site's stack matches. Each return address is tried only once. */
struct matcher {
    const struct sites *sites;
    const GPtrArray *patterns;
    bool needs_symbols;
    guint *results; /* by frame: 0 if not tried yet, else 1 + the result of first_for_frames */
};

static struct matcher *matcher_new(const struct sites *sites, const GPtrArray *patterns) {
    struct matcher *matcher = g_new(struct matcher, 1);
    *matcher = (struct matcher){sites, patterns, patterns_need_symbols(patterns),
                                g_new0(guint, sites->snapshot->frames.count)};
    return matcher;
}

static void matcher_free(struct matcher *matcher) {
    if (!matcher) return;
    g_free(matcher->results);
    g_free(matcher);
}

/* The three first_for functions return the index of the first matching pattern, or the number of
 * patterns if none matches. */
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

/* Which twin a frame is in depends on its caller, so these results cannot be cached by frame. */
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

/* Returns the index of the first pattern that matches the macro's file or any frame, or -1. */
static int matcher_find(struct matcher *matcher, uint32_t site) {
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

/* The decision for a site's blocks. FIRST_RULE + N means that suppression rule N hides them. */
enum { UNDECIDED, TAKEN, LEFT_OUT, FIRST_RULE };

struct selection {
    const struct sites *sites;
    const struct filter *filter;
    struct suppressions *suppressions;
    bool counts_hidden;
    struct matcher *rules, *functions;
    int *decisions;                      /* by site_slot */
    int *by_entry[FAMILIES][LEAK_KINDS]; /* Valgrind's entries, by site_slot; made lazily */
    int *inherited;                      /* by block: from a lost block's holders; made lazily */
    bool *tags_taken;                    /* by tag; NULL without that filter */
    bool *heaps_taken;                   /* by heap; NULL without that filter */
};

struct selection *selection_new(const struct sites *sites, const struct filter *filter,
                                struct suppressions *suppressions, bool counts_hidden) {
    const struct snapshot *snapshot = sites->snapshot;
    struct selection *selection = g_new(struct selection, 1);
    *selection = (struct selection){
        .sites = sites,
        .filter = filter,
        .suppressions = suppressions,
        .counts_hidden = counts_hidden,
        .rules = matcher_new(sites, suppressions->patterns),
        .functions = filter->functions ? matcher_new(sites, filter->functions) : NULL,
        .decisions = g_new0(int, snapshot->sites.count + 1),
        .tags_taken = filter->tags ? g_new(bool, snapshot->tags.count + 1) : NULL,
        .heaps_taken = filter->heaps ? g_new(bool, snapshot->heaps.count + 1) : NULL,
    };
    for (uint32_t i = 0; filter->heaps && i <= snapshot->heaps.count; i++)
        selection->heaps_taken[i] =
            g_strv_contains((const char *const *)filter->heaps, heap_name(snapshot, i));
    for (size_t i = 0; filter->tags && i < snapshot->tags.count; i++)
        selection->tags_taken[i] = g_strv_contains(
            (const char *const *)filter->tags, snapshot_text(snapshot, snapshot->tags.at[i].name));
    return selection;
}

void selection_free(struct selection *selection) {
    matcher_free(selection->rules);
    matcher_free(selection->functions);
    g_free(selection->decisions);
    for (int family = 0; family < FAMILIES; family++)
        for (int kind = 0; kind < LEAK_KINDS; kind++) g_free(selection->by_entry[family][kind]);
    g_free(selection->inherited);
    g_free(selection->tags_taken);
    g_free(selection->heaps_taken);
    g_free(selection);
}

static bool any_matches(const GPtrArray *patterns, const struct frame *frame) {
    for (guint i = 0; i < patterns->len; i++)
        if (pattern_matches(patterns->pdata[i], frame)) return true;
    return false;
}

/* Whether the site's own frame, or a frame that it called, matches. Its callers do not count,
 * because every stack passes through the program and its main file. */
static bool is_made_in(const struct sites *sites, uint32_t site, const GPtrArray *patterns) {
    if (!patterns) return true;
    struct origin origin = site_origin(sites, site);
    if (any_matches(patterns, &(struct frame){.file = origin.file})) return true;
    if (!origin.frame) return false;
    struct address stack[SNAPSHOT_MAX_DEPTH];
    size_t depth = site_stack(sites, site, stack);
    for (size_t i = 0; i < depth; i++)
        for (const struct frame *frame = symbols_frame(sites->symbols, stack[i]); frame;
             frame = frame->inlined_in) {
            if (frame == origin.frame || frame_is_game_code(sites->symbols, frame))
                return any_matches(patterns, origin.frame);
            if (any_matches(patterns, frame)) return true;
        }
    return false;
}

static int decision_for(int rule) {
    return rule < 0 ? TAKEN : FIRST_RULE + rule;
}

static int decide(struct selection *selection, uint32_t site) {
    const struct sites *sites = selection->sites;
    if (!is_made_in(sites, site, selection->filter->modules) ||
        !is_made_in(sites, site, selection->filter->files) ||
        (selection->functions && matcher_find(selection->functions, site) < 0))
        return LEFT_OUT;
    return decision_for(matcher_find(selection->rules, site));
}

static int decide_by_entries(struct selection *selection, uint32_t site,
                             enum allocator_family family, enum leak_kind kind) {
    if (!selection->suppressions->has_entries) return TAKEN;
    const struct snapshot *snapshot = selection->sites->snapshot;
    int **known = &selection->by_entry[family][kind];
    if (!*known) *known = g_new0(int, snapshot->sites.count + 1);
    int *decision = *known + site_slot(snapshot, site);
    if (*decision != UNDECIDED) return *decision;
    return *decision = decision_for(valgrind_entries_find(selection->suppressions->entries,
                                                          selection->sites, site, family, kind));
}

/* Returns the block's verdict. Returns NULL if there was no scan, or if `block` is a mapping. */
static const struct snapshot_verdict *verdict_on(const struct snapshot *snapshot,
                                                 const struct snapshot_block *block) {
    return snapshot->verdicts.count && (uintptr_t)block - (uintptr_t)snapshot->blocks.at <
                                           snapshot->blocks.count * sizeof *block
               ? &snapshot->verdicts.at[block - snapshot->blocks.at]
               : NULL;
}

static enum allocator_family family_of(const struct sites *sites,
                                       const struct snapshot_block *block) {
    if (block->kind == SNAPSHOT_NEW) return FAMILY_NEW;
    if (block->kind == SNAPSHOT_NEW_ARRAY) return FAMILY_NEW_ARRAY;
    if (block->resized) return FAMILY_REALLOC;
    return site_record(sites, block->site)->traits & SNAPSHOT_SITE_CALLOC ? FAMILY_CALLOC
                                                                          : FAMILY_MALLOC;
}

static int decide_block_by_entries(struct selection *selection,
                                   const struct snapshot_block *block) {
    const struct snapshot_verdict *verdict = verdict_on(selection->sites->snapshot, block);
    enum leak_kind kind = LEAK_UNSCANNED;
    if (verdict && verdict->reach == SNAPSHOT_HELD) kind = LEAK_HELD;
    if (verdict && verdict->reach == SNAPSHOT_LOST)
        kind = verdict->holder == SNAPSHOT_NONE ? LEAK_DEFINITE : LEAK_INDIRECT;
    return decide_by_entries(selection, block->site, family_of(selection->sites, block), kind);
}

/* Decides whether a LeakSanitizer rule or a Valgrind entry hides a holder. Sumac's own rules and
 * the filters do not apply to holders. */
static int decide_holder(struct selection *selection, const struct snapshot_block *holder) {
    int rule = matcher_find(selection->rules, holder->site);
    if (rule >= 0 && pattern_kind(selection->suppressions->patterns->pdata[rule]) == PATTERN_LEAK)
        return FIRST_RULE + rule;
    return decide_block_by_entries(selection, holder);
}

/* In LeakSanitizer and Valgrind, a rule that hides a lost block also hides the blocks that were
 * lost with it. Each holder is marked on the way up, so the walk ends even if a damaged file has a
 * loop. */
static int decide_by_holders(struct selection *selection, const struct snapshot_block *block) {
    const struct snapshot *snapshot = selection->sites->snapshot;
    const struct snapshot_verdict *verdict = verdict_on(snapshot, block);
    if (!verdict || verdict->reach != SNAPSHOT_LOST) return TAKEN;
    if (!selection->inherited) selection->inherited = g_new0(int, snapshot->blocks.count);
    int *known = selection->inherited, decision = TAKEN;
    size_t steps = 0;
    for (uint32_t at = verdict->holder; at != SNAPSHOT_NONE && decision == TAKEN;
         at = snapshot->verdicts.at[at].holder, steps++) {
        if (known[at] != UNDECIDED) {
            decision = known[at];
            break;
        }
        known[at] = TAKEN;
        decision = decide_holder(selection, &snapshot->blocks.at[at]);
    }
    for (uint32_t at = verdict->holder; steps--; at = snapshot->verdicts.at[at].holder)
        known[at] = decision;
    return decision;
}

/* `block` is NULL for a record of the profile. */
static bool takes(struct selection *selection, uint32_t site, uint32_t tag,
                  const struct snapshot_block *block, struct tally held) {
    if (selection->filter->tags && (tag == SNAPSHOT_NONE || !selection->tags_taken[tag]))
        return false;
    int *known = &selection->decisions[site_slot(selection->sites->snapshot, site)];
    if (*known == UNDECIDED) *known = decide(selection, site);
    int decision = *known;
    if (decision == TAKEN && selection->suppressions->has_foreign) {
        decision = block ? decide_block_by_entries(selection, block)
                         : decide_by_entries(selection, site, FAMILY_ANY, LEAK_UNSCANNED);
        if (decision == TAKEN && block) decision = decide_by_holders(selection, block);
    }
    if (decision >= FIRST_RULE && selection->counts_hidden)
        tally_add(
            &g_array_index(selection->suppressions->hidden, struct tally, decision - FIRST_RULE),
            held);
    return decision == TAKEN;
}

bool selection_takes_site(struct selection *selection, uint32_t site, uint32_t tag,
                          struct tally held) {
    return takes(selection, site, tag, NULL, held);
}

/* Mappings are placed by the ordinals of flags, where the snapshot has them. Allocation numbers
 * will not do, because two flags with no allocation between them have the same number. */
static bool is_between_flags(const struct filter *filter, const struct snapshot_block *block) {
    uint64_t ordinal = block->kind == SNAPSHOT_MAPPED ? block->ordinal : 0;
    return (ordinal && filter->after_flag ? ordinal > filter->after_flag
                                          : block->number > filter->after) &&
           (ordinal && filter->until_flag ? ordinal <= filter->until_flag
                                          : block->number <= filter->until);
}

bool selection_takes(struct selection *selection, const struct snapshot_block *block) {
    const struct filter *filter = selection->filter;
    return block->state == SNAPSHOT_LIVE && is_between_flags(filter, block) &&
           block->size >= filter->min_size && block->size <= filter->max_size &&
           (!filter->heaps ||
            (snapshot_block_has_heap(block) && selection->heaps_taken[block->heap])) &&
           takes(selection, block->site, block->tag, block,
                 tally_of(selection->sites->snapshot, block));
}
