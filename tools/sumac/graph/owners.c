#include "graph/owners.h"

#include "common/progress.h"

enum {
    /* Deeper blocks join their owner's entry. Nobody reads further down, and the limit makes it
     * safe to walk the tree by recursion. */
    MOST_DEPTH = 48,
    /* A heap with no pattern could have an entry for every block. Once there are MOST_ENTRIES, or
     * entries × snapshots reaches MOST_FIGURES, only large owners get new entries. The rest are
     * summed as OWNER_OTHERS. */
    MOST_ENTRIES = 200 * 1000,
    MOST_FIGURES = 10 * 1000 * 1000,
    /* An owner is large if it retains over 1/1000 of the heap. */
    PARTS_OF_HEAP = 1000,
};

/* The sum of the newest snapshot's blocks that belong to both `whole` and `part`, such as an entry
 * and a site. */
struct share {
    uint32_t whole, part;
    uint64_t objects, bytes;
};

struct merger {
    struct owners *owners;
    GHashTable *by_key;
    /* Like `by_key`, but with `offset` in place of `variant`; has the first entry for each such
     * key. */
    GHashTable *by_place;
    GHashTable *entry_kinds, *entry_sites, *kind_sites; /* of struct share */

    /* The remaining fields describe the snapshot that is being added. */
    guint snapshot;
    bool is_newest;
    const struct retention *retention;
    uint32_t *kind_of, *entry_of;
    bool *links;
};

static guint hash_with(const struct owner_entry *owner, uint64_t last) {
    return (g_direct_hash(owner->parent) * 31 + g_direct_hash(owner->name)) * 31 +
           g_int64_hash(&last);
}

static bool are_namesakes(const struct owner_entry *a, const struct owner_entry *b) {
    return a->parent == b->parent && a->role == b->role && a->name == b->name;
}

static guint key_hash(const void *owner) {
    return hash_with(owner, ((const struct owner_entry *)owner)->variant);
}

static gboolean key_equal(const void *left, const void *right) {
    const struct owner_entry *a = left, *b = right;
    return are_namesakes(a, b) && a->variant == b->variant;
}

static guint place_hash(const void *owner) {
    return hash_with(owner, ((const struct owner_entry *)owner)->offset);
}

static gboolean place_equal(const void *left, const void *right) {
    const struct owner_entry *a = left, *b = right;
    return are_namesakes(a, b) && a->offset == b->offset;
}

static guint share_hash(const void *key) {
    const struct share *share = key;
    return share->whole * 0x9e3779b1U + share->part;
}

static gboolean share_equal(const void *left, const void *right) {
    const struct share *a = left, *b = right;
    return a->whole == b->whole && a->part == b->part;
}

/* Adds `more` to the share with the same `whole` and `part`, and returns that share's bytes. */
static uint64_t add_share(GHashTable *shares, struct share more) {
    struct share *share = g_hash_table_lookup(shares, &more);
    if (!share) {
        g_hash_table_add(shares, g_memdup2(&more, sizeof more));
        return more.bytes;
    }
    share->objects += more.objects;
    return share->bytes += more.bytes;
}

static struct owner_entry *entry_at(const struct merger *merger, uint32_t index) {
    return merger->owners->entries->pdata[index];
}

static struct kind *kind_of_node(const struct merger *merger, uint32_t node) {
    return merger->owners->kinds.all->pdata[merger->kind_of[node]];
}

static struct owner_entry key_of(struct owner_entry *parent, enum owner_role role,
                                 const char *name) {
    return (struct owner_entry){parent, role, name, .offset = SNAPSHOT_NONE, .site = SNAPSHOT_NONE};
}

static struct owner_entry *add_entry(struct merger *merger, const struct owner_entry *key) {
    struct owner_entry *entry =
        g_malloc0(sizeof *entry + merger->owners->snapshots * sizeof(uint64_t));
    *entry = *key;
    entry->index = merger->owners->entries->len;
    entry->depth = key->parent ? key->parent->depth + 1 : 0;
    g_ptr_array_add(merger->owners->entries, entry);
    g_hash_table_add(merger->by_key, entry);
    if (!g_hash_table_contains(merger->by_place, entry)) g_hash_table_add(merger->by_place, entry);
    return entry;
}

/* For a key from an older snapshot, finds the entry of a newer snapshot that is the same thing with
 * another size or address: an array that has grown in its place, or a variable in another build.
 * NULL if there is none. */
static struct owner_entry *find_successor(const struct merger *merger,
                                          const struct owner_entry *key) {
    bool is_placed = key->role == OWNER_BLOCKS &&
                     (key->offset != SNAPSHOT_NONE || key->parent->role == OWNER_ROOT);
    if (merger->is_newest || !(is_placed || key->role == OWNER_ROOT)) return NULL;
    struct owner_entry *entry = g_hash_table_lookup(merger->by_place, key);
    if (!entry || !entry->blocks || entry->has_several_offsets) return NULL;
    return key->offset != SNAPSHOT_NONE || entry->count <= 1 ? entry : NULL;
}

static bool has_room_for(const struct merger *merger, uint32_t vertex) {
    const struct owners *owners = merger->owners;
    const struct retention *retention = merger->retention;
    return owners->entries->len < MIN(MOST_ENTRIES, MOST_FIGURES / owners->snapshots) ||
           retention->bytes[vertex] > retention->bytes[retention->holding.top] / PARTS_OF_HEAP;
}

/* Finds or adds the entry with this key. If the tree is full and `vertex` is small, returns the
 * parent's OWNER_OTHERS entry instead. */
static struct owner_entry *enter(struct merger *merger, struct owner_entry key, uint32_t vertex) {
    if (key.parent->role == OWNER_OTHERS) return key.parent;
    struct owner_entry *entry =
        g_hash_table_lookup(merger->by_key, &key) ?: find_successor(merger, &key);
    if (entry) return entry;
    if (key.role == OWNER_LOST || key.role == OWNER_SHARED || has_room_for(merger, vertex))
        return add_entry(merger, &key);
    key = key_of(key.parent, OWNER_OTHERS, NULL);
    return g_hash_table_lookup(merger->by_key, &key) ?: add_entry(merger, &key);
}

/* With several snapshots, only the most direct root tells shared entries apart, because the other
 * roots come and go with stale words. An entry may then cover several sets of roots, and shows the
 * names of the set with the most bytes. */
static struct owner_entry *enter_sharers(struct merger *merger, uint32_t node,
                                         const struct sharers *sharers) {
    struct owner_entry *shared =
        enter(merger, key_of(entry_at(merger, 0), OWNER_SHARED, NULL), node);
    struct owner_entry key = key_of(shared, OWNER_SHARERS, sharers->names[0]);
    key.variant = merger->owners->snapshots > 1 ? 0 : sharers->index;
    key.sharers = *sharers;
    struct owner_entry *entry = enter(merger, key, node);
    if (merger->is_newest && entry->role == OWNER_SHARERS &&
        entry->sharers.index != sharers->index) {
        if (sharers->bytes > entry->sharers.bytes) entry->sharers = *sharers;
        entry->sharers.has_more = true;
    }
    return entry;
}

/* Plumbing has no entry of its own. If an offset in it were shown, the offset would seem to be in
 * the container's owner. */
static bool is_owned_by_plumbing(const struct merger *merger, uint32_t node) {
    uint32_t owner = merger->retention->tree.parent[node];
    return owner < merger->retention->holding.top && kind_of_node(merger, owner)->is_plumbing;
}

static struct owner_entry *enter_node(struct merger *merger, uint32_t node) {
    const struct retention *retention = merger->retention;
    const struct kind *kind = kind_of_node(merger, node);
    const struct sharers *sharers = retention_sharers(retention, node);
    struct owner_entry *parent =
        sharers ? enter_sharers(merger, node, sharers)
                : entry_at(merger, merger->entry_of[retention->tree.parent[node]]);
    if (parent->role == OWNER_BLOCKS && (merger->links[node] || parent->depth >= MOST_DEPTH)) {
        parent->is_linked = true;
        return parent;
    }
    struct way way = retention_way(retention, node);
    if (way.field && parent->depth < MOST_DEPTH &&
        !(parent->role == OWNER_FIELD && merger->links[node] && kind->is_plumbing)) {
        struct owner_entry key = key_of(parent, OWNER_FIELD, way.field);
        key.variant = way.has_others;
        parent = enter(merger, key, node);
    }
    if (kind->is_plumbing) return parent;

    /* All the blocks of one type under a field share an entry, whatever their sizes and offsets. */
    struct owner_entry key = key_of(parent, OWNER_BLOCKS, kind->name);
    if (parent->role != OWNER_FIELD) {
        key.variant = kind->size;
        key.offset = is_owned_by_plumbing(merger, node) ? SNAPSHOT_NONE : way.offset;
    }
    struct owner_entry *entry = enter(merger, key, node);
    if (merger->is_newest && entry->offset != key.offset) entry->has_several_offsets = true;
    return entry;
}

/* Cycles share an entry if they have the same alphabetically first type, and the same smallest size
 * of untyped block (0 if any block has a type). */
static struct owner_entry *enter_cycle(struct merger *merger, uint32_t place,
                                       struct owner_entry *lost) {
    const struct retention *retention = merger->retention;
    uint32_t cycle = retention->tree.order[place];
    struct owner_entry key = key_of(lost, OWNER_CYCLES, NULL);
    key.variant = UINT64_MAX;
    for (uint32_t at = place + 1; at < place + retention->extent[cycle];
         at += retention->extent[retention->tree.order[at]]) {
        const struct kind *kind = kind_of_node(merger, retention->tree.order[at]);
        if (kind->name && !kind->is_plumbing && (!key.name || strcmp(kind->name, key.name) < 0))
            key.name = kind->name;
        key.variant = MIN(key.variant, kind->size);
    }
    return enter(merger, key, cycle);
}

static struct owner_entry *enter_vertex(struct merger *merger, uint32_t place) {
    const struct holding *holding = &merger->retention->holding;
    uint32_t vertex = merger->retention->tree.order[place];
    enum vertex_role role = holding_role(holding, vertex);
    struct owner_entry *top = entry_at(merger, 0);
    if (role == VERTEX_NODE) return enter_node(merger, vertex);
    if (role == VERTEX_TOP) return top;
    if (role == VERTEX_LOST) return enter(merger, key_of(top, OWNER_LOST, NULL), vertex);
    if (role == VERTEX_CYCLE)
        return enter_cycle(merger, place, entry_at(merger, merger->entry_of[holding->lost]));
    struct owner_entry key = key_of(top, OWNER_ROOT, holding_root(holding, vertex)->name);
    key.root = *holding_root(holding, vertex);
    key.variant = key.root.start;
    return enter(merger, key, vertex);
}

static void count_objects(const struct merger *merger, struct owner_entry *entry,
                          uint64_t objects) {
    if (merger->is_newest) entry->count += objects;
    if (!merger->snapshot) entry->oldest_count += objects;
}

static void count_site(const struct merger *merger, struct owner_entry *entry, struct kind *kind,
                       uint32_t site, uint64_t size) {
    uint64_t bytes = add_share(merger->entry_sites, (struct share){entry->index, site, 0, size});
    if (bytes > entry->site_bytes) {
        entry->site = site;
        entry->site_bytes = bytes;
    }
    bytes = add_share(merger->kind_sites, (struct share){kind->index, site, 0, size});
    if (bytes > kind->site_bytes) {
        kind->site = site;
        kind->site_bytes = bytes;
    }
}

/* A block that the filter leaves out adds no bytes. It still counts as an object, since its entry
 * shows the way to the blocks that pass. */
static void count_node(const struct merger *merger, struct owner_entry *entry, uint32_t node) {
    const struct retention *retention = merger->retention;
    const struct snapshot *snapshot = retention->sites->snapshot;
    struct kind *kind = kind_of_node(merger, node);
    uint64_t size = snapshot->nodes.at[node].size;
    if (!kind->is_plumbing) {
        struct node_type type = typing_node(retention->typing, node);
        uint64_t objects = type.objects;
        entry->is_at_most |= merger->is_newest && type.is_at_most;
        count_objects(merger, entry, objects);
        if (merger->is_newest)
            add_share(merger->entry_kinds,
                      (struct share){entry->index, kind->index, objects, size});
    }
    if (!retention->counts[node]) return;
    merger->owners->has_rounded_sizes |= snapshot->nodes.at[node].traits & SNAPSHOT_NODE_ROUNDED;
    entry->bytes[merger->snapshot] += size;
    entry->oldest_blocks += !merger->snapshot;
    if (!merger->is_newest) return;
    entry->blocks++;
    entry->own_bytes += size;
    uint32_t site = node_site(snapshot, node);
    if (site != SNAPSHOT_NONE) count_site(merger, entry, kind, site, size);
}

static void add_up(const struct merger *merger) {
    for (guint i = merger->owners->entries->len; --i;) {
        const struct owner_entry *entry = entry_at(merger, i);
        entry->parent->bytes[merger->snapshot] += entry->bytes[merger->snapshot];
        if (merger->is_newest) entry->parent->blocks += entry->blocks;
        if (!merger->snapshot) entry->parent->oldest_blocks += entry->oldest_blocks;
    }
}

static void add_snapshot(struct merger *merger, const struct sites *sites,
                         const struct filter *filter) {
    struct owners *owners = merger->owners;
    g_autoptr(Retention) retention = retention_new(sites, filter);
    g_autofree uint32_t *kind_of = kinds_sort_nodes(&owners->kinds, retention);
    if (merger->is_newest || !merger->snapshot)
        kinds_take_census(&owners->kinds, retention, kind_of, merger->is_newest);
    g_autofree bool *links = kinds_find_links(&owners->kinds, retention, kind_of);
    g_autofree uint32_t *entry_of = g_new(uint32_t, retention->holding.graph.vertices);
    merger->retention = retention;
    merger->kind_of = kind_of;
    merger->links = links;
    merger->entry_of = entry_of;
    for (uint32_t place = 0; place < retention->tree.count; place++) {
        if (place % PROGRESS_STEP == 0)
            progress_show("grouping owners", place, retention->tree.count);
        uint32_t vertex = retention->tree.order[place];
        struct owner_entry *entry = enter_vertex(merger, place);
        entry_of[vertex] = entry->index;
        if (vertex < retention->holding.top)
            count_node(merger, entry, vertex);
        else if (entry->role == OWNER_CYCLES)
            count_objects(merger, entry, 1);
    }
    add_up(merger);
    if (merger->is_newest) owners->entry_of = g_steal_pointer(&entry_of);
    snapshot_release_pages(sites->snapshot);
}

static int largest_member_first(const void *left, const void *right) {
    const struct member *a = left, *b = right;
    if (a->bytes != b->bytes) return a->bytes < b->bytes ? 1 : -1;
    return (a->kind->index > b->kind->index) - (a->kind->index < b->kind->index);
}

static void list_members(const struct merger *merger) {
    GHashTableIter shares;
    void *key;
    for (g_hash_table_iter_init(&shares, merger->entry_kinds);
         g_hash_table_iter_next(&shares, &key, NULL);) {
        const struct share *share = key;
        struct owner_entry *entry = entry_at(merger, share->whole);
        if (!entry->members) entry->members = g_array_new(false, false, sizeof(struct member));
        struct member member = {merger->owners->kinds.all->pdata[share->part], share->objects,
                                share->bytes};
        g_array_append_val(entry->members, member);
    }
}

static int by_rank(const void *left, const void *right, void *owners) {
    const struct owner_entry *a = *(struct owner_entry *const *)left,
                             *b = *(struct owner_entry *const *)right;
    if (owner_change(owners, a) != owner_change(owners, b))
        return owner_change(owners, a) < owner_change(owners, b) ? 1 : -1;
    return (owner_bytes(owners, a) < owner_bytes(owners, b)) -
           (owner_bytes(owners, a) > owner_bytes(owners, b));
}

static bool is_empty(const struct owners *owners, const struct owner_entry *entry) {
    for (guint i = 0; i < owners->snapshots; i++)
        if (entry->bytes[i]) return false;
    return !entry->blocks && !entry->oldest_blocks;
}

static void rank_entries(struct owners *owners) {
    for (guint i = 1; i < owners->entries->len; i++) {
        struct owner_entry *entry = owners->entries->pdata[i];
        if (is_empty(owners, entry)) continue;
        if (!entry->parent->children) entry->parent->children = g_ptr_array_new();
        g_ptr_array_add(entry->parent->children, entry);
    }
    for (guint i = 0; i < owners->entries->len; i++) {
        struct owner_entry *entry = owners->entries->pdata[i];
        if (entry->children) g_ptr_array_sort_with_data(entry->children, by_rank, owners);
        if (entry->members) g_array_sort(entry->members, largest_member_first);
    }
}

static void owner_free(void *pointer) {
    struct owner_entry *owner = pointer;
    if (owner->children) g_ptr_array_unref(owner->children);
    if (owner->members) g_array_unref(owner->members);
    g_free(owner);
}

static GHashTable *shares_new(void) {
    return g_hash_table_new_full(share_hash, share_equal, g_free, NULL);
}

/* The newest snapshot is added first, so it decides the shape of the tree. */
struct owners *owners_new(const GPtrArray *series, const struct filter *filter) {
    struct owners *owners = g_new(struct owners, 1);
    *owners = (struct owners){series->len, g_ptr_array_new_with_free_func(owner_free), kinds_new(),
                              NULL, false};
    g_autoptr(GHashTable) by_key = g_hash_table_new(key_hash, key_equal);
    g_autoptr(GHashTable) by_place = g_hash_table_new(place_hash, place_equal);
    g_autoptr(GHashTable) entry_kinds = shares_new(), entry_sites = shares_new();
    g_autoptr(GHashTable) kind_sites = shares_new();
    struct merger merger = {
        owners, by_key, by_place, entry_kinds, entry_sites, kind_sites, .snapshot = series->len};
    struct owner_entry top = key_of(NULL, OWNER_ALL, NULL);
    add_entry(&merger, &top);
    while (merger.snapshot--) {
        merger.is_newest = merger.snapshot == series->len - 1;
        add_snapshot(&merger, series->pdata[merger.snapshot], filter);
    }
    list_members(&merger);
    rank_entries(owners);
    progress_clear();
    return owners;
}

void owners_free(struct owners *owners) {
    g_ptr_array_unref(owners->entries);
    kinds_clear(&owners->kinds);
    g_free(owners->entry_of);
    g_free(owners);
}
