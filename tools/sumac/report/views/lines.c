#include "report/views/lines.h"

#include "common/progress.h"
#include "report/views/window.h"

/* File names can be compared by pointer. Those from debug information are interned, and line_for
 * interns a macro's. */
static const void *place_of(struct origin origin) {
    return origin.file ? (const void *)origin.file : origin.frame;
}

static const char *function_of(struct origin origin) {
    return origin.frame ? origin.frame->short_function : NULL;
}

static guint line_hash(const void *pointer) {
    const struct line *line = pointer;
    return g_direct_hash(place_of(line->source.origin)) + line->source.origin.line;
}

static gboolean line_equal(const void *left, const void *right) {
    struct origin a = ((const struct line *)left)->source.origin;
    struct origin b = ((const struct line *)right)->source.origin;
    return place_of(a) == place_of(b) && a.line == b.line && function_of(a) == function_of(b) &&
           a.gpu_kind == b.gpu_kind;
}

static struct line *line_for(struct lines *lines, GHashTable *known, const struct sites *sites,
                             uint32_t site) {
    struct line **slot = &lines->by_site[site_slot(sites->snapshot, site)];
    if (*slot) return *slot;
    struct line wanted = {.source = {sites, site, 0, site_origin(sites, site)}};
    if (site_record(sites, site)->file)
        wanted.source.origin.file = g_intern_string(wanted.source.origin.file);
    if (!(*slot = g_hash_table_lookup(known, &wanted))) {
        *slot = g_memdup2(&wanted, sizeof wanted);
        g_hash_table_add(known, *slot);
        g_ptr_array_add(lines->list, *slot);
    }
    (*slot)->source.stacks++;
    return *slot;
}

static void add_account(struct line *line, const struct snapshot_account *more) {
    struct snapshot_account *sum = &line->sum;
    sum->live_bytes += more->live_bytes;
    sum->live_blocks += more->live_blocks;
    sum->peak_bytes += more->peak_bytes;
    sum->peak_blocks += more->peak_blocks;
    sum->largest_growth = MAX(sum->largest_growth, more->largest_growth);
    snapshot_churn_add(&sum->total, &more->total);
    snapshot_churn_add(&sum->recent, &more->recent);
    snapshot_churn_add(&sum->earlier, &more->earlier);
    sum->curve_error += more->curve_error;
    sum->heaviest_sample = MAX(sum->heaviest_sample, more->heaviest_sample);
    for (enum snapshot_window_kind kind = 0; kind < SNAPSHOT_WINDOWS; kind++) {
        uint64_t periods = churn_in(more, kind)->periods;
        uint64_t sure = periods - MIN(periods, more->doubtful_periods);
        line->most_periods[kind] = MAX(line->most_periods[kind], periods);
        line->sure_periods[kind] = MAX(line->sure_periods[kind], sure);
    }
}

static void add_to_line(struct lines *lines, GHashTable *known, const struct sites *sites,
                        const struct snapshot_account *account, weigher *weigh) {
    if (!selection_takes_site(lines->selection, account->site, account->tag, (struct tally){0}))
        return;
    struct line *line = line_for(lines, known, sites, account->site);
    add_account(line, account);
    if ((double)weigh(account) <= line->weight) return;
    line->weight = (double)weigh(account);
    line->source.site = account->site;
}

static void add_accounts(struct lines *lines, const struct sites *sites,
                         const struct snapshot_account *accounts, size_t count, enum memory memory,
                         weigher *weigh) {
    g_autoptr(GHashTable) known = g_hash_table_new(line_hash, line_equal);
    for (size_t i = 0; i < count; i++) {
        progress_show("reading debug information", i, count);
        if (site_memory(sites->snapshot, accounts[i].site) == memory)
            add_to_line(lines, known, sites, &accounts[i], weigh);
    }
    progress_clear();
}

/* Mappings have no accounts, so each is added as an account with only live bytes. */
static void add_mappings(struct lines *lines, const struct sites *sites, weigher *weigh) {
    g_autoptr(GHashTable) known = g_hash_table_new(line_hash, line_equal);
    EACH(mapping, sites->snapshot->mappings) {
        add_to_line(lines, known, sites,
                    &(struct snapshot_account){mapping->site, mapping->tag,
                                               .live_bytes = mapping->size, .live_blocks = 1},
                    weigh);
    }
}

static struct lines *no_lines(const struct analysis *analysis, const struct sites *sites) {
    struct lines *lines = g_new(struct lines, 1);
    *lines = (struct lines){g_ptr_array_new_with_free_func(g_free),
                            selection_new(sites, &analysis->filter, analysis->suppressions, false),
                            g_new0(struct line *, sites->snapshot->sites.count + 1)};
    return lines;
}

struct lines *lines_new(const struct analysis *analysis, const struct sites *sites,
                        enum memory memory, weigher *weigh) {
    const struct snapshot *snapshot = sites->snapshot;
    struct lines *lines = no_lines(analysis, sites);
    if (memory == MEMORY_MAPPED)
        add_mappings(lines, sites, weigh);
    else
        add_accounts(lines, sites, snapshot->accounts.at, snapshot->accounts.count, memory, weigh);
    return lines;
}

struct lines *lines_of_accounts(const struct analysis *analysis, const GArray *accounts,
                                enum memory memory, weigher *weigh) {
    struct lines *lines = no_lines(analysis, analysis->sites);
    add_accounts(lines, analysis->sites, (const void *)accounts->data, accounts->len, memory,
                 weigh);
    return lines;
}

void lines_free(struct lines *lines) {
    g_ptr_array_unref(lines->list);
    selection_free(lines->selection);
    g_free(lines->by_site);
    g_free(lines);
}

const struct line *lines_match(const struct lines *lines, const struct line *other) {
    guint index;
    return g_ptr_array_find_with_equal_func(lines->list, other, line_equal, &index)
               ? lines->list->pdata[index]
               : NULL;
}

struct line *lines_find(const struct lines *lines, const struct snapshot *snapshot, uint32_t site,
                        uint32_t tag) {
    return selection_takes_site(lines->selection, site, tag, (struct tally){0})
               ? lines->by_site[site_slot(snapshot, site)]
               : NULL;
}

uint64_t weigh_by_peak(const struct snapshot_account *account) {
    return MAX(account->peak_bytes, account->live_bytes);
}

uint64_t weigh_by_calls(const struct snapshot_account *account) {
    return account->total.calls;
}
