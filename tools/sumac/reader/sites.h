/* Resolves a snapshot's sites to frames, files and lines. Any `site` may be SNAPSHOT_NONE. */
#pragma once

#include "reader/snapshot.h"
#include "symbols/symbols.h"

/* What reader/ownership.c has decided, by block and by site_slot. Both arrays are NULL until first
 * used. */
struct ownership_cache {
    uint8_t *blocks, *sites;
};

typedef struct sites {
    const struct snapshot *snapshot;
    struct symbols *symbols;
    struct module **modules; /* by the snapshot's index */
    const char **classes;    /* by first word; found on first use; "" for no class */
    uint8_t *folding;        /* by frame: the cached result of sites_frame_has_twins */
    struct ownership_cache *ownership;
    struct address *labelled; /* by frame; `module` is NULL for a frame with no label */
} Sites;

/* Adds the snapshot's modules and the game's `skip` option to `symbols`. Both arguments must
 * outlive the result. */
struct sites *sites_new(const struct snapshot *snapshot, struct symbols *symbols);
void sites_free(struct sites *sites);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sites, sites_free)

struct address sites_address(const struct sites *sites, struct snapshot_place place);

/* Returns the address of one of the snapshot's frames. A script's line, or generated code that has
 * a name, gets an address in a stand-in module. */
struct address sites_frame_address(const struct sites *sites, uint32_t frame);

/* The records of a site and of its stack. They are empty, never NULL, if there is none. */
const struct snapshot_site *site_record(const struct sites *sites, uint32_t site);
const struct snapshot_stack *site_stack_record(const struct sites *sites, uint32_t site);

static inline bool site_is_script(const struct sites *sites, uint32_t site) {
    return site_record(sites, site)->traits & SNAPSHOT_SITE_SCRIPT;
}

/* Fills in the return addresses, innermost first, and returns their count. Some may stand for the
 * lines of a script. */
size_t site_stack(const struct sites *sites, uint32_t site,
                  struct address stack[SNAPSHOT_MAX_DEPTH]);

/* Whether one of the snapshot's frames is in code that several of the game's functions share, after
 * the linker or the compiler folded them. Such functions are called twins, and only site_stack can
 * tell which twin a frame is in. */
bool sites_frame_has_twins(const struct sites *sites, uint32_t frame);

/* Appends "<indent>function at file:line" for each frame, escaped for a terminal. */
void site_add_stack(GString *text, const struct sites *sites, uint32_t site, const char *indent);

/* Where a block is reported to have been made: the __FILE__ and __LINE__ of the allocation macro if
 * one was used, and otherwise the line of the game's own frame. */
struct origin {
    const char *file; /* NULL if unknown */
    uint32_t line;
    const struct frame *frame; /* the game's own; NULL if the stack has none */
    const char *gpu_kind;      /* interned; NULL unless it makes GPU objects */
    bool is_driver;            /* then `frame` is the graphics driver's */
    /* The system library or driver that allocated, for the game or for itself. NULL if the game's
     * own code called malloc, new or another part of the C or C++ runtime. */
    const struct module *library;
};
struct origin site_origin(const struct sites *sites, uint32_t site);

static inline struct origin origin_at(const struct frame *frame) {
    return (struct origin){.file = frame->file, .line = frame->line, .frame = frame};
}

/* Appends the origin's file, "module+0xOFFSET" or "Undetermined", not escaped. An origin in a
 * graphics driver gets the prefix "driver:". */
void origin_add_file(GString *text, struct origin origin);

/* The class whose vtable is at one of the snapshot's first words, or NULL. */
const char *sites_class(const struct sites *sites, uint32_t first_word);

/* Appends unescaped advice and returns true if the module lacks debug information, or if
 * site_origin has met a site in it that could be in any of several twins. */
bool module_add_advice(GString *text, const struct module *module);
