#include "snapshot/doomed_heap/dangling.h"

#include "os/private_map.h"
#include "snapshot/scan/roots.h"
#include "stack/modules/module_file.h"
#include "track/blocks/live.h"

/* Each pointer is compared with every group, so many more would make a scan slow. The rest are
 * found by a later scan at best. */
enum { MOST_GROUPS = 1024 };

struct search {
    unsigned heap;
    struct inspection inspection; /* of the heap's blocks alone */
    struct array targets;         /* the same blocks, as the tracker describes them */
    struct array *groups;
    size_t last_group;
    struct range variable;      /* the global that was looked up last */
    const struct block *holder; /* the block that is being read */
};

static bool is_the_games(const struct block *block) {
    return !block->registered && !block->family && block->state != BLOCK_INTERNAL;
}

static void add_target(const struct block *block, void *context) {
    struct search *search = context;
    if (!is_the_games(block) || block->heap != search->heap) return;
    inspection_add(&search->inspection, block);
    array_append(&search->targets, block, 1);
}

/* `holder` tells the holders of one kind apart. */
static void count_pointer(struct search *search, struct dangling pointer, uint64_t holder,
                          uint32_t target) {
    pointer.target = *(const struct block *)array_at(&search->targets, target);
    pointer.key = hash_mix(hash_mix(hash_mix(1, pointer.kind), holder), pointer.target.site);
    struct dangling *groups = search->groups->items;
    size_t count = search->groups->count, at = search->last_group;
    if (at >= count || groups[at].key != pointer.key)
        for (at = 0; at < count && groups[at].key != pointer.key;) at++;
    if (at == MOST_GROUPS) return;
    if (at == count && array_append(search->groups, &pointer, 1) == UINT32_MAX) return;
    ((struct dangling *)array_at(search->groups, at))->count++;
    search->last_group = at;
}

static void widen_to_variable(const ElfW(Sym) * symbol, const char *name, void *context) {
    (void)name;
    struct range *word = context;
    if (ELF32_ST_TYPE(symbol->st_info) == STT_OBJECT && symbol->st_value <= word->start &&
        word->end <= symbol->st_value + symbol->st_size)
        *word = (struct range){symbol->st_value, symbol->st_value + symbol->st_size};
}

/* Without symbols, each word counts as a variable. */
static struct range variable_at(const struct layout *layout, uintptr_t address) {
    const struct stack_module *module = &layout_module_at(layout, address)->module;
    struct image image = {.bias = module->bias};
    struct range range = {address - image.bias, address - image.bias + sizeof address};
    if (image_read_headers(&image, module->start, MIN_OS_PAGE) &&
        !module_file_each_symbol(module->path, &image, widen_to_variable, &range))
        os_each_definition(&image, widen_to_variable, &range);
    return (struct range){range.start + image.bias, range.end + image.bias};
}

static void found_in_variable(const struct root_area *area, struct pointer found, void *context) {
    struct search *search = context;
    struct snapshot_root root = area->root;
    uintptr_t address = found.address;
    struct dangling pointer = {
        .kind = HOLDER_THREAD_LOCAL, .address = address, .thread = root.thread};
    if (root.kind == SNAPSHOT_ROOT_TLS)
        return count_pointer(search, pointer, root.thread, found.target);
    if (search->groups->count == MOST_GROUPS) return;
    if (address < search->variable.start || address >= search->variable.end)
        search->variable = variable_at(&search->inspection.subject->layout, address);
    pointer.kind = HOLDER_GLOBAL;
    count_pointer(search, pointer, search->variable.start, found.target);
}

static void found_in_block(struct pointer found, void *context) {
    struct search *search = context;
    struct dangling pointer = {
        .kind = HOLDER_BLOCK, .address = found.address, .holder = *search->holder};
    count_pointer(search, pointer, pointer.holder.site, found.target);
}

static void search_block(const struct block *block, void *context) {
    struct search *search = context;
    if (!is_the_games(block) || block->heap == search->heap) return;
    search->holder = block;
    pointers_each(&search->inspection, (struct range){block->address, block->address + block->size},
                  found_in_block, search);
}

bool dangling_find(unsigned heap, const struct snapshot_job *job, struct subject *own,
                   struct array *groups) {
    struct tables tables;
    tables_start(&tables, own->tracker, own->root);
    struct search search = {.heap = heap, .targets = ARRAY_OF(struct block), .groups = groups};
    inspection_start(&search.inspection, own, job, &tables);
    blocks_each(true, add_target, &search);
    if (search.targets.failed || !inspection_prepare(&search.inspection) ||
        !roots_each_variable(&search.inspection, found_in_variable, &search))
        return false;
    blocks_each(true, search_block, &search);
    return !groups->failed;
}
