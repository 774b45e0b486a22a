/* A cache of the rules of the return addresses seen so far, shared by all threads. It has a fixed
 * size, of about 2 MB. When all of a key's slots are full, one is overwritten.
 *
 * There is no lock. An entry stores its key XORed with its contents, so an entry that is torn by a
 * concurrent write matches no key. That is also why every access can be relaxed. */
#pragma once

#include "stack/dwarf/rule.h"

#include <stdatomic.h>

enum {
    RULE_CACHE_ENTRIES = 1 << 16,
    RULE_CACHE_PROBES = 16, /* slots in which an entry may be */
};

struct rule_entry {
    _Alignas(32) _Atomic uint64_t mixed_key;
    _Atomic uint64_t rule; /* never 0 in an entry in use */
    _Atomic uint64_t hash;
};

extern HIDDEN struct rule_entry *rule_cache;

/* It may be called again, by any thread. */
bool rule_cache_start(void);

/* Neighbouring calls get neighbouring entries, so hot code touches few OS pages of the cache. */
ALWAYS_INLINE struct rule_entry *rule_cache_first_probe(uint64_t key) {
    return &rule_cache[key / 4 % RULE_CACHE_ENTRIES];
}

/* Returns the entry's key: 0, with a rule of no kind, if it is empty. */
ALWAYS_INLINE uint64_t rule_entry_read(const struct rule_entry *entry, struct return_site *site) {
    uint64_t rule = atomic_load_explicit(&entry->rule, memory_order_relaxed);
    site->hash = atomic_load_explicit(&entry->hash, memory_order_relaxed);
    __builtin_memcpy(&site->rule, &rule, sizeof rule);
    return atomic_load_explicit(&entry->mixed_key, memory_order_relaxed) ^ rule ^ site->hash;
}

ALWAYS_INLINE bool rule_cache_find(uint64_t key, struct return_site *site) {
    const struct rule_entry *first = rule_cache_first_probe(key);
    for (const struct rule_entry *entry = first; entry < first + RULE_CACHE_PROBES; entry++)
        if (rule_entry_read(entry, site) == key) return site->rule.kind != 0;
    return false;
}

void rule_cache_add(uint64_t key, struct return_site site);

/* Drops the rules for return addresses in this code. */
void rule_cache_forget(uintptr_t start, size_t size);
