#include "track/blocks/mappings.h"

#include "base/tree.h"
#include "os/clock.h"
#include "os/map.h"
#include "os/private_map.h"
#include "track/core/counts.h"
#include "track/core/flag.h"
#include "track/core/site.h"

struct entry {
    struct tree_node node; /* keyed by the end */
    struct game_mapping mapping;
};

static struct os_lock lock;
static struct tree tree;
static struct pool pool = PRIVATE_POOL;
static struct free_list free_entries;

/* Relaxed, and raised under the lock. The game itself orders a mapping before its unmapping. */
static _Atomic uint64_t last_serial;

static struct entry *first_above(uintptr_t address) {
    struct tree_node *node = tree_ceiling(&tree, address, 1);
    return node ? CONTAINER_OF(node, struct entry, node) : NULL;
}

/* Without memory the range has no record, and shows among the other mappings. */
static void insert(struct game_mapping mapping) {
    struct entry *entry = pool_reuse(&pool, &free_entries, sizeof *entry, _Alignof(struct entry));
    if (!entry) return;
    *entry = (struct entry){{.major = mapping.end}, mapping};
    tree_insert(&tree, &entry->node);
}

static void cut_out(struct entry *entry, struct range range) {
    struct game_mapping below = entry->mapping;
    below.end = range.start;
    if (entry->mapping.end > range.end) {
        entry->mapping.start = range.end;
    } else {
        tree_remove(&tree, &entry->node);
        free_list_push(&free_entries, entry);
    }
    if (below.start < below.end) insert(below);
}

static void remove_range(struct range range, uint64_t serial) {
    for (uintptr_t at = range.start; at < range.end;) {
        struct entry *entry = first_above(at);
        if (!entry || entry->mapping.start >= range.end) return;
        at = entry->mapping.end;
        if (entry->mapping.serial <= serial) cut_out(entry, range);
    }
}

static struct range os_pages_of(uintptr_t start, size_t size) {
    return (struct range){start, start + align_up(size, os_page_size())};
}

void mappings_add(uintptr_t start, size_t size, bool resized, const void *caller) {
    KEEP_ERRNO();
    if (thread_is_interrupted()) return;
    struct range range = os_pages_of(start, size);
    uint64_t last = counts_last_number();
    struct game_mapping mapping = {range.start,
                                   range.end,
                                   .number = last + (last == flag_last_number()),
                                   .time_ns = os_now_ns(),
                                   .site = site_here(caller),
                                   .tag = (uint8_t)scopes_tag(scopes_state()),
                                   .state = scopes_state(),
                                   .resized = resized};
    track_enter();
    os_lock(&lock);
    remove_range(range, UINT64_MAX);
    mapping.serial = ADD_RELAXED(last_serial, 1) + 1;
    insert(mapping);
    os_unlock(&lock);
    track_leave();
}

uint64_t mappings_serial(void) {
    return LOAD_RELAXED(last_serial);
}

void mappings_remove(uintptr_t start, size_t size, uint64_t serial) {
    KEEP_ERRNO();
    if (!serial || thread_is_interrupted()) return;
    track_enter();
    os_lock(&lock);
    remove_range(os_pages_of(start, size), serial);
    os_unlock(&lock);
    track_leave();
}

const struct game_mapping *mappings_first_above(uintptr_t address) {
    ASSERT(world_is_stopped(), "the mappings are read while they cannot change");
    struct entry *entry = first_above(address);
    return entry ? &entry->mapping : NULL;
}
