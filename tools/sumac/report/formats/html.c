/* The HTML report: one file that works offline. Its script builds the page from the JSON document
 * using text nodes, so no text from the game is ever parsed as HTML. */
#include "report/formats.h"

#include "report/formats/json.h"
#include "report_page.h"

enum { USUAL_GROUPS = 3000, CELLS_IN_A_PAGE = 128 };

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

void write_html(const struct analysis *analysis, const struct layout *layout, FILE *out) {
    fputs("<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n", out);
    write_policy(out);
    fputs("<style>\n" PAGE_STYLE "</style>\n" PAGE_BODY
          "<script type=\"application/json\" id=\"data\">",
          out);
    g_autoptr(GString) members = g_string_new(NULL);
    json_add_pages(members, analysis->snapshot, CELLS_IN_A_PAGE);
    json_add_flame(members, analysis);
    write_json_document(analysis, layout_count(layout, analysis->ranked, USUAL_GROUPS),
                        members->str, out);
    fputs("</script>\n<script>" PAGE_SCRIPT "</script>\n</html>\n", out);
}
