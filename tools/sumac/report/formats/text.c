/* The text report. By default it fits one screen, with the worst group first. */
#include "report/formats.h"

#include "common/text.h"
#include "report/formats/screen.h"
#include "report/notes.h"
#include "report/warning.h"

#include <inttypes.h>

enum {
    LINKS_SHOWN = 3,
    ADVICE_SHOWN = 2,
    RULES_SHOWN = 3,
    ALIKE_SHOWN = 2,
    PARTS_SHOWN = 3,
    LONGEST_SPARKLINE = 24,
};

#define INDENT "    "

/* A group that is shown. */
struct entry {
    guint rank;  /* the index in `ranked` */
    guint alike; /* how many groups of its kind were folded into it */
    struct tally alike_live;
};

/* Groups are of one kind if they share their line and trend, and all or none have lost blocks. */
struct kind {
    guint shown;
    guint first_entry;
};

static void put_tally(struct screen *screen, struct tally tally) {
    put(screen, PLAIN, "%s", tally_text(tally).text);
}

static void put_amount(struct screen *screen, enum memory memory, struct tally tally) {
    if (memory == MEMORY_HEAP) return put_tally(screen, tally);
    put(screen, PLAIN, "%s %s %" PRIu64 " %s%s", size_text(tally.bytes).text,
        memory == MEMORY_GPU ? "in" : "resident in", tally.blocks,
        memory == MEMORY_GPU ? "GPU object" : "mapping", plural(tally.blocks));
}

static void put_trend(struct screen *screen, const struct analysis *analysis,
                      const struct group *group) {
    struct size_text growth = size_text((uint64_t)group_growth(analysis, group));
    const char *mark = tally_mark(group->live);
    if (group->trend == TREND_GROWING)
        put(screen, RED, "growing %s%s/cycle", mark,
            size_text((uint64_t)group_growth_per_cycle(analysis, group)).text);
    else if (group->trend == TREND_RISING)
        put(screen, YELLOW, "grew %s%s in %" PRIu32 " of %u cycles", mark, growth.text,
            group->rises, analysis_cycles(analysis));
    else if (group->trend == TREND_ONCE)
        put(screen, YELLOW, "grew %s%s once", mark, growth.text);
    else
        put(screen, PLAIN, "%s", trend_name(group->trend));
}

static void put_heading(struct screen *screen, const struct analysis *analysis,
                        const struct group *group) {
    bool has_trend = group->trend != TREND_UNKNOWN;
    if (group->lost.blocks)
        put(screen, RED, "%s %s%s%s", verdict_name(group), tally_mark(group->lost),
            size_text(group->lost.bytes).text, has_trend ? ", " : "");
    if (has_trend)
        put_trend(screen, analysis, group);
    else if (!group->lost.blocks)
        put(screen, PLAIN, "%s %s%s", group->held.blocks ? "held" : "live", tally_mark(group->live),
            size_text(group->live.bytes).text);

    g_autoptr(GString) place = g_string_new(NULL);
    origin_add_brief(place, group->origin);
    put(screen, BOLD, "  %s", place->str);
    if (group_function(group)) put(screen, PLAIN, "  %s", group_function(group));
    end_line(screen);
}

static void put_sparkline(struct screen *screen, const struct analysis *analysis,
                          const struct group *group) {
    guint count = analysis->snapshots->len, shown = MIN(count, LONGEST_SPARKLINE);
    if (shown < 2) return;
    double values[LONGEST_SPARKLINE];
    for (guint i = 0; i < shown; i++) {
        guint snapshot = i * (count - 1) / (shown - 1);
        values[i] = (double)group->history[snapshot].bytes;
    }
    g_autoptr(GString) bars = g_string_new(" ");
    add_sparkline(bars, values, shown);
    put(screen, PLAIN, "%s", bars->str);
}

static void put_amounts(struct screen *screen, const struct analysis *analysis,
                        const struct group *group) {
    screen->wraps = true; /* a truncated id could not be used */
    put(screen, PLAIN, INDENT);
    put_amount(screen, group->key.memory, group->live);
    if (group->key.resized) put(screen, PLAIN, ", resized");
    if (group_stack_is_cut(analysis, group)) put(screen, PLAIN, ", stack cut");
    if (group->stacks > 1) put(screen, PLAIN, ", %" PRIu32 " stacks", group->stacks);
    if (group->key.tag) put(screen, PLAIN, ", tag %s", group->key.tag);
    put_sparkline(screen, analysis, group);
    g_autofree char *id = group_id(group);
    if (id && (group->key.stack || group->key.macro_file)) put(screen, DIM, "  --break %s", id);
    end_line(screen);
}

static void put_contents(struct screen *screen, const struct analysis *analysis,
                         const struct group *group) {
    const char *class_name = group_class(analysis, group);
    const char *what = class_name ?: group->key.gpu_kind ?: group_mapper(group);
    if (!what && !group->previews[0]) return;
    put(screen, DIM, INDENT "%s",
        class_name            ? "class "
        : group->key.gpu_kind ? ""
        : what                ? "mapped by "
                              : "text ");
    if (what) put(screen, PLAIN, "%s", what);
    if (group_class_offset(analysis, group))
        put(screen, DIM, " at offset %" PRIu32, group_class_offset(analysis, group));
    if (what && group->previews[0]) put(screen, PLAIN, ": ");
    for (size_t i = 0; i < GROUP_PREVIEWS && group->previews[i]; i++)
        put(screen, PLAIN, "%s\"%s\"", i ? ", " : "",
            snapshot_text(analysis->snapshot, group->previews[i]->text));
    end_line(screen);
}

static void put_parts(struct screen *screen, const struct analysis *analysis,
                      const struct group *group) {
    if (!group->parts) return;
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < MIN(group->parts->len, PARTS_SHOWN); i++) {
        const struct group *part = group->parts->pdata[i];
        g_string_append_printf(text, "%s%s%s %s%sfrom ", i ? ", " : "", tally_mark(part->live),
                               size_text(part->live.bytes).text, group_class(analysis, part) ?: "",
                               group_class(analysis, part) ? " " : "");
        origin_add_brief(text, part->origin);
    }
    if (group->parts->len > PARTS_SHOWN)
        g_string_append_printf(text, " and %u more", group->parts->len - PARTS_SHOWN);
    screen->wraps = true;
    put(screen, PLAIN, INDENT "%s%s", tally_mark(group->with_parts->live),
        size_text(group->with_parts->live.bytes).text);
    put(screen, DIM, " in all, with ");
    put(screen, PLAIN, "%s", text->str);
    end_line(screen);
}

static void put_holders(struct screen *screen, const struct analysis *analysis,
                        const struct group *group) {
    struct chain chain;
    if (!group_chain(analysis, group, &chain) || (!chain.root && !chain.count)) return;
    g_autoptr(GString) text = g_string_new(NULL);
    chain_add_text(text, &chain, LINKS_SHOWN);
    screen->wraps = true;
    put(screen, DIM, INDENT "%s ", chain.root ? "held by" : "lost with");
    put(screen, PLAIN, "%s", text->str);
    end_line(screen);
}

static void put_callers(struct screen *screen, const struct analysis *analysis,
                        const struct group *group) {
    g_autoptr(GString) text = g_string_new(NULL);
    site_add_callers(text, analysis->sites, group->site, group->origin);
    if (!text->len) return;
    put(screen, DIM, INDENT "called by ");
    put(screen, PLAIN, "%s", text->str);
    end_line(screen);
}

static void put_whole_stack(struct screen *screen, const struct analysis *analysis,
                            const struct group *group) {
    size_t start = screen->text->len;
    site_add_stack(screen->text, analysis->sites, group->site, INDENT "  ");
    for (const char *at = screen->text->str + start; *at; at++) screen->rows += *at == '\n';
}

static void put_group(struct screen *screen, const struct analysis *analysis,
                      const struct entry *entry, bool whole_stack) {
    const struct group *group = analysis->ranked->pdata[entry->rank];
    put(screen, PLAIN, "%2u. ", entry->rank + 1);
    put_heading(screen, analysis, group_whole(group));
    put_amounts(screen, analysis, group);
    put_contents(screen, analysis, group);
    put_parts(screen, analysis, group);
    put_holders(screen, analysis, group);
    if (whole_stack)
        put_whole_stack(screen, analysis, group);
    else
        put_callers(screen, analysis, group);
    if (!entry->alike) return;
    put(screen, DIM, INDENT "and %u more stack%s like it from this line: ", entry->alike,
        plural(entry->alike));
    put_amount(screen, group->key.memory, entry->alike_live);
    end_line(screen);
}

static guint count_unfolded(const struct analysis *analysis) {
    guint count = analysis->ranked->len;
    while (count && ((struct group *)analysis->ranked->pdata[count - 1])->folded_into) count--;
    return count;
}

static void put_other_totals(struct screen *screen, const struct analysis *analysis) {
    for (enum memory memory = MEMORY_GPU; memory < MEMORY_KINDS; memory++) {
        if (!analysis->totals[memory]->live.blocks) continue;
        put(screen, BOLD, "Besides that: ");
        put_amount(screen, memory, analysis->totals[memory]->live);
        if (analysis_cycles(analysis) >= 2)
            put(screen, PLAIN, "; %s/cycle growing",
                size_text(analysis_growing_per_cycle(analysis, memory)).text);
        put(screen, PLAIN, ".");
        end_line(screen);
    }
}

static uint64_t drivers_bytes(const struct analysis *analysis) {
    uint64_t bytes = 0;
    for (guint i = 0; i < analysis->ranked->len; i++) {
        const struct group *group = analysis->ranked->pdata[i];
        if (group->origin.is_driver && group->key.memory == MEMORY_HEAP) bytes += group->live.bytes;
    }
    return bytes;
}

static void put_totals(struct screen *screen, const struct analysis *analysis, guint shown) {
    guint groups = count_unfolded(analysis);
    screen->wraps = true;
    g_autofree char *program = g_path_get_basename(
        snapshot_text(analysis->snapshot, analysis->snapshot->process->program));
    const char *mark = analysis_is_estimated(analysis) ? "~" : "";
    put(screen, BOLD, "%s: ", program);
    put_tally(screen, analysis->total->live);
    put(screen, PLAIN, " %s", analysis->scope);
    if (drivers_bytes(analysis))
        put(screen, PLAIN, ", %s%s of it the graphics driver's", mark,
            size_text(drivers_bytes(analysis)).text);
    if (analysis->snapshot->verdicts.count)
        put(screen, PLAIN, "; %s%s lost", mark, size_text(analysis->total->lost.bytes).text);
    if (analysis_cycles(analysis) >= 2)
        put(screen, PLAIN, "; %s%s/cycle growing", mark,
            size_text(analysis_growing_per_cycle(analysis, MEMORY_HEAP)).text);
    put(screen, PLAIN, ".");
    end_line(screen);
    put_other_totals(screen, analysis);
    if (shown == groups) return;
    put(screen, DIM, "Showing %u of %u groups. Try --top N, --by-line or -o report.html.", shown,
        groups);
    end_line(screen);
}

static void put_tags(struct screen *screen, const struct snapshot *snapshot) {
    for (size_t i = 0; i < snapshot->tags.count; i++) {
        const struct snapshot_tag *tag = &snapshot->tags.at[i];
        if (!*snapshot_text(snapshot, tag->name)) continue;
        put(screen, PLAIN, "%s", screen->column ? ", " : "Tags: ");
        put(screen, tag->budget && tag->live_bytes > tag->budget ? RED : PLAIN, "%s %s",
            snapshot_text(snapshot, tag->name), size_text(tag->live_bytes).text);
        if (tag->budget) put(screen, PLAIN, " of %s", size_text(tag->budget).text);
    }
    if (screen->column) end_line(screen);
}

static void put_suppressed(struct screen *screen, const struct suppressions *suppressions) {
    if (!suppressions->patterns->len) return;
    put(screen, PLAIN, "Suppressions hid ");
    put_tally(screen, suppressions_total(suppressions));
    for (guint i = 0, shown = 0; i < suppressions->patterns->len && shown < RULES_SHOWN; i++) {
        struct tally hidden = g_array_index(suppressions->hidden, struct tally, i);
        if (!hidden.blocks) continue;
        put(screen, DIM, "%s %s %s", shown++ ? "," : ":",
            pattern_text(suppressions->patterns->pdata[i]), size_text(hidden.bytes).text);
    }
    end_line(screen);
}

static void put_footer(struct screen *screen, const struct analysis *analysis,
                       const GArray *entries) {
    guint shown = entries->len,
          reached = shown ? g_array_index(entries, struct entry, shown - 1).rank + 1 : 0;
    if (shown) end_line(screen);
    put_totals(screen, analysis, shown);
    put_tags(screen, analysis->snapshot);
    put_suppressed(screen, analysis->suppressions);
    g_autoptr(GPtrArray) notes = analysis_notes(analysis);
    g_autoptr(GPtrArray) advice = analysis_advice(analysis, reached);
    put_sentences(screen, DIM, notes, G_MAXUINT);
    put_sentences(screen, DIM, advice, ADVICE_SHOWN);
}

static gboolean are_alike(const void *left, const void *right) {
    const struct group *a = left, *b = right;
    return group_line_equal(a, b) && a->trend == b->trend && !a->lost.blocks == !b->lost.blocks;
}

/* Returns up to `most` entries, worst first. One leak can come through hundreds of stacks and would
 * push the next leak off the screen. So with `folds`, only ALIKE_SHOWN groups of a kind get
 * entries, and the rest are counted in the first. More than one is shown because the line may be a
 * wrapper that the whole game calls. */
static GArray *choose_entries(const struct analysis *analysis, guint most, bool folds) {
    GArray *entries = g_array_new(false, false, sizeof(struct entry));
    g_autoptr(GHashTable) kinds = g_hash_table_new_full(group_line_hash, are_alike, NULL, g_free);
    for (guint rank = 0, count = count_unfolded(analysis); rank < count; rank++) {
        struct group *group = analysis->ranked->pdata[rank];
        struct kind *kind = g_hash_table_lookup(kinds, group);
        if (folds && kind && kind->shown == ALIKE_SHOWN) {
            struct entry *entry = &g_array_index(entries, struct entry, kind->first_entry);
            entry->alike++;
            tally_add(&entry->alike_live, group_whole(group)->live);
        } else if (entries->len < most) {
            if (!kind) g_hash_table_insert(kinds, group, kind = g_new0(struct kind, 1));
            if (!kind->shown++) kind->first_entry = entries->len;
            g_array_append_vals(entries, &(struct entry){.rank = rank}, 1);
        }
    }
    return entries;
}

static void put_report(struct screen *screen, const struct analysis *analysis,
                       const GArray *entries, bool stacks) {
    screen_restart(screen);
    g_autoptr(GPtrArray) warnings = analysis_warnings(analysis);
    put_sentences(screen, RED, warnings, G_MAXUINT);
    for (guint i = 0; i < entries->len; i++)
        put_group(screen, analysis, &g_array_index(entries, struct entry, i), stacks);
    put_footer(screen, analysis, entries);
}

void write_text(const struct analysis *analysis, const struct layout *layout, FILE *out) {
    g_autofree char *crash = notes_text(analysis->sites, "");
    if (*crash) fprintf(out, "%s\n", crash);
    struct screen screen = screen_for(out);
    unsigned rows = screen.height;

    /* Start with more groups than can fit, and drop them until the rest do. */
    g_autoptr(GArray) entries =
        choose_entries(analysis, layout_count(layout, analysis->ranked, rows / 2), layout->top < 0);
    put_report(&screen, analysis, entries, layout->stacks);
    while (layout->top < 0 && screen.rows > rows && entries->len > 1)
        put_report(&screen, analysis, g_array_set_size(entries, entries->len - 1), layout->stacks);
    screen_finish(&screen, out);
}
