#include "live/leaders.h"

#include "live/ask.h"
#include "report/selection.h"

#include <inttypes.h>
#include <string.h>

static void free_leader(void *leader) {
    g_free(((struct leader *)leader)->name);
    g_free(leader);
}

static int largest_first(const void *left, const void *right) {
    const struct leader *a = *(struct leader *const *)left, *b = *(struct leader *const *)right;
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
            tally_add(&tallies[site_slot(snapshot, block->site)], (struct tally){1, block->size});
    }
    return tallies;
}

static GPtrArray *merge_by_line(const struct sites *sites, const struct tally *tallies,
                                const GPtrArray *earlier) {
    GPtrArray *leaders = g_ptr_array_new_with_free_func(free_leader);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    size_t count = sites->snapshot->sites.count;
    for (size_t slot = 0; slot <= count; slot++) {
        if (!tallies[slot].blocks) continue;
        g_autofree char *name = name_of(sites, slot < count ? slot : SNAPSHOT_NONE);
        struct leader *leader = g_hash_table_lookup(by_name, name);
        if (!leader) {
            leader = g_new0(struct leader, 1);
            leader->name = g_steal_pointer(&name);
            g_hash_table_insert(by_name, leader->name, leader);
            g_ptr_array_add(leaders, leader);
        }
        tally_add(&leader->tally, tallies[slot]);
        if (earlier) leader->growth = (int64_t)leader->tally.bytes;
    }
    for (guint i = 0; earlier && i < earlier->len; i++) {
        const struct leader *before = earlier->pdata[i];
        struct leader *now = g_hash_table_lookup(by_name, before->name);
        if (now) now->growth -= (int64_t)before->tally.bytes;
    }
    return leaders;
}

GPtrArray *leaders_rank(pid_t pid, struct symbols *symbols, const GPtrArray *earlier,
                        GError **error) {
    g_auto(Answer) answer = {0};
    struct question question = {.command = CONTROL_SNAPSHOT, .flags = CONTROL_ONLY_UNFLAGGED};
    if (!ask(pid, question, &answer, error)) return NULL;
    g_autoptr(Snapshot) snapshot = snapshot_open(answer.path, error);
    g_autoptr(Suppressions) suppressions = suppressions_new();
    if (!snapshot || !suppressions_read_all(suppressions, NULL, snapshot, error)) return NULL;
    g_autoptr(Sites) sites = sites_new(snapshot, symbols);
    struct tally *tallies = tally_sites(sites, suppressions);
    GPtrArray *leaders = merge_by_line(sites, tallies, earlier);
    g_free(tallies);
    g_ptr_array_sort(leaders, largest_first);
    return leaders;
}
