/* Memory that the game keeps from its children, by MADV_DONTFORK or MADV_WIPEONFORK. A copy of the
 * process would lack it too, so it is read into stand-ins, which the copy moves into its place.
 *
 * Lifting the advice for a moment would be quicker. But threads can map and fork while the world is
 * stopped, and the game would then find the advice missing, or on the wrong memory. */
#pragma once

#include "base/array.h"

struct withheld {
    bool only_heap; /* set by the caller, if nothing but the blocks' headers will be read */
    struct array stand_ins;
    uint64_t bytes_read;
    uint64_t missing_bytes; /* resident, anonymous and private, and with no stand-in */
    bool is_incomplete;     /* some memory that may hold pointers has no stand-in */
};

/* Whether the game withholds any memory. Finding that out is slow, so ask before the world is
 * stopped. */
bool withheld_exists(bool only_heap);

/* withheld_read makes the stand-ins, with the world stopped. Once the process has been copied, the
 * copy calls withheld_restore before it maps anything, and the game calls withheld_release. */
void withheld_read(struct withheld *withheld);
void withheld_restore(struct withheld *withheld);
void withheld_release(struct withheld *withheld);

/* For a copy that was made without stand-ins, after proc_measure_instead. Maps zeros where the
 * game's memory is missing, so that nothing else takes those addresses. */
void withheld_fill_gaps(void);
