/* Rules that hide blocks, and the tally of what each hid. docs/report.md describes the file. */
#pragma once

#include "reader/tally.h"
#include "symbols/pattern.h"

typedef struct suppressions {
    GPtrArray *patterns;           /* one for each rule, to give to a matcher */
    GPtrArray *entries;            /* for each rule, Valgrind's entry or NULL */
    bool has_entries, has_foreign; /* the second counts LeakSanitizer's rules too */
    GArray *hidden;                /* a tally for each rule */
} Suppressions;

struct suppressions *suppressions_new(void);
void suppressions_free(struct suppressions *suppressions);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Suppressions, suppressions_free)

/* The error names the first bad line. The rules on all the good lines are still added. */
bool suppressions_parse(struct suppressions *suppressions, const char *data, size_t size,
                        const char *path, GError **error);
bool suppressions_read(struct suppressions *suppressions, const char *path, GError **error);

/* Reads the files in `paths`, and fails on a bad one. Then reads the file named in the game's
 * options. A problem there is only a warning, since the snapshot may be from another machine. */
bool suppressions_read_all(struct suppressions *suppressions, char **paths,
                           const struct snapshot *snapshot, GError **error);

struct tally suppressions_total(const struct suppressions *suppressions);
