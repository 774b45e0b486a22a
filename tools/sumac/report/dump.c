#include "report/dump.h"

#include "common/messages.h"
#include "common/progress.h"
#include "common/text.h"
#include "reader/coverage.h"
#include "reader/heaps.h"
#include "reader/ownership.h"
#include "reader/wrappers.h"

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

/* The cells that a site's rows share, escaped. */
struct site_cells {
    const char *place; /* FILE<tab>LINE */
    const char *function;
    const char *made_by; /* not escaped; empty unless a library allocated */
};

static struct site_cells cells_of(const struct sites *sites, uint32_t site, bool are_librarys,
                                  GStringChunk *texts) {
    struct origin origin = site_origin(sites, site);
    g_autoptr(GString) file = g_string_new(NULL);
    g_autoptr(GString) place = g_string_new(NULL);
    g_autoptr(GString) function = g_string_new(NULL);
    if (are_librarys && origin.library) {
        g_string_printf(file, "library:%s", origin.library->name);
        origin.line = 0;
    } else {
        origin_add_file(file, origin);
    }
    escape_for_cell(place, file->str);
    g_string_append_printf(place, "\t%" PRIu32, origin.line);
    if (origin.frame) escape_for_cell(function, origin.frame->short_function ?: "");
    g_autofree char *made_by =
        origin.library ? g_strconcat("made by ", origin.library->name, NULL) : g_strdup("");
    return (struct site_cells){g_string_chunk_insert_const(texts, place->str),
                               g_string_chunk_insert_const(texts, function->str),
                               g_string_chunk_insert_const(texts, made_by)};
}

static int by_block(const void *left, const void *right) {
    const struct snapshot_preview *a = left, *b = right;
    return (a->block > b->block) - (a->block < b->block);
}

/* The block's class, or a GPU object's kind and label, or else the library that made it. */
static void write_what(const struct sites *sites, const struct snapshot_block *block,
                       const char *made_by, FILE *out) {
    const struct snapshot *snapshot = sites->snapshot;
    const char *kind = snapshot_text(snapshot, site_record(sites, block->site)->gpu_kind);
    const struct snapshot_preview key = {.block = (uint32_t)(block - snapshot->blocks.at)};
    const struct snapshot_preview *label =
        *kind && snapshot->previews.count
            ? bsearch(&key, snapshot->previews.at, snapshot->previews.count, sizeof key, by_block)
            : NULL;
    const char *without_class = *kind ? kind : made_by;
    g_autofree char *what =
        g_strconcat(sites_class(sites, block->first_word) ?: without_class, label ? ": " : "",
                    label ? snapshot_text(snapshot, label->text) : "", NULL);
    g_autoptr(GString) cell = g_string_new(NULL);
    escape_for_cell(cell, what);
    fputs(cell->str, out);
}

static void write_heap(const struct snapshot *snapshot, const struct snapshot_block *block,
                       FILE *out) {
    g_autoptr(GString) cell = g_string_new(NULL);
    if (snapshot_block_has_heap(block)) escape_for_cell(cell, heap_name(snapshot, block->heap));
    fprintf(out, "\t%s", cell->str);
}

static void write_rows(const struct sites *sites, const GArray *rows, bool are_librarys,
                       struct dump_columns columns, FILE *out) {
    GStringChunk *texts = g_string_chunk_new(1 << 16);
    g_autofree struct site_cells *known =
        g_new0(struct site_cells, sites->snapshot->sites.count + 1);
    for (guint i = 0; i < rows->len && !ferror(out); i++) {
        if (i % PROGRESS_STEP == 0) progress_show("writing the dump", i, rows->len);
        const struct snapshot_block *block = g_array_index(rows, struct row, i).block;
        struct site_cells *cells = &known[site_slot(sites->snapshot, block->site)];
        if (!cells->place) *cells = cells_of(sites, block->site, are_librarys, texts);
        fprintf(out, "%s\t%" PRIu64 "\t%" PRIu64, cells->place, block->size, block->number);
        if (columns.ids)
            fprintf(out, "\t%016" PRIx64 "#%" PRIu64, site_stack_record(sites, block->site)->id,
                    block->ordinal);
        if (columns.functions) {
            fprintf(out, "\t%s\t", cells->function);
            write_what(sites, block, cells->made_by, out);
        }
        if (sites->snapshot->heaps.count) write_heap(sites->snapshot, block, out);
        putc('\n', out);
    }
    progress_clear();
    g_string_chunk_free(texts);
}

static void mention_libraries(const struct sites *sites, const GArray *rows) {
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GString) names = g_string_new(NULL);
    uint64_t bytes = 0;
    for (guint i = 0; i < rows->len; i++) {
        const struct snapshot_block *block = g_array_index(rows, struct row, i).block;
        bytes += block->size;
        if (!g_hash_table_add(seen, (void *)site_record(sites, block->site))) continue;
        const struct module *library = site_origin(sites, block->site).library;
        if (library && g_hash_table_add(seen, (void *)library))
            g_string_append_printf(names, "%s%s", names->len ? ", " : "", library->name);
    }
    print_message("not counted as leaks: %u lost block%s (%" PRIu64
                  " bytes) that system libraries made for themselves (%s)",
                  rows->len, plural(rows->len), bytes, names->str);
}

struct dump_totals dump_write(const struct sites *sites, const struct filter *filter,
                              struct suppressions *suppressions, struct dump_columns columns,
                              FILE *out) {
    const struct snapshot *snapshot = sites->snapshot;
    g_autoptr(Selection) selection = selection_new(sites, filter, suppressions, true);
    g_autoptr(GArray) rows = g_array_new(false, false, sizeof(struct row));
    g_autoptr(GArray) librarys_rows = g_array_new(false, false, sizeof(struct row));
    struct dump_totals listed = {0};
    for (size_t i = 0; i < snapshot->blocks.count; i++) {
        const struct snapshot_block *block = &snapshot->blocks.at[i];
        if (snapshot_dump_spares(snapshot->process,
                                 snapshot->verdicts.count ? &snapshot->verdicts.at[i] : NULL) ||
            !selection_takes(selection, block))
            continue;
        struct row row = {block->number, block};
        if (snapshot->process->traits & SNAPSHOT_LEAKS_ARE_LOST && snapshot->verdicts.count &&
            block_is_librarys_own(sites, block)) {
            g_array_append_val(librarys_rows, row);
            continue;
        }
        tally_add(site_memory(snapshot, block->site) == MEMORY_GPU ? &listed.on_gpu
                                                                   : &listed.in_ram,
                  (struct tally){.blocks = 1, .bytes = block->size});
        if (out) g_array_append_val(rows, row);
    }
    g_array_sort(rows, by_number);
    g_array_sort(librarys_rows, by_number);
    if (out) write_rows(sites, rows, false, columns, out);
    if (out) write_rows(sites, librarys_rows, true, columns, out);
    if (librarys_rows->len) mention_libraries(sites, librarys_rows);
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
    wrappers_print_note(sites->symbols);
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
                    struct dump_totals *listed, GError **error) {
    g_autoptr(Suppressions) suppressions = suppressions_new();
    g_autoptr(Symbols) symbols = symbols_from_arguments(&options->search, options->skip, error);
    if (!symbols || !suppressions_read_all(suppressions, options->suppressions, snapshot, error))
        return false;

    g_autoptr(Sites) sites = sites_new(snapshot, symbols);
    struct filter unflagged = filter_after(snapshot->process->flag);
    if (options->auto_skip) wrappers_find(sites);
    *listed = dump_write(sites, &unflagged, suppressions, options->columns, out);
    bool has_rows = listed->in_ram.blocks || listed->on_gpu.blocks;
    if (out) coverage_print(snapshot, snapshot->process->flag, false);
    if (snapshot->process->traits & SNAPSHOT_LEAKS_ARE_LOST && has_rows &&
        snapshot->process->scan != SNAPSHOT_SCAN_EXACT)
        print_message("some of these blocks may be held, and not lost: %s",
                      snapshot_text(snapshot, snapshot->process->scan_note));
    dump_explain(sites, suppressions);
    /* If the dump is empty, unused patterns do not matter. */
    if (out && has_rows) name_unused_patterns(symbols, suppressions);
    return true;
}
