/* What the views of the graph call things, and the sentences that they share. Nothing here is
 * escaped, and the caller frees each string. */
#pragma once

#include "report/owners.h"

/* Such as "10,000". */
struct count_text {
    char text[32];
};
struct count_text count_text(uint64_t count);

/* A size that is never rounded, such as "1,040 B", so that two kinds of block never get the same
 * name. */
char *exact_size(uint64_t bytes);

/* "lost", or "not reached" if some of the game's memory could not be read. */
const char *lost_word(const struct snapshot *snapshot);

/* Such as "g_world", "World.entities" or "10,000 × Entity". */
char *owner_label(const struct analysis *analysis, const struct owner_entry *owner);

/* Such as "cache.cpp:41 load_texture"; NULL for SNAPSHOT_NONE. */
char *site_label(const struct analysis *analysis, uint32_t site);

/* A view with the warnings and notes that apply to every view of the graph. */
struct view *view_of_graph(const char *name, const struct analysis *analysis, bool is_rounded);

/* With several snapshots, adds the change in all bytes to the summary and the totals. */
void view_add_change(struct view *view, const struct owners *owners);
