#include "track/core/intern.h"

#include "os/private_map.h"

#include <string.h>

enum { BUCKETS = 1 << 15 };

struct entry {
    struct entry *next;
    uint32_t size;
    _Atomic uint32_t word;
    _Alignas(8) char bytes[];
};

struct os_lock tables_lock;

/* A release store adds a finished entry, and pairs with the acquire in find. */
static struct entry *_Atomic buckets[BUCKETS];
static struct pool pool = PRIVATE_POOL;

static uint32_t hash_of(const char *bytes, size_t size) {
    uint64_t hash = size;
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        uint64_t word = 0;
        if (size - at >= sizeof word)
            memcpy(&word, bytes + at, sizeof word);
        else
            for (size_t i = at; i < size; i++) word = word << 8 | (unsigned char)bytes[i];
        hash = hash_mix(hash, word);
    }
    return (uint32_t)hash;
}

static struct entry *find(struct entry *_Atomic *bucket, const void *bytes, size_t size) {
    struct entry *entry = atomic_load_explicit(bucket, memory_order_acquire);
    while (entry && (entry->size != size || memcmp(entry->bytes, bytes, size) != 0))
        entry = entry->next;
    return entry;
}

static struct entry *add(struct entry *_Atomic *bucket, const void *bytes, size_t size) {
    struct entry *entry = pool_alloc(&pool, sizeof *entry + size, _Alignof(struct entry));
    if (!entry) return NULL;
    entry->next = atomic_load_explicit(bucket, memory_order_relaxed);
    entry->size = size;
    memcpy(entry->bytes, bytes, size);
    atomic_store_explicit(bucket, entry, memory_order_release);
    return entry;
}

const void *intern(const void *bytes, size_t size) {
    struct entry *_Atomic *bucket = &buckets[hash_of(bytes, size) % BUCKETS];
    struct entry *entry = find(bucket, bytes, size);
    if (!entry && !os_in_locked_section()) {
        os_lock(&tables_lock);
        entry = find(bucket, bytes, size);
        if (!entry) entry = add(bucket, bytes, size);
        os_unlock(&tables_lock);
    }
    return entry ? entry->bytes : NULL;
}

const char *intern_text(const char *text) {
    return intern(text, strlen(text) + 1);
}

_Atomic uint32_t *intern_word(const void *interned) {
    return &CONTAINER_OF(interned, struct entry, bytes)->word;
}
