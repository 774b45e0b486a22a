#include "live/notes.h"

#include "report/sites.h"
#include "symbols/escape.h"

#include <inttypes.h>

static void add_site(GString *text, const struct sites *sites, uint32_t site) {
    const struct snapshot_site *record = site_record(sites, site);
    if (record->file) {
        g_string_append(text, "    at ");
        escape_for_terminal(text, snapshot_text(sites->snapshot, record->file));
        g_string_append_printf(text, ":%" PRIu32 "\n", record->line);
    }
    struct address stack[SNAPSHOT_MAX_DEPTH];
    size_t depth = site_stack(sites, site, stack);
    symbols_add_stack(sites->symbols, text, "    ", stack, depth);
}

bool notes_print(const char *snapshot_path, FILE *out, GError **error) {
    g_autoptr(Snapshot) snapshot = snapshot_open(snapshot_path, error);
    if (!snapshot) return false;
    g_autoptr(Symbols) symbols = symbols_new(&(struct symbol_options){0});
    g_autoptr(Sites) sites = sites_new(snapshot, symbols);
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < snapshot->notes.count; i++) {
        const struct snapshot_note *note = &snapshot->notes.at[i];
        g_string_append(text, note->opens ? "sumac: " : "  ");
        escape_for_terminal(text, snapshot_text(snapshot, note->text));
        g_string_append_c(text, '\n');
        if (note->site != SNAPSHOT_NONE) add_site(text, sites, note->site);
    }
    /* In one piece, since other threads of the game may be reporting too. */
    setvbuf(out, NULL, _IONBF, 0);
    fputs(text->str, out);
    return true;
}
