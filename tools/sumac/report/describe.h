/* The words that every format uses. Nothing here is escaped. */
#pragma once

#include "report/holders.h"

/* "growing", "rising", "once", "varying", "replaced" or "steady"; NULL with one snapshot. */
const char *trend_name(enum trend trend);

/* "lost", "partly lost" or "held"; NULL if it was not scanned. */
const char *verdict_name(const struct group *group);

const char *group_class(const struct analysis *analysis, const struct group *group);
const char *group_function(const struct group *group);

/* The stable id of the group's example, STACK#K. */
struct stable_id {
    char text[40];
};
struct stable_id group_id(const struct group *group);

/* Replaces `frames` with the group's, innermost first. Returns the index of the game's own. */
guint group_frames(const struct analysis *analysis, const struct group *group, GPtrArray *frames);

/* Appends the frame's short function or, failing that, where it is. */
void frame_add_name(GString *text, const struct frame *frame);

/* Appends "cache.cpp:41", without the directory. */
void origin_add_brief(GString *text, struct origin origin);

/* Appends "g_cache → block from cache.cpp:41 → this", with this many links at most. */
void chain_add_text(GString *text, const struct chain *chain, size_t most_links);

/* What the reader should know about how far to trust the report, a sentence to an element. */
GPtrArray *analysis_notes(const struct analysis *analysis);

/* The same about missing symbols, for the sites of the worst `count` groups, worst first. */
GPtrArray *analysis_advice(const struct analysis *analysis, guint count);
