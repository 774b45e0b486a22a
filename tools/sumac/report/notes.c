#include "report/notes.h"

#include "common/text.h"
#include "symbols/lookup.h"

#include <inttypes.h>

static void add_site(GString *text, const struct sites *sites, uint32_t site) {
    const struct snapshot_site *record = site_record(sites, site);
    if (record->file && !site_is_script(sites, site)) {
        g_string_append(text, "    at ");
        escape_for_terminal(text, snapshot_text(sites->snapshot, record->file));
        g_string_append_printf(text, ":%" PRIu32 "\n", record->line);
    }
    site_add_stack(text, sites, site, "    ");
}

/* Such as "g_world+24". NULL if the variable has no name. */
static char *variable_of(const struct sites *sites, uint32_t place) {
    if (place == SNAPSHOT_NONE) return NULL;
    uint64_t within = 0;
    const char *name = symbols_variable(
        sites->symbols, sites_address(sites, sites->snapshot->first_words.at[place]), &within);
    return name && within ? g_strdup_printf("%s+%" PRIu64, name, within) : g_strdup(name);
}

static void add_class(GString *text, const struct sites *sites, const struct snapshot_note *note) {
    if (!note->class_words) return;
    g_autofree char *name = note->is_global ? variable_of(sites, note->first_word)
                                            : g_strdup(sites_class(sites, note->first_word));
    if (!name) return;
    g_autofree char *line =
        g_strconcat("  ", snapshot_text(sites->snapshot, note->class_words), " ", name, NULL);
    escape_for_terminal(text, line);
    g_string_append_c(text, '\n');
}

char *notes_text(const struct sites *sites, const char *opening) {
    const struct snapshot *snapshot = sites->snapshot;
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < snapshot->notes.count; i++) {
        const struct snapshot_note *note = &snapshot->notes.at[i];
        g_string_append(text, note->opens ? opening : "  ");
        escape_for_terminal(text, snapshot_text(snapshot, note->text));
        g_string_append_c(text, '\n');
        add_class(text, sites, note);
        if (note->site != SNAPSHOT_NONE) add_site(text, sites, note->site);
    }
    return g_string_free(text, false);
}

void notes_print(const struct snapshot *snapshot, FILE *out) {
    g_autoptr(Symbols) symbols = symbols_new(NULL);
    g_autoptr(Sites) sites = sites_new(snapshot, symbols);
    g_autofree char *text = notes_text(sites, "sumac: ");
    /* Use one write, so that it does not interleave with other threads' diagnostics. */
    setvbuf(out, NULL, _IONBF, 0);
    fputs(text, out);
}
