/* The JSON document, which is also the data of the HTML page. It is written as it is made, so only
 * one group's text is in memory at a time. */
#pragma once

#include "report/formats.h"

/* Writes the groups whose ranks, from 0, are in `ranks`. `members` is more JSON for the top-level
 * object, each member preceded by a comma. */
void write_json_document(const struct analysis *analysis, const GArray *ranks, const char *members,
                         FILE *out);

/* These add the members that describe the whole run. Call json_add_modules last, since it says
 * which modules the rest of the document needed. */
void json_add_summary(GString *out, const struct analysis *analysis);
void json_add_modules(GString *out, const struct analysis *analysis);

/* The part of the summary that `sumac stats` has too. */
void json_add_flags_tags_and_heaps(GString *out, const struct snapshot *snapshot);

/* An array of guint with the values 0 to `count` - 1. */
GArray *json_first_ranks(guint count);

/* The members `file`, `line` and `function`. */
void json_add_origin(GString *out, struct origin origin);

/* Opens a view's object, and adds every member but the tables. The caller closes the object. */
void json_open_view(GString *out, const char *key, const struct view *view);

/* A view as an object. With `for_page`, it also says how to show each table. */
void json_add_view(GString *out, const char *key, const struct view *view,
                   const struct layout *layout, bool for_page);

/* Adds how each page of the heap is used. Unless `cells` is 0, it also divides each page into that
 * many equal parts, and adds how each part is used. */
void json_add_pages(GString *out, const struct snapshot *snapshot, unsigned cells);

/* The flame graphs: the stacks of all groups merged into a tree, once from main inwards and once
 * from the sites outwards. Boxes too thin to zoom in on are left out. */
typedef struct flame Flame;
struct flame *flame_new(const struct analysis *analysis);
void flame_free(struct flame *flame);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Flame, flame_free)

/* Sets `wanted[rank]` for the row of each box's heaviest stack, so that every box has a row to
 * list. */
void flame_want_rows(struct flame *flame, bool *wanted);

/* Adds both flame graphs. Each box also says how much of it belongs to each row whose rank is set
 * in `in_file`. */
void json_add_flame(GString *out, struct flame *flame, const bool *in_file);
