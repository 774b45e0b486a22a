#include "commands/top_sites.h"

#include "client/request.h"
#include "common/text.h"
#include "reader/selection.h"
#include "reader/wrappers.h"

#include <inttypes.h>
#include <string.h>

static void free_top_site(void *site) {
    g_free(((struct top_site *)site)->name);
    g_free(((struct top_site *)site)->stack);
    g_free(site);
}

void ranking_free(struct ranking *ranking) {
    g_ptr_array_unref(ranking->sites);
    g_free(ranking);
}

static double measure(const struct top_site *site, enum top_order order) {
    const double values[TOP_ORDERS] = {(double)site->tally.bytes, (double)site->tally.blocks,
                                       (double)site->growth, site->call_rate, site->byte_rate};
    return values[order];
}

static int largest_first(const void *left, const void *right, void *order) {
    const struct top_site *a = *(struct top_site *const *)left,
                          *b = *(struct top_site *const *)right;
    double difference = measure(b, GPOINTER_TO_UINT(order)) - measure(a, GPOINTER_TO_UINT(order));
    return difference < 0 ? -1 : difference > 0 ? 1 : strcmp(a->name, b->name);
}

void ranking_sort(struct ranking *ranking, enum top_order order) {
    g_ptr_array_sort_with_data(ranking->sites, largest_first, GUINT_TO_POINTER(order));
}

static char *name_of(const struct sites *sites, uint32_t site) {
    struct origin origin = site_origin(sites, site);
    g_autoptr(GString) file = g_string_new(NULL);
    origin_add_file(file, origin);
    const char *slash = strrchr(file->str, '/');
    g_autoptr(GString) name = g_string_new(slash && !origin.is_driver ? slash + 1 : file->str);
    if (origin.line) g_string_append_printf(name, ":%" PRIu32, origin.line);
    if (origin.gpu_kind) g_string_append_printf(name, "  %s", origin.gpu_kind);
    if (origin.frame && origin.frame->function)
        g_string_append_printf(name, "  %s", origin.frame->short_function);
    return safe_text(name->str);
}

/* What one site of the snapshot has done since the flag. */
struct activity {
    struct tally tally;
    double calls, bytes;
};

static struct activity *measure_sites(const struct sites *sites,
                                      struct suppressions *suppressions) {
    const struct snapshot *snapshot = sites->snapshot;
    struct filter unflagged = filter_after(snapshot->process->flag);
    g_autoptr(Selection) selection = selection_new(sites, &unflagged, suppressions, false);
    struct activity *activities = g_new0(struct activity, snapshot->sites.count + 1);
    EACH(block, snapshot->blocks) {
        if (selection_takes(selection, block))
            tally_add(&activities[site_slot(snapshot, block->site)].tally,
                      tally_of(snapshot, block));
    }
    EACH(account, snapshot->accounts) {
        if (!selection_takes_site(selection, account->site, account->tag, (struct tally){0}))
            continue;
        activities[site_slot(snapshot, account->site)].calls += (double)account->recent.calls;
        activities[site_slot(snapshot, account->site)].bytes += (double)account->recent.bytes;
    }
    return activities;
}

/* One line of the ranking. Sites with different stacks merge into it if they have the same name. */
struct merged {
    struct top_site *line;
    uint32_t heaviest_site;
    double weight;
};

/* Fills `by_name` with a struct merged for each of the ranking's sites. */
static void merge_by_line(struct ranking *ranking, GHashTable *by_name, const struct sites *sites,
                          const struct activity *activities) {
    size_t count = sites->snapshot->sites.count;
    for (size_t slot = 0; slot <= count; slot++) {
        const struct activity *activity = &activities[slot];
        uint32_t site = slot < count ? (uint32_t)slot : SNAPSHOT_NONE;
        if (!activity->tally.blocks && activity->calls <= 0) continue;
        g_autofree char *name = name_of(sites, site);
        struct merged *merged = g_hash_table_lookup(by_name, name);
        if (!merged) {
            merged = g_new(struct merged, 1);
            *merged = (struct merged){g_new0(struct top_site, 1), site, 0};
            merged->line->name = g_steal_pointer(&name);
            g_hash_table_insert(by_name, merged->line->name, merged);
            g_ptr_array_add(ranking->sites, merged->line);
        }
        tally_add(&merged->line->tally, activity->tally);
        tally_add(site_memory(sites->snapshot, site) == MEMORY_GPU ? &ranking->on_gpu
                                                                   : &ranking->in_ram,
                  activity->tally);
        merged->line->calls += activity->calls;
        merged->line->bytes += activity->bytes;
        double weight = (double)activity->tally.bytes + activity->calls;
        if (weight > merged->weight) *merged = (struct merged){merged->line, site, weight};
    }
}

/* Sets each site's growth and rates. The game's counts start again at `recent_ns`. If there is no
 * earlier ranking with the same `recent_ns`, the rates are averages since that time. */
static void find_changes(struct ranking *ranking, GHashTable *by_name,
                         const struct ranking *earlier) {
    bool continues = earlier && earlier->recent_ns == ranking->recent_ns;
    double seconds = MAX(
        (double)(ranking->now_ns - (continues ? earlier->now_ns : ranking->recent_ns)) / 1e9, 1e-3);
    for (guint i = 0; i < ranking->sites->len; i++) {
        struct top_site *site = ranking->sites->pdata[i];
        site->growth = earlier ? (int64_t)site->tally.bytes : 0;
        site->call_rate = site->calls / seconds;
        site->byte_rate = site->bytes / seconds;
    }
    for (guint i = 0; earlier && i < earlier->sites->len; i++) {
        const struct top_site *before = earlier->sites->pdata[i];
        const struct merged *now = g_hash_table_lookup(by_name, before->name);
        if (!now) continue;
        now->line->growth -= (int64_t)before->tally.bytes;
        if (!continues) continue;
        now->line->call_rate = MAX(now->line->calls - before->calls, 0) / seconds;
        now->line->byte_rate = MAX(now->line->bytes - before->bytes, 0) / seconds;
    }
}

static void write_stack(void *name, void *merged, void *sites) {
    (void)name;
    GString *text = g_string_new(NULL);
    site_add_stack(text, sites, ((struct merged *)merged)->heaviest_site, "  ");
    ((struct merged *)merged)->line->stack = g_string_free(text, false);
}

struct ranking *ranking_take(pid_t pid, struct symbols *symbols, const struct ranking *earlier,
                             GError **error) {
    g_auto(Response) response = {0};
    struct request request = {.command = CONTROL_SNAPSHOT,
                              .flags = CONTROL_ONLY_UNFLAGGED | CONTROL_RECENT_ACCOUNTS};
    if (!request_send(pid, request, &response, error)) return NULL;
    const struct snapshot *snapshot = response.snapshot;
    const struct snapshot_profile *profile = snapshot_profile(snapshot);
    g_autoptr(Suppressions) suppressions = suppressions_new();
    if (!suppressions_read_all(suppressions, NULL, snapshot, error)) return NULL;
    g_autoptr(Sites) sites = sites_new(snapshot, symbols);
    guint known_wrappers = g_hash_table_size(symbols->wrappers);
    wrappers_find(sites);
    /* A new wrapper changes the names of sites, which would then seem to have grown from
     * nothing. */
    if (g_hash_table_size(symbols->wrappers) != known_wrappers) earlier = NULL;
    struct activity *activities = measure_sites(sites, suppressions);
    g_autoptr(GHashTable) by_name = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    struct ranking *ranking = g_new(struct ranking, 1);
    *ranking = (struct ranking){g_ptr_array_new_with_free_func(free_top_site),
                                .recent_ns = profile ? profile->recent_ns : 0,
                                .now_ns = profile ? profile->now_ns : 0};
    merge_by_line(ranking, by_name, sites, activities);
    g_free(activities);
    find_changes(ranking, by_name, earlier);
    g_hash_table_foreach(by_name, write_stack, sites);
    return ranking;
}
