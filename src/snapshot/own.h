/* This process as the subject of a snapshot. */
#pragma once

#include "os/residency.h"
#include "snapshot/job.h"
#include "snapshot/subject.h"

/* This struct points into itself, so it must not move. */
struct own_subject {
    struct subject subject;
    struct memory_reader memory;
    const struct snapshot_job *job;
    int page_map; /* -1 until it is needed */

    /* Which OS pages have been touched, around the address that was last asked about. */
    struct range window;
    uintptr_t next; /* where the last read of a long range stopped, or 0 */
    unsigned char touched[OS_PAGES_AT_A_TIME];
};

/* `job` may be NULL. */
void own_subject_start(struct own_subject *own, const struct snapshot_job *job);
void own_subject_end(struct own_subject *own);
