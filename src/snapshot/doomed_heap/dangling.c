#include "snapshot/doomed_heap/dangling.h"

#include "os/private_map.h"
#include "os/residency.h"
#include "snapshot/scan/roots.h"
#include "stack/modules/module_file.h"
#include "track/blocks/live.h"

/* Each pointer is compared with every group, so many more would make a scan slow. The rest are
 * found by a later scan at best. */
enum { MOST_GROUPS = 1024 };

struct search {
    unsigned heap;
    struct inspection inspection; /* of the heap's blocks alone */
    struct array extents;         /* its snapshot_blocks */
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
    struct snapshot_block extent = {.address = block->address,
                                    .size = block->size,
                                    .kind = block->kind == TRACK_NEW_ARRAY ? SNAPSHOT_NEW_ARRAY
                                                                           : SNAPSHOT_MALLOC};
    array_append(&search->extents, &extent, 1);
    array_append(&search->inspection.starts, &(uintptr_t){block->address}, 1);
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

static void found_in_variable(struct snapshot_root root, uintptr_t address, uint32_t target,
                              void *context) {
    struct search *search = context;
    struct dangling pointer = {
        .kind = HOLDER_THREAD_LOCAL, .address = address, .thread = root.thread};
    if (root.kind == SNAPSHOT_ROOT_TLS) return count_pointer(search, pointer, root.thread, target);
    if (search->groups->count == MOST_GROUPS) return;
    if (address < search->variable.start || address >= search->variable.end)
        search->variable = variable_at(&search->inspection.layout, address);
    pointer.kind = HOLDER_GLOBAL;
    count_pointer(search, pointer, search->variable.start, target);
}

static void found_in_block(uintptr_t address, uint32_t target, void *context) {
    struct search *search = context;
    struct dangling pointer = {.kind = HOLDER_BLOCK, .address = address, .holder = *search->holder};
    count_pointer(search, pointer, pointer.holder.site, target);
}

static void search_block(const struct block *block, void *context) {
    struct search *search = context;
    if (!is_the_games(block) || block->heap == search->heap) return;
    search->holder = block;
    pointers_each(&search->inspection, block->address, block->address + block->size, found_in_block,
                  search);
}

bool dangling_find(unsigned heap, const struct snapshot_job *job, const struct layout *layout,
                   struct array *groups) {
    struct tables tables;
    tables_start(&tables);
    struct search search = {.heap = heap,
                            .inspection = {.job = job,
                                           .tables = &tables,
                                           .layout = *layout,
                                           .starts = ARRAY_OF(uintptr_t),
                                           .page_map = os_open_page_map()},
                            .extents = ARRAY_OF(struct snapshot_block),
                            .targets = ARRAY_OF(struct block),
                            .groups = groups};
    blocks_each(true, add_target, &search);
    if (search.extents.failed || search.inspection.starts.failed || search.targets.failed)
        return false;
    search.inspection.blocks = search.extents.items;
    search.inspection.count = search.extents.count;
    struct root_visitor visitor = {.found = found_in_variable, .context = &search};
    if (!roots_each_variable(&search.inspection, visitor)) return false;
    blocks_each(true, search_block, &search);
    return !groups->failed;
}
