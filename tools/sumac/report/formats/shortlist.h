/* The groups that get a place on the screen. One leak can come through hundreds of stacks, and
 * must not push the next leak off it. */
#pragma once

#include "report/analysis.h"

struct entry {
    guint rank;  /* the index in `ranked` */
    guint alike; /* lesser groups that it stands for: of its line, with its trend, as lost or not */
    struct tally alike_live;
};

/* Up to `most` entries, worst first. Unless it `folds`, each stands for itself alone. */
GArray *shortlist(const struct analysis *analysis, guint most, bool folds);
