#include "report/formats/json.h"

static json_t *text_of(const struct snapshot *snapshot, uint32_t text) {
    return json_text(snapshot_text(snapshot, text));
}

static json_t *sentences_value(GPtrArray *sentences) {
    json_t *array = json_array();
    for (guint i = 0; i < sentences->len; i++)
        json_array_append_new(array, json_text(sentences->pdata[i]));
    g_ptr_array_unref(sentences);
    return array;
}

static json_t *snapshots_value(const struct analysis *analysis) {
    json_t *array = json_array();
    for (guint i = 0; i < analysis->snapshots->len; i++) {
        const struct snapshot *snapshot = ((struct sites *)analysis->snapshots->pdata[i])->snapshot;
        const struct snapshot_process *process = snapshot->process;
        json_array_append_new(
            array, json_pack("{so so so so so so so so so}", "path", json_text(snapshot->path),
                             "pid", json_integer(process->pid), "taken_ms",
                             json_count(process->taken_ns / 1000000), "uptime_ms",
                             json_count((process->taken_ns - process->started_ns) / 1000000),
                             "allocations", json_count(process->allocations), "bytes",
                             json_count(analysis->total->history[i].bytes), "blocks",
                             json_count(analysis->total->history[i].blocks), "mapped_bytes",
                             json_count(process->mapped_bytes), "resident_bytes",
                             json_count(process->resident_bytes)));
    }
    return array;
}

static json_t *totals_value(const struct analysis *analysis) {
    guint growing = 0, lost = 0;
    for (guint i = 0; i < analysis->ranked->len; i++) {
        const struct group *group = analysis->ranked->pdata[i];
        growing += group->trend == TREND_GROWING;
        lost += group->lost.blocks > 0;
    }
    const struct group *total = analysis->total;
    return json_pack("{so so so so so so so so}", "groups", json_integer(analysis->ranked->len),
                     "bytes", json_count(total->live.bytes), "blocks",
                     json_count(total->live.blocks), "lost_groups", json_integer(lost),
                     "lost_bytes", json_count(total->lost.bytes), "lost_blocks",
                     json_count(total->lost.blocks), "growing_groups", json_integer(growing),
                     "growing_bytes_per_cycle", json_count(analysis_growing_per_cycle(analysis)));
}

static json_t *flags_value(const struct snapshot *snapshot) {
    json_t *array = json_array();
    for (size_t i = 0; i < snapshot->flags.count; i++)
        json_array_append_new(array, json_pack("{so so}", "label",
                                               text_of(snapshot, snapshot->flags.at[i].label),
                                               "number", json_count(snapshot->flags.at[i].number)));
    return array;
}

static json_t *tags_value(const struct snapshot *snapshot) {
    json_t *array = json_array();
    for (size_t i = 0; i < snapshot->tags.count; i++) {
        const struct snapshot_tag *tag = &snapshot->tags.at[i];
        if (!*snapshot_text(snapshot, tag->name)) continue;
        json_array_append_new(
            array, json_pack("{so so so so}", "name", text_of(snapshot, tag->name), "bytes",
                             json_count(tag->live_bytes), "peak_bytes", json_count(tag->peak_bytes),
                             "budget", tag->budget ? json_count(tag->budget) : json_null()));
    }
    return array;
}

static json_t *suppressed_value(const struct suppressions *suppressions) {
    json_t *array = json_array();
    for (guint i = 0; i < suppressions->patterns->len; i++) {
        struct tally hidden = g_array_index(suppressions->hidden, struct tally, i);
        json_array_append_new(
            array, json_pack("{so so so}", "rule",
                             json_text(pattern_text(suppressions->patterns->pdata[i])), "bytes",
                             json_count(hidden.bytes), "blocks", json_count(hidden.blocks)));
    }
    return array;
}

static const char *scan_name(uint32_t scan) {
    if (scan == SNAPSHOT_SCAN_NONE) return "none";
    return scan == SNAPSHOT_SCAN_EXACT ? "exact" : "approximate";
}

json_t *json_summary(const struct analysis *analysis) {
    const struct snapshot *snapshot = analysis->snapshot;
    const struct {
        const char *key;
        json_t *value;
    } members[] = {
        {"program", text_of(snapshot, snapshot->process->program)},
        {"command_line", text_of(snapshot, snapshot->process->command_line)},
        {"scope", json_text(analysis->scope)},
        {"scan", json_string(scan_name(snapshot->process->scan))},
        {"notes", sentences_value(analysis_notes(analysis))},
        {"advice", sentences_value(analysis_advice(analysis, G_MAXUINT))},
        {"totals", totals_value(analysis)},
        {"snapshots", snapshots_value(analysis)},
        {"flags", flags_value(snapshot)},
        {"tags", tags_value(snapshot)},
        {"suppressed", suppressed_value(analysis->suppressions)},
    };
    json_t *object = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(members); i++)
        json_object_set_new(object, members[i].key, members[i].value);
    return object;
}

json_t *json_modules(const struct analysis *analysis) {
    static const char *const states[] = {[MODULE_UNOPENED] = "not needed",
                                         [MODULE_HAS_LINES] = "lines",
                                         [MODULE_NO_LINES] = "no lines",
                                         [MODULE_MISSING] = "missing",
                                         [MODULE_CHANGED] = "changed"};
    json_t *array = json_array();
    for (size_t i = 0; i < analysis->snapshot->modules.count; i++) {
        const struct module_info *info = module_info(analysis->sites->modules[i]);
        json_array_append_new(array,
                              json_pack("{so ss ss}", "path", json_text(info->path), "build_id",
                                        info->build_id, "symbols", states[info->state]));
    }
    return array;
}
