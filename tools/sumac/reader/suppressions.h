/* Reads the rules that hide blocks, and keeps a tally of what each rule hid.
 *
 * A file is UTF-8 or UTF-16, with any line ends, and up to 1 MB. It may mix three kinds of rule:
 *
 * - Sumac's: module:, file:, function: or any:, and a pattern (symbols/pattern.h).
 * - LeakSanitizer's: leak:TEXT. malloc and operator new are not frames here, so no rule matches
 *   them.
 * - Valgrind's entries, in braces (valgrind.h).
 *
 * The first two kinds hide a block if any frame of its stack matches. */
#pragma once

#include "reader/tally.h"
#include "symbols/pattern.h"

typedef struct suppressions {
    GPtrArray *patterns; /* one for each rule, to give to a matcher */
    GPtrArray *entries;  /* for each rule, Valgrind's entry or NULL */
    bool has_entries;    /* some rule is Valgrind's */
    bool has_foreign;    /* some rule is Valgrind's or LeakSanitizer's */
    GArray *hidden;      /* a tally for each rule */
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
