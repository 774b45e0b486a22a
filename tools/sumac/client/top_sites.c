#include "client/top_sites.h"

#include "client/request.h"
#include "common/text.h"
#include "reader/selection.h"

#include <inttypes.h>
#include <string.h>

static void free_top_site(void *site) {
    g_free(((struct top_site *)site)->name);
    g_free(site);
}

static int largest_first(const void *left, const void *right) {
    const struct top_site *a = *(struct top_site *const *)left,
                          *b = *(struct top_site *const *)right;
    if (a->tally.bytes != b->tally.bytes) return a->tally.bytes > b->tally.bytes ? -1 : 1;
    return strcmp(a->name, b->name);
}

static char *name_of(const struct sites *sites, uint32_t site) {
    struct origin origin = site_origin(sites, site);
    g_autoptr(GString) file = g_string_new(NULL);
    origin_add_file(file, origin);
    const char *slash = strrchr(file->str, '/');
    g_autoptr(GString) name = g_string_new(slash ? slash + 1 : file->str);
    if (origin.line) g_string_append_printf(name, ":%" PRIu32, origin.line);
    if (origin.frame && origin.frame->function)
        g_string_append_printf(name, "  %s", origin.frame->short_function);
    return safe_text(name->str);
}

static struct tally *tally_sites(const struct sites *sites, struct suppressions *suppressions) {
    const struct snapshot *snapshot = sites->snapshot;
    struct filter unflagged = filter_after(snapshot->process->flag);
    g_autoptr(Selection) selection = selection_new(sites, &unflagged, suppressions, false);
    struct tally *tallies = g_new0(struct tally, snapshot->sites.count + 1);
    for (size_t i = 0; i < snapshot->blocks.count; i++) {
        const struct snapshot_block *block = &snapshot->blocks.at[i];
        if (selection_takes(selection, block))
            tally_add(&tallies[site_slot(snapshot, block->site)], tally_of(snapshot, block));
    }
    return tallies;
}

static GPtrArray *merge_by_line(const struct sites *sites, const struct tally *tallies,
                                const GPtrArray *earlier) {
    GPtrArray *ranking = g_ptr_array_new_with_free_func(free_top_site);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    size_t count = sites->snapshot->sites.count;
    for (size_t slot = 0; slot <= count; slot++) {
        if (!tallies[slot].blocks) continue;
        g_autofree char *name = name_of(sites, slot < count ? slot : SNAPSHOT_NONE);
        struct top_site *site = g_hash_table_lookup(by_name, name);
        if (!site) {
            site = g_new0(struct top_site, 1);
            site->name = g_steal_pointer(&name);
            g_hash_table_insert(by_name, site->name, site);
            g_ptr_array_add(ranking, site);
        }
        tally_add(&site->tally, tallies[slot]);
        if (earlier) site->growth = (int64_t)site->tally.bytes;
    }
    for (guint i = 0; earlier && i < earlier->len; i++) {
        const struct top_site *before = earlier->pdata[i];
        struct top_site *now = g_hash_table_lookup(by_name, before->name);
        if (now) now->growth -= (int64_t)before->tally.bytes;
    }
    return ranking;
}

GPtrArray *top_sites_rank(pid_t pid, struct symbols *symbols, const GPtrArray *earlier,
                          GError **error) {
    g_auto(Response) response = {0};
    struct request request = {.command = CONTROL_SNAPSHOT, .flags = CONTROL_ONLY_UNFLAGGED};
    if (!request_send(pid, request, &response, error)) return NULL;
    const struct snapshot *snapshot = response.snapshot;
    g_autoptr(Suppressions) suppressions = suppressions_new();
    if (!suppressions_read_all(suppressions, NULL, snapshot, error)) return NULL;
    g_autoptr(Sites) sites = sites_new(snapshot, symbols);
    struct tally *tallies = tally_sites(sites, suppressions);
    GPtrArray *ranking = merge_by_line(sites, tallies, earlier);
    g_free(tallies);
    g_ptr_array_sort(ranking, largest_first);
    return ranking;
}
