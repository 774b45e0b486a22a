/* Rules that hide blocks, and the tally of what each hid. docs/report.md describes the file. */
#pragma once

#include "report/snapshot.h"

struct tally {
    uint64_t blocks, bytes;
};

static inline void tally_add(struct tally *tally, struct tally more) {
    tally->blocks += more.blocks;
    tally->bytes += more.bytes;
}

struct suppressions {
    GPtrArray *patterns; /* one for each rule, to give to a matcher */
    GArray *hidden;      /* a tally for each rule */
};

struct suppressions *suppressions_new(void);
void suppressions_free(struct suppressions *suppressions);
typedef struct suppressions Suppressions;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Suppressions, suppressions_free)

/* The error names the first bad line. The rules of the good lines are added even so. */
bool suppressions_parse(struct suppressions *suppressions, const char *data, size_t size,
                        const char *path, GError **error);
bool suppressions_read(struct suppressions *suppressions, const char *path, GError **error);

/* Reads the files that the user names, refusing a bad one, and then the one that the game was
 * started with, which only draws a warning: the snapshot may have come from another machine. */
bool suppressions_read_all(struct suppressions *suppressions, char **paths,
                           const struct snapshot *snapshot, GError **error);

void suppressions_count(struct suppressions *suppressions, int rule, struct tally hidden);
struct tally suppressions_total(const struct suppressions *suppressions);
