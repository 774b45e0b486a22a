#include "snapshot/scan/pointers.h"

#include "format/libraries.h"

/* With far fewer nodes for each mark, the marks would no longer stay in the processor's cache. With
 * far more, the search among the nodes would miss that cache more often. */
enum { NODES_PER_MARK = 16 };

/* Lock-free lists and script engines keep a count or a type in the bits above an address. */
#if defined(__x86_64__)
#define ADDRESS_MASK (((uintptr_t)1 << 47) - 1)
#elif defined(__aarch64__)
#define ADDRESS_MASK (((uintptr_t)1 << 48) - 1)
#else
#define ADDRESS_MASK UINTPTR_MAX
#endif

void inspection_start(struct inspection *inspection, struct subject *subject,
                      const struct snapshot_job *job, struct tables *tables) {
    *inspection = (struct inspection){subject,
                                      job,
                                      tables,
                                      .nodes = ARRAY_OF(struct snapshot_node),
                                      .facts = ARRAY_OF(struct node_facts),
                                      .marks = ARRAY_OF(uintptr_t),
                                      .module_traits = ARRAY_OF(unsigned)};
}

void inspection_add(struct inspection *inspection, const struct block *block) {
    uint32_t index = inspection->nodes.count;
    if (!array_extend(&inspection->facts, index + 1) ||
        !array_extend(&inspection->nodes, index + 1))
        return;
    if (index % NODES_PER_MARK == 0)
        array_append(&inspection->marks, &(uintptr_t){block->address}, 1);
    *node_at(inspection, index) = (struct snapshot_node){
        .address = block->address,
        .size = block->size,
        .block = SNAPSHOT_NONE,
        .first_word = SNAPSHOT_NONE,
        .heap = (uint16_t)tables_heap(inspection->tables, block->heap),
        .tag = (uint8_t)(tables_tag(inspection->tables, block->tag) + 1),
        .traits = (block->is_rounded ? SNAPSHOT_NODE_ROUNDED : 0) |
                  (block->state == BLOCK_INTERNAL ? SNAPSHOT_NODE_INTERNAL : 0),
    };
    if (block->state != BLOCK_UNTRACKED)
        *facts_at(inspection, index) = (struct node_facts){
            block->number, tables_site(inspection->tables, block->site), tables_state(block),
            .is_tracked = true, .is_new_array = block->kind == TRACK_NEW_ARRAY};
}

bool inspection_prepare(struct inspection *inspection) {
    const struct tables *tables = inspection->tables;
    if (inspection->nodes.failed || inspection->facts.failed || inspection->marks.failed ||
        tables->strings.failed || !layout_read(inspection->subject))
        return false;
    unsigned in_use = 0;
    ARRAY_EACH (const struct snapshot_module, module, &tables->modules) {
        unsigned traits = library_traits(array_at(&tables->strings, module->path));
        array_append(&inspection->module_traits, &traits, 1);
        in_use |= traits;
    }
    ARRAY_EACH (const struct loaded_module, loaded, &inspection->subject->layout.modules) {
        in_use |= library_traits(loaded->module.path);
    }
    inspection->follows_distances = in_use & LIBRARY_LINKS_BY_OFFSET;
    return !inspection->module_traits.failed;
}

void inspection_release(struct inspection *inspection) {
    array_release(&inspection->nodes);
    array_release(&inspection->facts);
    array_release(&inspection->marks);
    array_release(&inspection->module_traits);
}

unsigned pointers_maker_traits(const struct inspection *inspection, uint32_t node) {
    const struct node_facts *facts = facts_at(inspection, node);
    uint32_t module = facts->is_tracked ? tables_innermost_module(inspection->tables, facts->site)
                                        : SNAPSHOT_NONE;
    return module < inspection->module_traits.count
               ? *(unsigned *)array_at(&inspection->module_traits, module)
               : 0;
}

/* new T[0], for a T with a destructor, gives the address just past a count of zero. That is padded
 * to T's alignment. */
static bool is_empty_array(const struct inspection *inspection, uint32_t index) {
    enum { MOST_ALIGNMENT = 256 };
    const struct snapshot_node *node = node_at(inspection, index);
    return node->size >= sizeof(size_t) && node->size <= MOST_ALIGNMENT &&
           is_power_of_two(node->size) && node->address % node->size == 0 &&
           (node->size == sizeof(size_t) || facts_at(inspection, index)->is_new_array) &&
           !memory_word(subject_memory(inspection->subject),
                        node->address + node->size - sizeof(size_t));
}

uint32_t pointers_node_at(const struct inspection *inspection, uintptr_t address) {
    const uintptr_t *marks = inspection->marks.items;
    const struct snapshot_node *nodes = inspection->nodes.items;
    size_t count = inspection->marks.count, low = 0;
    if (!count || address < marks[0]) return SNAPSHOT_NONE;
    if (address >= marks[count - 1]) low = count - 1;
    for (count -= low; count > 1; count -= count / 2)
        low += marks[low + count / 2] <= address ? count / 2 : 0;
    low *= NODES_PER_MARK;
    for (count = min_size(inspection->nodes.count - low, NODES_PER_MARK); count > 1;
         count -= count / 2)
        low += nodes[low + count / 2].address <= address ? count / 2 : 0;
    uint64_t offset = address - nodes[low].address, size = nodes[low].size;
    bool points_to_it =
        offset == 0 || offset < size || (offset == size && is_empty_array(inspection, low));
    return points_to_it ? low : SNAPSHOT_NONE;
}

struct search {
    struct inspection *inspection;
    pointer_visitor *found;
    void *context;
    uint32_t holder; /* the node being searched if it may link by distance, or SNAPSHOT_NONE */
};

static bool links_by_distance(const struct inspection *inspection, uint32_t node) {
    return pointers_maker_traits(inspection, node) & LIBRARY_LINKS_BY_OFFSET;
}

/* fontconfig stores a link as the distance from one block to another. This returns the node that
 * starts `distance` bytes from the holder, if both blocks may be such a library's. If neither block
 * has a site, they must differ in size. Otherwise many a size or count would equal the distance to
 * a neighbour in the same slab. */
static uint32_t node_at_distance(const struct inspection *inspection, uint32_t holder,
                                 uintptr_t distance) {
    if (!distance || distance % sizeof distance) return SNAPSHOT_NONE;
    uintptr_t address = node_at(inspection, holder)->address + distance;
    uint32_t node = pointers_node_at(inspection, address);
    if (node == SNAPSHOT_NONE || node_at(inspection, node)->address != address)
        return SNAPSHOT_NONE;
    bool may_link = facts_at(inspection, node)->is_tracked
                        ? links_by_distance(inspection, node)
                        : facts_at(inspection, holder)->is_tracked ||
                              node_at(inspection, node)->size != node_at(inspection, holder)->size;
    return may_link ? node : SNAPSHOT_NONE;
}

ALWAYS_INLINE void try_word(const struct search *search, uintptr_t address, uintptr_t word) {
    const struct inspection *inspection = search->inspection;
    struct pointer pointer = {address, pointers_node_at(inspection, word & ADDRESS_MASK), 0};
    if (pointer.target != SNAPSHOT_NONE) {
        uint64_t within = (word & ADDRESS_MASK) - node_at(inspection, pointer.target)->address;
        pointer.within = within < SNAPSHOT_BY_DISTANCE ? (uint32_t)within : SNAPSHOT_NONE;
    } else if (search->holder != SNAPSHOT_NONE) {
        pointer.target = node_at_distance(inspection, search->holder, word);
        pointer.within = SNAPSHOT_BY_DISTANCE;
    }
    if (pointer.target != SNAPSHOT_NONE) search->found(pointer, search->context);
}

READS_ANYTHING static void search_bytes(const struct search *search, uintptr_t address,
                                        const char *bytes, size_t size) {
    for (size_t at = -address % sizeof address; at + sizeof address <= size; at += sizeof address) {
        uintptr_t word = *(const any_word *)(bytes + at);
        if (word) try_word(search, address + at, word);
    }
}

/* Fleeting bytes are valid only until the memory reader's next call, and following a pointer makes
 * such a call. So they are searched in a copy. Returns how many bytes were searched. */
static NOINLINE size_t search_fleeting(const struct search *search, uintptr_t address,
                                       struct extent extent) {
    char copy[4096];
    size_t size = min_size(extent.size, sizeof copy - address % sizeof copy);
    search_bytes(search, address, memcpy(copy, extent.bytes, size), size);
    return size;
}

/* Records that memory could not be searched. A mapped data file does not count: a core file leaves
 * such files out, and few of them have pointers. */
static void note_gap(struct inspection *inspection, uintptr_t address, bool is_missing) {
    const struct layout *layout = &inspection->subject->layout;
    const struct area *area = layout_area_at(layout, address);
    if (area && area->inode && !layout_module_at(layout, address)) return;
    inspection->lacks_memory |= is_missing;
    inspection->lacks_withheld |= area && area->is_withheld;
}

static void search_range(const struct search *search, struct range range) {
    const struct memory_reader *memory = subject_memory(search->inspection->subject);
    while (range.start < range.end) {
        struct extent extent = memory->read(memory->context, range.start, range.end - range.start);
        if (extent.bytes && memory->is_fleeting)
            extent.size = search_fleeting(search, range.start, extent);
        else if (extent.bytes)
            search_bytes(search, range.start, extent.bytes, extent.size);
        else
            note_gap(search->inspection, range.start, extent.is_missing);
        range.start += extent.size;
    }
}

void pointers_each(struct inspection *inspection, struct range range, pointer_visitor *found,
                   void *context) {
    search_range(&(struct search){inspection, found, context, SNAPSHOT_NONE}, range);
}

void pointers_each_in_node(struct inspection *inspection, uint32_t node, pointer_visitor *found,
                           void *context) {
    enum { LARGEST_LINKED = 64 * KB }; /* fontconfig's table for all of Unicode is smaller */
    uintptr_t start = node_at(inspection, node)->address, size = node_at(inspection, node)->size;
    bool may_link =
        inspection->follows_distances && size <= LARGEST_LINKED &&
        (!facts_at(inspection, node)->is_tracked || links_by_distance(inspection, node));
    search_range(&(struct search){inspection, found, context, may_link ? node : SNAPSHOT_NONE},
                 (struct range){start, start + size});
}

void pointers_each_here(struct inspection *inspection, const void *words, size_t size,
                        pointer_visitor *found, void *context) {
    search_bytes(&(struct search){inspection, found, context, SNAPSHOT_NONE}, 0, words, size);
}
