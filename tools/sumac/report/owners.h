/* The views of a snapshot's graph: the tree of owners, the census of classes, and the owners of one
 * block. */
#pragma once

#include "graph/owners.h"
#include "report/formats.h"

/* If a snapshot has no graph, returns false with an error that says what to do. `name` is the
 * view's name, for that error. */
bool analysis_has_graphs(const struct analysis *analysis, const char *name, GError **error);

view_maker view_classes;
struct view *view_classes_of(const struct analysis *analysis, const struct owners *owners);

/* What owns the block at an address of the last snapshot, and what points to it. */
struct view *view_owners_at(const struct analysis *analysis, uint64_t address, GError **error);

typedef struct owners_view {
    const struct analysis *analysis;
    struct owners *owners;
    struct view *view; /* the sentences and the totals; it has no tables */
    GPtrArray *ranked; /* the entries that --focus and --depth allow, the most important first */
} OwnersView;

/* Fails if a snapshot has no graph, or if nothing has the name that the layout focuses on. */
struct owners_view *owners_view_new(const struct analysis *analysis, const struct layout *layout,
                                    GError **error);
void owners_view_free(struct owners_view *view);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OwnersView, owners_view_free)

void write_owners_text(const struct owners_view *view, const struct layout *layout, FILE *out);
void write_owners_csv(const struct owners_view *view, const struct layout *layout, FILE *out);
void write_owners_json(const struct owners_view *view, const struct layout *layout, FILE *out);

/* Adds the member "owners" to the page's data. It has links to and from each group whose rank is
 * set in `in_file`. Call analysis_run first. */
void json_add_owners(GString *out, const struct owners_view *view, const struct layout *layout,
                     const bool *in_file);
