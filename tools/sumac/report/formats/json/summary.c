#include "report/formats/json.h"

#include "reader/flag_range.h"
#include "reader/heaps.h"
#include "reader/wrappers.h"
#include "report/formats/json_writer.h"
#include "report/notes.h"
#include "report/warning.h"

static void add_tally(GString *out, struct tally tally) {
    json_count(out, "bytes", tally.bytes);
    json_count(out, "blocks", tally.blocks);
}

static void add_totals(GString *out, const struct analysis *analysis) {
    guint growing = 0, lost = 0, folded = 0;
    for (guint i = 0; i < analysis->ranked->len; i++) {
        const struct group *group = group_whole(analysis->ranked->pdata[i]);
        folded += group->folded_into != NULL;
        if (group->folded_into || group_is_apart(analysis, group)) continue;
        growing += group->trend == TREND_GROWING && group->key.memory == MEMORY_HEAP;
        lost += group->lost.blocks > 0;
    }
    struct tally growth = analysis_growing_per_cycle(analysis, MEMORY_HEAP);
    json_token(out, "totals", "{");
    json_count(out, "groups", analysis->ranked->len);
    json_count(out, "folded_groups", folded);
    add_tally(out, analysis->total->live);
    json_count(out, "bytes_error", margin_of_error(analysis->total->live.variance));
    json_count(out, "blocks_error", margin_of_error(analysis->total->live.blocks_variance));
    json_signed(out, "bytes_per_cycle", group_growth_per_cycle(analysis, analysis->total));
    json_count(out, "bytes_per_cycle_error",
               margin_of_error(group_variance_per_cycle(analysis, analysis->total)));
    json_count(out, "lost_groups", lost);
    json_count(out, "lost_bytes", analysis_lost(analysis).bytes);
    json_count(out, "lost_bytes_error", margin_of_error(analysis_lost(analysis).variance));
    json_count(out, "lost_blocks", analysis_lost(analysis).blocks);
    json_count(out, "growing_groups", growing);
    json_count(out, "growing_bytes_per_cycle", growth.bytes);
    json_count(out, "growing_bytes_per_cycle_error", margin_of_error(growth.variance));
    json_token(out, "library_own", "{");
    add_tally(out, analysis->apart->live);
    json_count(out, "lost_bytes", analysis->apart->lost.bytes);
    json_count(out, "lost_blocks", analysis->apart->lost.blocks);
    g_string_append_c(out, '}');
    for (enum memory memory = MEMORY_GPU; memory < MEMORY_KINDS; memory++) {
        json_token(out, memory_name(memory), "{");
        add_tally(out, analysis->totals[memory]->live);
        json_count(out, "growing_bytes_per_cycle",
                   analysis_growing_per_cycle(analysis, memory).bytes);
        g_string_append_c(out, '}');
    }
    g_string_append_c(out, '}');
}

static void add_wrappers(GString *out, const struct symbols *symbols) {
    g_autoptr(GPtrArray) wrappers = wrappers_list(symbols);
    g_autoptr(GString) name = g_string_new(NULL);
    json_token(out, "wrappers", "[");
    for (guint i = 0; i < wrappers->len; i++) {
        wrapper_add_name(g_string_truncate(name, 0), wrappers->pdata[i]);
        json_text(out, NULL, name->str);
    }
    g_string_append_c(out, ']');
}

static void add_snapshots(GString *out, const struct analysis *analysis) {
    json_token(out, "snapshots", "[");
    for (guint i = 0; i < analysis->snapshots->len; i++) {
        const struct snapshot *snapshot = ((struct sites *)analysis->snapshots->pdata[i])->snapshot;
        const struct snapshot_process *process = snapshot->process;
        json_token(out, NULL, "{");
        json_text(out, "path", snapshot->path);
        json_count(out, "pid", process->pid);
        json_count(out, "taken_ms", process->taken_ns / 1000000);
        json_count(out, "uptime_ms", (process->taken_ns - process->started_ns) / 1000000);
        json_count(out, "allocations",
                   process->allocations - MIN(process->unused_numbers, process->allocations));
        add_tally(out, analysis->total->history[i]);
        json_count(out, "mapped_bytes", process->mapped_bytes);
        json_count(out, "resident_bytes", process->resident_bytes);
        g_string_append_c(out, '}');
    }
    g_string_append_c(out, ']');
}

static void add_flags(GString *out, const struct snapshot *snapshot) {
    json_token(out, "flags", "[");
    for (size_t i = 0; i < snapshot->flags.count; i++) {
        json_token(out, NULL, "{");
        json_count(out, "flag", flag_ordinal(snapshot, &snapshot->flags.at[i]));
        json_text(out, "label", snapshot_text(snapshot, snapshot->flags.at[i].label));
        json_count(out, "number", snapshot->flags.at[i].number);
        g_string_append_c(out, '}');
    }
    g_string_append_c(out, ']');
}

static void add_limit(GString *out, const char *key, uint64_t bytes) {
    if (bytes)
        json_count(out, key, bytes);
    else
        json_token(out, key, "null");
}

static void add_tags(GString *out, const struct snapshot *snapshot) {
    json_token(out, "tags", "[");
    for (size_t i = 0; i < snapshot->tags.count; i++) {
        const struct snapshot_tag *tag = &snapshot->tags.at[i];
        if (!*snapshot_text(snapshot, tag->name)) continue;
        json_token(out, NULL, "{");
        json_text(out, "name", snapshot_text(snapshot, tag->name));
        json_count(out, "bytes", tag->live_bytes);
        json_count(out, "peak_bytes", tag->peak_bytes);
        add_limit(out, "budget", tag->budget);
        g_string_append_c(out, '}');
    }
    g_string_append_c(out, ']');
}

static void add_heaps(GString *out, const struct snapshot *snapshot) {
    g_autoptr(GArray) sums = heaps_summed(snapshot, G_MAXUINT);
    json_token(out, "heaps", "[");
    for (guint i = 0; i < sums->len; i++) {
        const struct heap_sum *sum = &g_array_index(sums, struct heap_sum, i);
        json_token(out, NULL, "{");
        json_text(out, "name", sum->name);
        json_count(out, "count", sum->count);
        json_count(out, "in_use_bytes", sum->in_use);
        json_count(out, "span_bytes", sum->in_spans);
        json_count(out, "peak_span_bytes", sum->peak_in_spans);
        add_limit(out, "limit", sum->limit);
        g_string_append_c(out, '}');
    }
    g_string_append_c(out, ']');
}

void json_add_flags_tags_and_heaps(GString *out, const struct snapshot *snapshot) {
    add_flags(out, snapshot);
    add_tags(out, snapshot);
    if (snapshot->heaps.count) add_heaps(out, snapshot);
}

static void add_suppressed(GString *out, const struct suppressions *suppressions) {
    json_token(out, "suppressed", "[");
    for (guint i = 0; i < suppressions->patterns->len; i++) {
        json_token(out, NULL, "{");
        json_text(out, "rule", pattern_text(suppressions->patterns->pdata[i]));
        add_tally(out, g_array_index(suppressions->hidden, struct tally, i));
        g_string_append_c(out, '}');
    }
    g_string_append_c(out, ']');
}

static const char *scan_name(uint32_t scan) {
    if (scan == SNAPSHOT_SCAN_NONE) return "none";
    return scan == SNAPSHOT_SCAN_EXACT ? "exact" : "approximate";
}

void json_add_summary(GString *out, const struct analysis *analysis) {
    const struct snapshot *snapshot = analysis->snapshot;
    json_text(out, "program", snapshot_text(snapshot, snapshot->process->program));
    json_text(out, "command_line", snapshot_text(snapshot, snapshot->process->command_line));
    json_text(out, "scope", analysis->scope);
    json_text(out, "scan", scan_name(snapshot->process->scan));
    json_bool(out, "estimated", analysis_is_estimated(analysis));
    g_autoptr(GPtrArray) warnings = analysis_warnings(analysis);
    g_autoptr(GPtrArray) notes = analysis_notes(analysis);
    g_autoptr(GPtrArray) advice = analysis_advice(analysis, G_MAXUINT);
    g_autofree char *crash = notes_text(analysis->sites, "");
    json_text(out, "crash", *crash ? crash : NULL);
    json_texts(out, "warnings", warnings);
    json_texts(out, "notes", notes);
    json_texts(out, "advice", advice);
    add_totals(out, analysis);
    add_wrappers(out, analysis->symbols);
    add_snapshots(out, analysis);
    json_add_flags_tags_and_heaps(out, snapshot);
    add_suppressed(out, analysis->suppressions);
}

void json_add_modules(GString *out, const struct analysis *analysis) {
    static const char *const states[] = {[MODULE_UNOPENED] = "not needed",
                                         [MODULE_HAS_LINES] = "lines",
                                         [MODULE_NO_LINES] = "no lines",
                                         [MODULE_MISSING] = "missing",
                                         [MODULE_CHANGED] = "changed"};
    json_token(out, "modules", "[");
    for (size_t i = 0; i < analysis->snapshot->modules.count; i++) {
        const struct module *module = analysis->sites->modules[i];
        json_token(out, NULL, "{");
        json_text(out, "path", module->path);
        json_text(out, "build_id", module->build_id);
        json_text(out, "symbols", states[module->state]);
        g_string_append_c(out, '}');
    }
    g_string_append_c(out, ']');
}

void json_add_origin(GString *out, struct origin origin) {
    g_autoptr(GString) file = g_string_new(NULL);
    origin_add_file(file, origin);
    json_text(out, "file", file->str);
    json_unsigned(out, "line", origin.line);
    json_text(out, "function", origin.frame ? origin.frame->short_function : NULL);
}
