#include "track/blocks/registry.h"

#include "os/output.h"
#include "os/private_map.h"
#include "track/core/intern.h"
#include "track/core/level.h"
#include "track/core/site.h"
#include "track/core/tag.h"
#include "track/hooks/hooks.h"
#include "track/profile/profile.h"
#include "track/threads/numbers.h"

static struct os_lock lock;
static struct pool pool = PRIVATE_POOL;
static struct free_list free_entries, free_details;

struct block_registry block_registry;

/* The node's entry, or NULL if `node` is NULL or of another family. */
static struct registry_entry *entry_in(const char *family, struct tree_node *node) {
    return node && node->major == (uintptr_t)family
               ? CONTAINER_OF(node, struct registry_entry, node)
               : NULL;
}

static struct registry_entry *find_floor(const char *family, uint64_t address) {
    return entry_in(family, tree_floor(&block_registry.tree, (uintptr_t)family, address));
}

static void count(const struct block *block, int sign) {
    if (!block_state_is_numbered(block->state)) return;
    struct registry_totals totals = registry_get_totals(block->is_gpu);
    ASSERT(os_is_locked(&lock) && (sign > 0 || totals.blocks), "the registry counts its blocks");
    STORE_RELAXED(block_registry.live_blocks[block->is_gpu], totals.blocks + sign);
    STORE_RELAXED(block_registry.live_bytes[block->is_gpu], totals.bytes + sign * block->size);
}

/* Takes a range out of the tree, and returns its entries as a list in order of address. */
static struct registry_entry *remove_range(const char *family, uint64_t first, uint64_t last) {
    struct registry_entry *list = NULL, **end = &list;
    struct registry_entry *entry =
        entry_in(family, tree_ceiling(&block_registry.tree, (uintptr_t)family, first));
    while (entry && entry->block.address <= last) {
        struct registry_entry *next = entry_in(family, tree_next(&entry->node));
        tree_remove(&block_registry.tree, &entry->node);
        count(&entry->block, -1);
        *end = entry;
        end = &entry->next_removed;
        entry = next;
    }
    *end = NULL;
    return list;
}

static void insert(struct registry_entry *entry, const struct block *block) {
    entry->node = (struct tree_node){.major = (uintptr_t)block->family, .minor = block->address};
    entry->block = *block;
    entry->details = NULL;
    tree_insert(&block_registry.tree, &entry->node);
    count(block, 1);
}

static void enter(void) {
    track_enter();
    os_lock(&lock);
}

static void leave(void) {
    os_unlock(&lock);
    track_leave();
}

/* Subtracts `old` from its tag and adds `made`; either may be NULL. A GPU object counts in the
 * profile instead. Call this outside the critical section. */
static void account(const struct block *old, const struct block *made) {
    if ((old ?: made)->is_gpu)
        profile_count_gpu(old, made);
    else
        tag_move(old, made);
}

/* Tells the tags and the hooks of removed entries, outside the critical section, and frees them. */
static void release(struct registry_entry *list, const void *caller) {
    uint32_t site = hooks_want_frees() ? site_here(caller) : 0;
    for (struct registry_entry *entry = list; entry; entry = entry->next_removed) {
        account(&entry->block, NULL);
        if (hooks_want_frees()) hooks_on_free(&entry->block, site);
    }
    enter();
    for (struct registry_entry *entry = list; entry; entry = list) {
        list = entry->next_removed;
        if (entry->details) free_list_push(&free_details, entry->details);
        free_list_push(&free_entries, entry);
    }
    leave();
}

static void warn_of_no_memory(void) {
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&warned))
        os_message("memory is exhausted, so some registered blocks will be missing from dumps");
}

static void add(struct block block, const void *caller) {
    if (os_in_locked_section()) return;
    const char *interned = block.family ? intern_text(block.family) : NULL;
    if (block.family && !interned) return warn_of_no_memory();
    block.family = interned;
    block.registered = true;
    bool is_tracked = block.is_gpu || level_now() != LEVEL_OFF;
    block.site = is_tracked ? site_here(caller) : 0;
    if (block.is_gpu && !(block.site = site_for_gpu(block.site, interned)))
        return warn_of_no_memory();
    block.state = is_tracked ? scopes_state() : BLOCK_UNTRACKED;
    block.tag = scopes_tag(scopes_state());

    enter();
    struct registry_entry *replaced = remove_range(interned, block.address, block.address);
    block.resized = replaced && block.is_gpu;
    struct registry_entry *entry =
        pool_reuse(&pool, &free_entries, sizeof *entry, _Alignof(struct registry_entry));
    if (entry && block_state_is_numbered(block.state)) {
        block.number = numbers_next(this_thread);
        block.ordinal = counts_next_ordinal(this_thread, site_get(block.site)->stack);
    }
    if (entry) insert(entry, &block);
    leave();

    if (replaced) release(replaced, caller);
    if (!entry) return warn_of_no_memory();
    if (hooks_active()) hooks_on_alloc(&block);
    account(NULL, &block);
}

void registry_add(const char *family, uint64_t address, uint64_t size, const void *caller) {
    add((struct block){.address = address, .size = size, .family = family}, caller);
}

void registry_add_gpu(const char *kind, uint64_t handle, uint64_t size, const void *caller) {
    add((struct block){.address = handle, .size = size, .family = kind, .is_gpu = true}, caller);
}

/* Gives the entry details if it has none. False if memory is exhausted. */
static bool obtain_details(struct registry_entry *entry) {
    if (entry->details) return true;
    entry->details =
        pool_reuse(&pool, &free_details, sizeof *entry->details, _Alignof(struct free_list));
    if (entry->details) *entry->details = (struct registry_details){0};
    return entry->details;
}

static void set_label(struct registry_entry *entry, const char *label) {
    if (label ? obtain_details(entry) : entry->details != NULL)
        text_copy(entry->details->label, REGISTRY_LABEL_MAX, label ?: "");
}

static struct registry_entry *find_gpu_object(const char *interned, uint64_t handle) {
    struct registry_entry *entry = find_floor(interned, handle);
    return entry && entry->block.address == handle && entry->block.is_gpu ? entry : NULL;
}

void registry_update_gpu(const char *kind, uint64_t handle, uint64_t size, const char *label) {
    const char *interned = os_in_locked_section() ? NULL : intern_text(kind);
    if (!interned) return;
    struct block old = {0}, changed;
    enter();
    struct registry_entry *entry = find_gpu_object(interned, handle);
    if (entry) {
        old = entry->block;
        count(&old, -1);
        entry->block.size = size;
        count(&entry->block, 1);
        set_label(entry, label);
        changed = entry->block;
    }
    leave();
    if (old.is_gpu && old.size != size) profile_count_gpu(&old, &changed);
}

void registry_describe_gpu(const char *kind, uint64_t handle, const sumac_gpu_shape *shape) {
    const char *interned = os_in_locked_section() ? NULL : intern_text(kind);
    if (!interned) return;
    enter();
    struct registry_entry *entry = find_gpu_object(interned, handle);
    if (entry && obtain_details(entry)) entry->details->shape = *shape;
    leave();
}

void registry_remove(const char *family, uint64_t first, uint64_t last, const void *caller) {
    if (os_in_locked_section()) return;
    const char *interned = family ? intern_text(family) : NULL;
    if (family && !interned) return;
    enter();
    struct registry_entry *list = remove_range(interned, first, last);
    leave();
    if (list) release(list, caller);
}

bool registry_find_before(const char *interned_family, uint64_t address, struct block *block) {
    if (os_in_locked_section()) return false;
    os_lock(&lock);
    struct registry_entry *entry = find_floor(interned_family, address);
    bool is_found = entry && entry->block.state != BLOCK_UNTRACKED;
    if (is_found) *block = entry->block;
    os_unlock(&lock);
    return is_found;
}

void registry_mark_forever(uint64_t address) {
    os_lock(&lock);
    struct registry_entry *entry = find_floor(NULL, address);
    if (entry && entry->block.state == BLOCK_LIVE) entry->block.state = BLOCK_FOREVER;
    os_unlock(&lock);
}

struct registry_totals registry_get_totals(bool of_gpu) {
    return (struct registry_totals){LOAD_RELAXED(block_registry.live_blocks[of_gpu]),
                                    LOAD_RELAXED(block_registry.live_bytes[of_gpu])};
}
