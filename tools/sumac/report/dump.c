#include "report/dump.h"

#include "common/messages.h"
#include "common/progress.h"
#include "common/text.h"
#include "reader/coverage.h"

#include <inttypes.h>
#include <stdlib.h>

struct row {
    uint64_t number;
    const struct snapshot_block *block;
};

static int by_number(const void *left, const void *right) {
    const struct row *a = left, *b = right;
    return (a->number > b->number) - (a->number < b->number);
}

/* Returns "FILE<tab>LINE", stored in `texts`. */
static const char *first_columns(const struct sites *sites, uint32_t site, GStringChunk *texts) {
    struct origin origin = site_origin(sites, site);
    g_autoptr(GString) file = g_string_new(NULL);
    g_autoptr(GString) columns = g_string_new(NULL);
    origin_add_file(file, origin);
    escape_for_cell(columns, file->str);
    g_string_append_printf(columns, "\t%" PRIu32, origin.line);
    return g_string_chunk_insert_const(texts, columns->str);
}

static void write_rows(const struct sites *sites, const GArray *rows, bool ids, FILE *out) {
    GStringChunk *texts = g_string_chunk_new(1 << 16);
    g_autofree const char **columns = g_new0(const char *, sites->snapshot->sites.count + 1);
    for (guint i = 0; i < rows->len && !ferror(out); i++) {
        if (i % PROGRESS_STEP == 0) progress_show("writing the dump", i, rows->len);
        const struct snapshot_block *block = g_array_index(rows, struct row, i).block;
        const char **start = &columns[site_slot(sites->snapshot, block->site)];
        if (!*start) *start = first_columns(sites, block->site, texts);
        fprintf(out, "%s\t%" PRIu64 "\t%" PRIu64, *start, block->size, block->number);
        if (ids)
            fprintf(out, "\t%016" PRIx64 "#%" PRIu64, site_stack_record(sites, block->site)->id,
                    block->ordinal);
        putc('\n', out);
    }
    progress_clear();
    g_string_chunk_free(texts);
}

struct tally dump_write(const struct sites *sites, const struct filter *filter,
                        struct suppressions *suppressions, bool ids, FILE *out) {
    g_autoptr(Selection) selection = selection_new(sites, filter, suppressions, true);
    g_autoptr(GArray) rows = g_array_new(false, false, sizeof(struct row));
    struct tally listed = {0};
    for (size_t i = 0; i < sites->snapshot->blocks.count; i++) {
        const struct snapshot_block *block = &sites->snapshot->blocks.at[i];
        const struct snapshot *snapshot = sites->snapshot;
        if (snapshot_dump_spares(snapshot->process,
                                 snapshot->verdicts.count ? &snapshot->verdicts.at[i] : NULL) ||
            !selection_takes(selection, block))
            continue;
        tally_add(&listed, (struct tally){.blocks = 1, .bytes = block->size});
        struct row row = {block->number, block};
        if (out) g_array_append_val(rows, row);
    }
    g_array_sort(rows, by_number);
    if (out) write_rows(sites, rows, ids, out);
    return listed;
}

static void name_unused(const char *what, const char *outcome, GPtrArray *texts) {
    if (!texts->len) return;
    guint count = texts->len;
    g_ptr_array_add(texts, NULL);
    g_autofree char *list = g_strjoinv("\", \"", (char **)texts->pdata);
    print_message("the %s%s \"%s\" %s", what, plural(count), list, outcome);
}

void name_unused_patterns(const struct symbols *symbols, const struct suppressions *suppressions) {
    g_autoptr(GPtrArray) rules = g_ptr_array_new();
    g_autoptr(GPtrArray) skips = g_ptr_array_new();
    for (guint i = 0; i < suppressions->patterns->len; i++)
        if (!g_array_index(suppressions->hidden, struct tally, i).blocks)
            g_ptr_array_add(rules, (void *)pattern_text(suppressions->patterns->pdata[i]));
    for (guint i = 0; i < symbols->skip->len; i++)
        if (!g_hash_table_contains(symbols->skip_used, symbols->skip->pdata[i]))
            g_ptr_array_add(skips, (void *)pattern_text(symbols->skip->pdata[i]));
    name_unused("suppression", "hid nothing", rules);
    name_unused("skip pattern", "changed no site", skips);
}

void dump_explain(const struct sites *sites, const struct suppressions *suppressions) {
    if (suppressions->patterns->len) {
        struct tally total = suppressions_total(suppressions);
        print_message("suppressions hid %" PRIu64 " block%s (%" PRIu64 " bytes)", total.blocks,
                      plural(total.blocks), total.bytes);
    }
    g_autoptr(GHashTable) mentioned = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < sites->snapshot->modules.count; i++) {
        struct module *module = sites->modules[i];
        g_autoptr(GString) advice = g_string_new(NULL);
        if (module->state != MODULE_NO_LINES && module_add_advice(advice, module) &&
            g_hash_table_add(mentioned, module))
            print_message("%s", advice->str);
    }
}

bool dump_unflagged(const struct snapshot *snapshot, const struct dump_options *options, FILE *out,
                    struct tally *listed, GError **error) {
    g_autoptr(Suppressions) suppressions = suppressions_new();
    g_autoptr(Symbols) symbols = symbols_from_arguments(&options->search, options->skip, error);
    if (!symbols || !suppressions_read_all(suppressions, options->suppressions, snapshot, error))
        return false;

    g_autoptr(Sites) sites = sites_new(snapshot, symbols);
    struct filter unflagged = filter_after(snapshot->process->flag);
    *listed = dump_write(sites, &unflagged, suppressions, options->ids, out);
    if (out) coverage_print(snapshot, snapshot->process->flag, false);
    if (snapshot->process->traits & SNAPSHOT_LEAKS_ARE_LOST && listed->blocks &&
        snapshot->process->scan != SNAPSHOT_SCAN_EXACT)
        print_message("some of these blocks may be held, and not lost: %s",
                      snapshot_text(snapshot, snapshot->process->scan_note));
    dump_explain(sites, suppressions);
    /* With nothing left, no pattern is in doubt. */
    if (out && listed->blocks) name_unused_patterns(symbols, suppressions);
    return true;
}
