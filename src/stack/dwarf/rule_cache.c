#include "stack/dwarf/rule_cache.h"

#include "os/private_map.h"

struct rule_entry *rule_cache;

bool rule_cache_start(void) {
    return os_map_private_once((void *_Atomic *)&rule_cache,
                               (RULE_CACHE_ENTRIES + RULE_CACHE_PROBES) * sizeof *rule_cache);
}

static void write_entry(struct rule_entry *entry, uint64_t key, struct return_site site) {
    uint64_t rule;
    __builtin_memcpy(&rule, &site.rule, sizeof rule);
    atomic_store_explicit(&entry->rule, rule, memory_order_relaxed);
    atomic_store_explicit(&entry->hash, site.hash, memory_order_relaxed);
    atomic_store_explicit(&entry->mixed_key, key ^ rule ^ site.hash, memory_order_relaxed);
}

void rule_cache_add(uint64_t key, struct return_site site) {
    struct rule_entry *slots = rule_cache_first_probe(key);
    unsigned i = 0;
    while (i < RULE_CACHE_PROBES && atomic_load_explicit(&slots[i].rule, memory_order_relaxed)) i++;
    write_entry(slots + (i < RULE_CACHE_PROBES ? i : site.hash % RULE_CACHE_PROBES), key, site);
}

static void forget_if_within(struct rule_entry *entry, uintptr_t start, size_t size) {
    struct return_site site;
    if (rule_entry_read(entry, &site) - start <= size)
        write_entry(entry, 0, (struct return_site){0});
}

void rule_cache_forget(uintptr_t start, size_t size) {
    const size_t all = RULE_CACHE_ENTRIES + RULE_CACHE_PROBES;
    size_t first = rule_cache_first_probe(start) - rule_cache;
    /* The count includes the extra slots at the table's end, which the loop passes before it
     * wraps. */
    size_t count = min_size(size / 4 + 2 + 2 * RULE_CACHE_PROBES, all);
    for (size_t i = 0; i < count; i++)
        forget_if_within(&rule_cache[(first + i) % all], start, size);
}
