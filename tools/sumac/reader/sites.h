/* Resolves a snapshot's sites to frames, files and lines. Any `site` may be SNAPSHOT_NONE. */
#pragma once

#include "reader/snapshot.h"
#include "symbols/symbols.h"

/* For each block, and by site_slot, what reader/ownership.c has decided. Both are NULL at first. */
struct ownership_cache {
    uint8_t *blocks, *sites;
};

typedef struct sites {
    const struct snapshot *snapshot;
    struct symbols *symbols;
    struct module **modules; /* by the snapshot's index */
    const char **classes;    /* by first word; found on first use; "" for no class */
    uint8_t *folding; /* by frame: whether it is in one of several twins; found on first use */
    struct ownership_cache *ownership;
    struct address *labelled; /* by frame; one with no label has no module here */
} Sites;

/* Adds the snapshot's modules and the game's `skip` option to `symbols`. Both arguments must
 * outlive the result. */
struct sites *sites_new(const struct snapshot *snapshot, struct symbols *symbols);
void sites_free(struct sites *sites);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sites, sites_free)

struct address sites_address(const struct sites *sites, struct snapshot_place place);

/* Of one of the snapshot's frames. A script's line, and named generated code, have modules here. */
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

/* Whether one of the snapshot's frames is in code of the game's that several functions share. Then
 * only site_stack can tell which function it is. */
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

/* Appends the origin's file, "module+0xOFFSET" or "Undetermined", not escaped. A driver's has
 * "driver:" before it. */
void origin_add_file(GString *text, struct origin origin);

/* The class whose vtable is at one of the snapshot's first words, or NULL. */
const char *sites_class(const struct sites *sites, uint32_t first_word);

/* Appends unescaped advice and returns true if the module lacks debug information, or if
 * site_origin has met a site there that may be in any of several functions. */
bool module_add_advice(GString *text, const struct module *module);
