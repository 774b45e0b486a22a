#include "mark.h"

#include "access.h"
#include "crew.h"
#include "roots.h"

/* Below this, waking a helper takes longer than the marking that it would save. */
enum { OBJECTS_FOR_EACH_MARKER = 4096 };

/* Finishes the work that was dropped when memory ran out. */
static void mark_deferred(struct marker *marker) {
    while (marker->deferred) {
        marker->deferred = false;
        for (size_t index = 0; set_find(SET_LIVE, &index); index++) {
            if (table_header(index)->mark != MARK_DEFERRED) continue;
            marker_add_root(marker, table_header(index));
            while (marker_run(marker)) continue;
        }
    }
}

void mark_from_roots(const struct sumac_gc_config *config) {
    static struct marker leader;
    marker_start(&leader, leader.colour == MARK_EVEN ? MARK_ODD : MARK_EVEN, NULL);
    access_set_scanning(true);
    for (size_t index = 0; set_find(SET_ANCHORED, &index); index++)
        if (is_root(table_header(index), config->keep_flags))
            marker_add_root(&leader, table_header(index));
    EACH_LINK(at, &holders)
    marker_add_holder(&leader, HOLDER_OF(at)->address, HOLDER_OF(at)->layout);

    crew_mark(&leader, smaller(config->mark_threads - 1, table.live / OBJECTS_FOR_EACH_MARKER));
    mark_deferred(&leader);
    access_set_scanning(false);
    marker_stop(&leader);
}
