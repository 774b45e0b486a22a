#include "track/blocks/mappings.h"

#include "base/tree.h"
#include "os/map.h"
#include "os/private_map.h"
#include "track/core/flag.h"
#include "track/core/site.h"
#include "track/threads/backlog.h"
#include "track/threads/numbers.h"

struct entry {
    struct tree_node node; /* keyed by the end */
    struct game_mapping mapping;
};

static struct backlog backlog;
static struct tree tree;
static struct pool pool = PRIVATE_POOL;
static struct free_list free_entries;

/* Relaxed: the game itself orders a mapping before its unmapping. */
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

/* With `adds`, a mapping to record. Otherwise a range, in which the records up to mapping.serial
 * are forgotten. */
struct change {
    struct game_mapping mapping;
    bool adds;
};

static void apply(const void *item, size_t count, bool is_last) {
    (void)count, (void)is_last;
    const struct change *change = item;
    remove_range((struct range){change->mapping.start, change->mapping.end},
                 change->adds ? UINT64_MAX : change->mapping.serial);
    if (change->adds) insert(change->mapping);
}

static void submit(struct change change) {
    track_enter();
    backlog_do(&backlog, apply, &change, sizeof change, 1);
    track_leave();
}

void mappings_add(uintptr_t start, size_t size, bool resized, const void *caller) {
    KEEP_ERRNO();
    if (thread_is_interrupted()) return;
    struct range range = os_pages_of(start, size);
    uint64_t last = numbers_last();
    struct game_mapping mapping = {range.start,
                                   range.end,
                                   .serial = ADD_RELAXED(last_serial, 1) + 1,
                                   .number = last + (last == flag_last_number()),
                                   .flags_before = flag_total(),
                                   .site = site_here(caller),
                                   .tag = (uint8_t)scopes_tag(scopes_state()),
                                   .state = scopes_state(),
                                   .resized = resized};
    submit((struct change){mapping, .adds = true});
}

uint64_t mappings_serial(void) {
    return LOAD_RELAXED(last_serial);
}

void mappings_remove(uintptr_t start, size_t size, uint64_t serial) {
    KEEP_ERRNO();
    if (!serial || thread_is_interrupted()) return;
    struct range range = os_pages_of(start, size);
    submit((struct change){{range.start, range.end, .serial = serial}, .adds = false});
}

const struct game_mapping *mappings_first_above(uintptr_t address) {
    ASSERT(world_is_stopped(), "the mappings are read while they cannot change");
    if (backlog_lock(&backlog)) os_unlock(&backlog.lock); /* applies the changes that are waiting */
    struct entry *entry = first_above(address);
    return entry ? &entry->mapping : NULL;
}
