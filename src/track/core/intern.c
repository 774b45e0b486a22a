#include "track/core/intern.h"

#include "os/private_map.h"

#include <string.h>

enum { BUCKETS = 1 << 15 };

struct entry {
    struct entry *_Atomic next;
    uint32_t size;
    _Atomic uint32_t word;
    _Alignas(8) char bytes[];
};

struct os_lock tables_lock;

/* A link changes once, from NULL to a finished entry. Sequentially consistent. */
static struct entry *_Atomic buckets[BUCKETS];
static struct shared_pool pool = PRIVATE_POOL;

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

static struct entry *new_entry(const void *bytes, size_t size) {
    struct entry *entry = shared_pool_alloc(&pool, sizeof *entry + size, _Alignof(struct entry));
    if (!entry) return NULL;
    entry->size = size;
    memcpy(entry->bytes, bytes, size);
    return entry;
}

const void *intern(const void *bytes, size_t size) {
    struct entry *_Atomic *link = &buckets[hash_of(bytes, size) % BUCKETS];
    for (struct entry *made = NULL;;) {
        struct entry *entry = *link;
        if (!entry && !made && !(made = new_entry(bytes, size))) return NULL;
        if (!entry && atomic_compare_exchange_strong(link, &entry, made)) return made->bytes;
        if (entry->size == size && memcmp(entry->bytes, bytes, size) == 0) return entry->bytes;
        link = &entry->next;
    }
}

const char *intern_text(const char *text) {
    return intern(text, strlen(text) + 1);
}

_Atomic uint32_t *intern_word(const void *interned) {
    return &CONTAINER_OF(interned, struct entry, bytes)->word;
}
