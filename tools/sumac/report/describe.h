/* Names and sentences that all the formats share. Nothing here is escaped. */
#pragma once

#include "report/analysis.h"

/* "growing", "rising", "once", "varying", "replaced" or "steady"; NULL with one snapshot. Both the
 * trend and the verdict describe the group together with its parts. */
const char *trend_name(const struct group *group);

/* "lost", "partly lost" or "held"; NULL if it was not scanned. */
const char *verdict_name(const struct group *group);

/* Where the object of the group's class starts in its block, which is past any wrapper's header. */
uint32_t group_class_offset(const struct analysis *analysis, const struct group *group);

/* "heap", "gpu" or "mapped". */
const char *memory_name(enum memory memory);

/* Such as "GL texture", "mapping", "script" or "driver"; NULL for the game's ordinary blocks. */
const char *group_kind(const struct group *group);

/* The library that made a group's blocks or mappings, if the site is not in it; or NULL. */
const char *group_maker(const struct group *group);

/* The names of a row's heaps, such as "level" or "cave, forest and 12 more". NULL if it has none.
 * The caller frees it. */
char *group_heap_names(const struct group *group);

/* Whether any of a row's blocks are in a heap that the game created. */
bool group_has_created_heap(const struct group *group);

const char *group_function(const struct group *group);

bool group_stack_is_cut(const struct analysis *analysis, const struct group *group);

/* Whether blocks were being sampled in the time that the report covers. */
bool analysis_is_estimated(const struct analysis *analysis);

/* The argument for --break that stops on the group's example: its stable id STACK#K, or a script's
 * FILE:LINE. NULL for a mapping. The caller frees it. */
char *group_id(const struct group *group);

/* These two functions replace the contents of `frames` with a stack's frames, innermost first. They
 * return the index of the origin's frame, which is the game's own. */
guint site_frames(const struct sites *sites, uint32_t site, struct origin origin,
                  GPtrArray *frames);
guint group_frames(const struct group *group, GPtrArray *frames);

/* Appends the first few callers of the origin: "load_level ← main". */
void site_add_callers(GString *text, const struct sites *sites, uint32_t site,
                      struct origin origin);

/* Appends the frame's short function name, or its location if it has no name. */
void frame_add_name(GString *text, const struct frame *frame);

/* Appends "cache.cpp:41", without the directory. */
void origin_add_brief(GString *text, struct origin origin);

/* Appends "g_cache → block from cache.cpp:41 → this", with at most `max_links` links. */
void chain_add_text(GString *text, const struct chain *chain, size_t max_links);

/* Sentences on the limits of this report, such as an approximate scan. */
GPtrArray *analysis_notes(const struct analysis *analysis);

/* Sentences on the debug files that are missing for the worst `count` groups, worst first. */
GPtrArray *analysis_advice(const struct analysis *analysis, guint count);

/* Adds a sentence on the module's missing debug files, if it lacks any and is not in `seen`.
 * `module` may be NULL. */
void advise_on_module(GPtrArray *advice, GHashTable *seen, struct module *module);
