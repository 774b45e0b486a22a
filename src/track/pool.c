#include "track/pool.h"

#include "os/map.h"

void *pool_take(struct pool *pool) {
    void **record = pool->returned;
    if (record) {
        pool->returned = *record;
        return record;
    }
    if (pool->unused == pool->unused_end) {
        size_t size = pool->mapped_records * pool->record_size;
        char *more = os_map_private(size);
        if (!more) return NULL;
        pool->unused = more;
        pool->unused_end = more + size;
    }
    pool->unused += pool->record_size;
    return pool->unused - pool->record_size;
}

void pool_return(struct pool *pool, void *record) {
    *(void **)record = pool->returned;
    pool->returned = record;
}
