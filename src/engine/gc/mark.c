#include "mark.h"

#include "core/access.h"
#include "core/roots.h"
#include "mark_workers.h"

/* With fewer objects than this, waking a worker takes longer than the marking that it would
 * save. */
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
    static struct marker main_marker;
    marker_start(&main_marker, main_marker.colour == MARK_EVEN ? MARK_ODD : MARK_EVEN, NULL);
    access_set_scanning(true);
    for (size_t index = 0; set_find(SET_MAYBE_ROOT, &index); index++)
        if (is_root(table_header(index), config->keep_flags))
            marker_add_root(&main_marker, table_header(index));
    EACH_LINK(at, &holders) {
        marker_add_holder(&main_marker, HOLDER_OF(at)->address, HOLDER_OF(at)->layout);
    }

    mark_workers_run(&main_marker,
                     smaller(config->mark_threads - 1, table.live / OBJECTS_FOR_EACH_MARKER));
    mark_deferred(&main_marker);
    access_set_scanning(false);
    marker_stop(&main_marker);
}
