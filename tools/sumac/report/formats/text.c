/* The text report. By default it fits one screen, with the worst group first. */
#include "report/formats.h"

#include "common/text.h"
#include "reader/heaps.h"
#include "report/formats/screen.h"
#include "report/notes.h"
#include "report/warning.h"

#include <inttypes.h>

enum {
    LINKS_SHOWN = 3,
    ADVICE_SHOWN = 2,
    HEAPS_SHOWN = 6,
    RULES_SHOWN = 3,
    PARTS_SHOWN = 3,
    LONGEST_SPARKLINE = 24,
};

#define INDENT "    "

static void put_tally(struct screen *screen, struct tally tally) {
    put(screen, PLAIN, "%s", tally_text(tally).text);
}

/* "1.5 MB", or for an estimate "~1.5 MB ±0.2 MB". */
static struct tally_text bytes_text(struct tally tally) {
    struct tally_text result;
    g_snprintf(result.text, sizeof result.text, "%s%s%s%s", tally_mark(tally),
               size_text(tally.bytes).text, tally.variance > 0 ? " ±" : "",
               tally.variance > 0 ? size_text(margin_of_error(tally.variance)).text : "");
    return result;
}

static void put_amount(struct screen *screen, enum memory memory, struct tally tally) {
    if (memory == MEMORY_HEAP) return put_tally(screen, tally);
    put(screen, PLAIN, "%s %s %" PRIu64 " %s%s", size_text(tally.bytes).text,
        memory == MEMORY_GPU ? "in" : "resident in", tally.blocks,
        memory == MEMORY_GPU ? "GPU object" : "mapping", plural(tally.blocks));
}

static void put_trend(struct screen *screen, const struct analysis *analysis,
                      const struct group *group) {
    struct tally growth = {0, (uint64_t)group_growth(analysis, group),
                           group_growth_variance(analysis, group), 0};
    struct tally per_cycle = {0, (uint64_t)group_growth_per_cycle(analysis, group),
                              group_variance_per_cycle(analysis, group), 0};
    if (group->trend == TREND_GROWING)
        put(screen, RED, "growing %s/cycle", bytes_text(per_cycle).text);
    else if (group->trend == TREND_RISING)
        put(screen, YELLOW, "grew %s in %" PRIu32 " of %u cycles", bytes_text(growth).text,
            group->rises, analysis_cycles(analysis));
    else if (group->trend == TREND_ONCE)
        put(screen, YELLOW, "grew %s once", bytes_text(growth).text);
    else
        put(screen, PLAIN, "%s", trend_name(group));
}

static void put_heading(struct screen *screen, const struct analysis *analysis,
                        const struct group *group) {
    bool has_trend = group->trend != TREND_UNKNOWN;
    if (group->lost.blocks)
        put(screen, group_is_apart(analysis, group) ? PLAIN : RED, "%s %s%s", verdict_name(group),
            bytes_text(group->lost).text, has_trend ? ", " : "");
    if (has_trend)
        put_trend(screen, analysis, group);
    else if (!group->lost.blocks)
        put(screen, PLAIN, "%s %s", group->held.blocks ? "held" : "live",
            bytes_text(group->live).text);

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
    g_autofree char *heaps = group_has_created_heap(group) ? group_heap_names(group) : NULL;
    if (heaps) put(screen, PLAIN, ", heap%s %s", plural(group->heaps->len), heaps);
    put_sparkline(screen, analysis, group);
    g_autofree char *id = group_id(group);
    if (id && (group->key.stack || group->key.macro_file)) put(screen, DIM, "  --break %s", id);
    end_line(screen);
}

static void put_contents(struct screen *screen, const struct analysis *analysis,
                         const struct group *group) {
    const char *class_name = group->class_name;
    const char *what = class_name ?: group->key.gpu_kind;
    if (!what && !group->previews[0]) return;
    put(screen, DIM, INDENT "%s", class_name ? "class " : what ? "" : "text ");
    if (what) put(screen, PLAIN, "%s", what);
    if (group_class_offset(analysis, group))
        put(screen, DIM, " at offset %" PRIu32, group_class_offset(analysis, group));
    if (what && group->previews[0]) put(screen, PLAIN, ": ");
    for (size_t i = 0; i < GROUP_PREVIEWS && group->previews[i]; i++)
        put(screen, PLAIN, "%s\"%s\"", i ? ", " : "",
            snapshot_text(analysis->snapshot, group->previews[i]->text));
    end_line(screen);
}

static void put_maker(struct screen *screen, const struct group *group) {
    if (!group_maker(group)) return;
    put(screen, DIM, INDENT "%s by ", group->key.memory == MEMORY_MAPPED ? "mapped" : "made");
    put(screen, PLAIN, "%s", group_maker(group));
    end_line(screen);
}

static void put_parts(struct screen *screen, const struct group *group) {
    if (!group->parts) return;
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < MIN(group->parts->len, PARTS_SHOWN); i++) {
        const struct group *part = group->parts->pdata[i];
        g_string_append_printf(text, "%s%s %s%sfrom ", i ? ", " : "", bytes_text(part->live).text,
                               part->class_name ?: "", part->class_name ? " " : "");
        origin_add_brief(text, part->origin);
    }
    if (group->parts->len > PARTS_SHOWN)
        g_string_append_printf(text, " and %u more", group->parts->len - PARTS_SHOWN);
    screen->wraps = true;
    put(screen, PLAIN, INDENT "%s", bytes_text(group->with_parts->live).text);
    put(screen, DIM, " in all, with ");
    put(screen, PLAIN, "%s", text->str);
    end_line(screen);
}

static void put_other_holders(struct screen *screen, const struct analysis *analysis,
                              const struct group *group) {
    guint count = group_other_count(group);
    for (guint i = 0; i < MIN(count, OTHERS_LISTED); i++) {
        struct chain chain;
        uint32_t pointers = group_other_chain(analysis, group, i, &chain);
        g_autoptr(GString) text = g_string_new(NULL);
        chain_add_text(text, &chain, LINKS_SHOWN);
        screen->wraps = true;
        put(screen, DIM, INDENT "also by ");
        put(screen, PLAIN, "%s", text->str);
        put(screen, DIM, " (%" PRIu32 " pointer%s)", pointers, plural(pointers));
        end_line(screen);
    }
    if (count <= OTHERS_LISTED) return;
    put(screen, DIM, INDENT "and by %u more", count - OTHERS_LISTED);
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
    guint others = group_other_count(group);
    if (others && !analysis->lists_holders)
        put(screen, DIM, " (and %u other kind%s: --holders)", others, plural(others));
    end_line(screen);
    if (analysis->lists_holders) put_other_holders(screen, analysis, group);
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

static void put_script_caller(struct screen *screen, const struct group *group) {
    const struct frame *frame = group->script_caller;
    if (!frame) return;
    g_autoptr(GString) text = g_string_new(NULL);
    frame_add_name(text, frame);
    put(screen, DIM, INDENT "for %s ", frame->file ? "the script at" : "generated code in");
    put(screen, BOLD, "%s", text->str);
    end_line(screen);
}

static void put_whole_stack(struct screen *screen, const struct analysis *analysis,
                            const struct group *group) {
    size_t start = screen->text->len;
    site_add_stack(screen->text, analysis->sites, group->site, INDENT "  ");
    for (const char *at = screen->text->str + start; *at; at++) screen->rows += *at == '\n';
}

static void put_group(struct screen *screen, const struct analysis *analysis,
                      const struct group *group, bool whole_stack) {
    put(screen, PLAIN, "%2u. ", group->rank + 1);
    put_heading(screen, analysis, group_whole(group));
    put_amounts(screen, analysis, group);
    put_contents(screen, analysis, group);
    put_maker(screen, group);
    put_script_caller(screen, group);
    put_parts(screen, group);
    put_holders(screen, analysis, group);
    if (whole_stack)
        put_whole_stack(screen, analysis, group);
    else
        put_callers(screen, analysis, group);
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
                bytes_text(analysis_growing_per_cycle(analysis, memory)).text);
        put(screen, PLAIN, ".");
        end_line(screen);
    }
}

static void put_apart(struct screen *screen, const struct analysis *analysis) {
    if (!analysis->apart->live.blocks) return;
    put(screen, PLAIN, "System libraries made ");
    put_tally(screen, analysis->apart->live);
    put(screen, PLAIN, " of that for themselves");
    if (analysis->apart->lost.blocks)
        put(screen, PLAIN, "; %s of theirs looks lost, and is not counted",
            bytes_text(analysis->apart->lost).text);
    put(screen, PLAIN, ".");
    end_line(screen);
}

static struct tally drivers_share(const struct analysis *analysis) {
    struct tally share = {0};
    for (guint i = 0; i < analysis->ranked->len; i++) {
        const struct group *group = analysis->ranked->pdata[i];
        if (group->origin.is_driver && group->key.memory == MEMORY_HEAP)
            tally_add(&share, group->live);
    }
    return share;
}

static void put_totals(struct screen *screen, const struct analysis *analysis, guint shown) {
    guint groups = count_unfolded(analysis);
    screen->wraps = true;
    g_autofree char *program = g_path_get_basename(
        snapshot_text(analysis->snapshot, analysis->snapshot->process->program));
    put(screen, BOLD, "%s: ", program);
    put_tally(screen, analysis->total->live);
    put(screen, PLAIN, " %s", analysis->scope);
    if (drivers_share(analysis).bytes)
        put(screen, PLAIN, ", %s of it the graphics driver's",
            bytes_text(drivers_share(analysis)).text);
    if (analysis->snapshot->verdicts.count)
        put(screen, PLAIN, "; %s lost", bytes_text(analysis_lost(analysis)).text);
    if (analysis_cycles(analysis) >= 2)
        put(screen, PLAIN, "; %s/cycle growing",
            bytes_text(analysis_growing_per_cycle(analysis, MEMORY_HEAP)).text);
    put(screen, PLAIN, ".");
    end_line(screen);
    put_apart(screen, analysis);
    put_other_totals(screen, analysis);
    if (shown == groups) return;
    put(screen, DIM, "Showing %u of %u groups. Try --top N, --by-stack or -o report.html.", shown,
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

static void put_heaps(struct screen *screen, const struct snapshot *snapshot) {
    g_autoptr(GArray) sums = heaps_summed(snapshot, HEAPS_SHOWN);
    for (guint i = 0; i < sums->len; i++) {
        const struct heap_sum *sum = &g_array_index(sums, struct heap_sum, i);
        g_autofree char *label = heap_sum_label(sum);
        put(screen, PLAIN, "%s%s %s", i ? ", " : "Heaps, in spans: ", label,
            size_text(sum->in_spans).text);
        if (sum->limit && sum->count == 1) put(screen, PLAIN, " of %s", size_text(sum->limit).text);
    }
    if (sums->len) end_line(screen);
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

static void put_footer(struct screen *screen, const struct analysis *analysis, guint shown) {
    if (shown) end_line(screen);
    put_totals(screen, analysis, shown);
    put_heaps(screen, analysis->snapshot);
    put_tags(screen, analysis->snapshot);
    put_suppressed(screen, analysis->suppressions);
    g_autoptr(GPtrArray) notes = analysis_notes(analysis);
    g_autoptr(GPtrArray) advice = analysis_advice(analysis, shown);
    put_sentences(screen, DIM, notes, G_MAXUINT);
    put_sentences(screen, DIM, advice, ADVICE_SHOWN);
}

static void put_report(struct screen *screen, const struct analysis *analysis, guint shown,
                       bool stacks) {
    screen_restart(screen);
    g_autoptr(GPtrArray) warnings = analysis_warnings(analysis);
    put_sentences(screen, RED, warnings, G_MAXUINT);
    for (guint i = 0; i < shown; i++) {
        if (group_is_apart(analysis, analysis->ranked->pdata[i]) &&
            !(i && group_is_apart(analysis, analysis->ranked->pdata[i - 1]))) {
            put(screen, BOLD, "What system libraries made for themselves:");
            end_line(screen);
        }
        put_group(screen, analysis, analysis->ranked->pdata[i], stacks);
    }
    put_footer(screen, analysis, shown);
}

void write_text(const struct analysis *analysis, const struct layout *layout, FILE *out) {
    g_autofree char *crash = notes_text(analysis->sites, "");
    if (*crash) fprintf(out, "%s\n", crash);
    struct screen screen = screen_for(out);
    unsigned rows = screen.height;

    /* Start with more groups than can fit, and drop them until the rest do. */
    guint shown = MIN(layout_count(layout, analysis->ranked, rows / 2), count_unfolded(analysis));
    put_report(&screen, analysis, shown, layout->stacks);
    while (layout->top < 0 && screen.rows > rows && shown > 1)
        put_report(&screen, analysis, --shown, layout->stacks);
    screen_finish(&screen, out);
}
