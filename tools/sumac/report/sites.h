/* A snapshot's sites, joined to symbols. Wherever a site is taken it may be SNAPSHOT_NONE. */
#pragma once

#include "report/snapshot.h"
#include "symbols/symbols.h"

struct sites {
    const struct snapshot *snapshot;
    struct symbols *symbols;
    struct module **modules; /* by the snapshot's index */
};

/* Symbols as the user's arguments have them; NULL if a directory or a pattern is bad. `skip` is
 * NULL, or NULL-terminated lists of patterns. */
struct symbols *symbols_for(const struct symbol_options *options, char **skip, GError **error);

/* Makes the snapshot's modules, and the game's `skip`, known to `symbols`. Both must outlive it. */
struct sites *sites_new(const struct snapshot *snapshot, struct symbols *symbols);
void sites_free(struct sites *sites);
typedef struct sites Sites;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sites, sites_free)

struct address sites_address(const struct sites *sites, struct snapshot_place place);

/* A site's record, and its stack's; blank ones where there is none. */
const struct snapshot_site *site_record(const struct sites *sites, uint32_t site);
const struct snapshot_stack *site_stack_record(const struct sites *sites, uint32_t site);

/* Fills in the return addresses, innermost first, and says how many there are. */
size_t site_stack(const struct sites *sites, uint32_t site,
                  struct address stack[SNAPSHOT_MAX_DEPTH]);

/* The FILE and LINE of a dump: the macro's if there was one, else those of the game's own frame. */
struct origin {
    const char *file; /* NULL if unknown */
    uint32_t line;
    const struct frame *frame; /* the game's own; NULL if the stack has none */
};
struct origin site_origin(const struct sites *sites, uint32_t site);

/* Appends the origin's file, "module+0xOFFSET" or "Undetermined", not escaped. */
void origin_add_file(GString *text, struct origin origin);

/* Appends a sentence, not escaped, if better symbols could be had for the module. */
bool module_add_advice(GString *text, const struct module *module);
