/* The subject is the process that a snapshot is of. It may be this process, a stopped process, or
 * one in a core file. The walk and the scan reach the subject only through this struct. */
#pragma once

#include "snapshot/root.h"
#include "snapshot/scan/layout.h"

typedef void mapping_visitor(const struct mapping *mapping, void *context);

struct subject {
    const struct root *root;
    struct tracker_view tracker; /* also has the reader of the subject's memory */
    uintptr_t entry;             /* an address in the program's module */

    /* each_mapping returns false if the mappings are unknown. name_thread may leave the name
     * empty. */
    bool (*each_mapping)(const struct subject *subject, mapping_visitor *visit, void *context);
    void (*name_thread)(const struct subject *subject, uint32_t id, char *name, size_t size);

    struct layout layout; /* empty until it is read */
};

static inline const struct memory_reader *subject_memory(const struct subject *subject) {
    return subject->tracker.memory;
}
