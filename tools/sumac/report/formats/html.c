/* The HTML report: one file that works offline. Its script builds the page from the JSON document
 * using text nodes, so no text from the game is ever parsed as HTML. */
#include "report/formats.h"

#include "report/formats/json.h"
#include "report/formats/json_writer.h"
#include "report/owners.h"
#include "report_page.h"

enum { WORST_GROUPS = 2400, LARGEST_GROUPS = 300, CELLS_IN_A_PAGE = 128 };

/* The content security policy allows only the page's own script, and no network requests. */
static void write_policy(FILE *out) {
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    guint8 digest[32];
    gsize size = sizeof digest;
    g_checksum_update(checksum, (const guchar *)PAGE_SCRIPT, -1);
    g_checksum_get_digest(checksum, digest, &size);
    g_autofree char *hash = g_base64_encode(digest, size);
    fprintf(out,
            "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
            "style-src 'unsafe-inline'; script-src 'sha256-%s'\">\n",
            hash);
}

struct ordering {
    const struct analysis *analysis;
    bool by_growth;
};

static int largest_first(const void *left, const void *right, void *context) {
    const struct ordering *order = context;
    const struct group *a = group_whole(order->analysis->ranked->pdata[*(const guint *)left]);
    const struct group *b = group_whole(order->analysis->ranked->pdata[*(const guint *)right]);
    if (!order->by_growth) return (a->live.bytes < b->live.bytes) - (a->live.bytes > b->live.bytes);
    int64_t of_a = group_growth(order->analysis, a), of_b = group_growth(order->analysis, b);
    return (of_a < of_b) - (of_a > of_b);
}

/* Marks, by rank, the rows that go in the file. Without --top, these are the WORST_GROUPS worst,
 * the LARGEST_GROUPS largest, as many that grew most, and the heaviest of each flame graph box.
 * With only the worst, sorting the table by size would mislead. */
static bool *choose_rows(const struct analysis *analysis, const struct layout *layout,
                         struct flame *flame) {
    guint count = analysis->ranked->len,
          worst = layout_count(layout, analysis->ranked, WORST_GROUPS);
    bool *in_file = g_new0(bool, count + 1);
    memset(in_file, true, worst);
    if (layout->top >= 0 || worst == count) return in_file;
    g_autoptr(GArray) all = json_first_ranks(count);
    for (int by_growth = 0; by_growth < 2; by_growth++) {
        g_array_sort_with_data(all, largest_first, &(struct ordering){analysis, by_growth});
        for (guint i = 0; i < LARGEST_GROUPS; i++) in_file[g_array_index(all, guint, i)] = true;
    }
    flame_want_rows(flame, in_file);
    return in_file;
}

/* A view that the snapshot lacks is left out. */
static void add_views(GString *out, const struct analysis *analysis, const struct layout *layout,
                      const bool *in_file) {
    static view_maker *const makers[] = {view_timeline, view_peak, view_churn, view_resident};
    json_text(out, "first_view", layout->view);
    json_bool(out, "tracked", snapshot_was_tracked(analysis->snapshot->process));
    g_autoptr(GError) error = NULL;
    g_autoptr(OwnersView) owners = owners_view_new(analysis, layout, &error);
    if (owners)
        json_add_owners(out, owners, layout, in_file);
    else
        json_text(out, "without_owners", error->message);
    json_token(out, "views", "[");
    g_autoptr(View) classes = owners ? view_classes_of(analysis, owners->owners) : NULL;
    if (classes) json_add_view(out, NULL, classes, layout, true);
    for (size_t i = 0; i < G_N_ELEMENTS(makers); i++) {
        g_autoptr(View) view = makers[i](analysis, layout->whole_run, NULL);
        if (view) json_add_view(out, NULL, view, layout, true);
    }
    g_string_append_c(out, ']');
    g_autoptr(View) spells = view_spells(analysis);
    if (spells) json_add_view(out, "spells", spells, layout, false);
}

void write_html(const struct analysis *analysis, const struct layout *layout, FILE *out) {
    fputs("<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n", out);
    write_policy(out);
    fputs("<style>\n" PAGE_STYLE "</style>\n" PAGE_BODY
          "<script type=\"application/json\" id=\"data\">",
          out);
    g_autoptr(GString) members = g_string_new(NULL);
    json_add_pages(members, analysis->snapshot, CELLS_IN_A_PAGE);
    g_autoptr(Flame) flame = flame_new(analysis);
    g_autofree bool *in_file = choose_rows(analysis, layout, flame);
    json_add_flame(members, flame, in_file);
    add_views(members, analysis, layout, in_file);
    g_autoptr(GArray) ranks = json_first_ranks(0);
    for (guint rank = 0; rank < analysis->ranked->len; rank++)
        if (in_file[rank]) g_array_append_val(ranks, rank);
    write_json_document(analysis, ranks, members->str, out);
    fputs("</script>\n<script>" PAGE_SCRIPT "</script>\n</html>\n", out);
}
