/* Records of one size, in Sumac's own memory, which is never unmapped. The pool's user guards it
 * with a lock. */
#pragma once

#include "os/base.h"

struct pool {
    size_t record_size;
    size_t mapped_records; /* at a time */
    char *unused, *unused_end;
    void *returned; /* linked through their first words */
};

#define POOL_OF(type, records)                                                                     \
    { .record_size = sizeof(type), .mapped_records = (records) }

/* A record that is zero if it is new, or NULL if memory is exhausted. */
void *pool_take(struct pool *pool);

/* Overwrites the record's first word. */
void pool_return(struct pool *pool, void *record);
