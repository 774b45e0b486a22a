/* Finding the pointers that will dangle once a heap is destroyed. It is for a copy of the process
 * that was made while the world was stopped. */
#pragma once

#include "snapshot/job.h"
#include "snapshot/subject.h"

enum holder_kind { HOLDER_GLOBAL, HOLDER_THREAD_LOCAL, HOLDER_BLOCK };

/* The pointers from one variable, one thread's variables or the blocks of one site, to the blocks
 * of one site. All but the count describe the first of them. */
struct dangling {
    uint64_t key; /* the same whenever this holder and this site are found again */
    uint64_t count;
    enum holder_kind kind;
    uintptr_t address;   /* of the pointer */
    struct block holder; /* for HOLDER_BLOCK */
    uint32_t thread;     /* for HOLDER_THREAD_LOCAL */
    struct block target;
};

/* Appends to `groups`, the globals first. `job` lists the threads. It reads the subject's layout.
 * False if that is unknown, or memory runs out. */
bool dangling_find(unsigned heap, const struct snapshot_job *job, struct subject *own,
                   struct array *groups);
