#include "stack/rule_cache.h"

#include "os/map.h"

struct rule_entry *rule_cache;

bool rule_cache_start(void) {
    rule_cache = os_map_private((RULE_CACHE_ENTRIES + RULE_CACHE_REACH) * sizeof *rule_cache);
    return rule_cache != NULL;
}

static void write_entry(struct rule_entry *entry, uint64_t key, struct return_site site) {
    uint64_t rule;
    __builtin_memcpy(&rule, &site.rule, sizeof rule);
    atomic_store_explicit(&entry->rule, rule, memory_order_relaxed);
    atomic_store_explicit(&entry->hash, site.hash, memory_order_relaxed);
    atomic_store_explicit(&entry->mixed_key, key ^ rule ^ site.hash, memory_order_relaxed);
}

void rule_cache_add(uint64_t key, struct return_site site) {
    struct rule_entry *home = rule_cache_home(key);
    unsigned i = 0;
    while (i < RULE_CACHE_REACH && atomic_load_explicit(&home[i].rule, memory_order_relaxed)) i++;
    write_entry(home + (i < RULE_CACHE_REACH ? i : site.hash % RULE_CACHE_REACH), key, site);
}

static void forget_if_within(struct rule_entry *entry, uintptr_t start, size_t size) {
    struct return_site site;
    if (rule_entry_read(entry, &site) - start <= size)
        write_entry(entry, 0, (struct return_site){0});
}

void rule_cache_forget(uintptr_t start, size_t size) {
    const size_t all = RULE_CACHE_ENTRIES + RULE_CACHE_REACH;
    size_t first = rule_cache_home(start) - rule_cache;
    /* Counting on from the last home passes the entries beyond it before it wraps. */
    size_t count = min_size(size / 4 + 2 + 2 * RULE_CACHE_REACH, all);
    for (size_t i = 0; i < count; i++)
        forget_if_within(&rule_cache[(first + i) % all], start, size);
}
