#include "snapshot/scan/pointers.h"

#include "format/libraries.h"
#include "os/map.h"
#include "os/residency.h"

/* In a range this long, OS pages that nobody has touched are skipped. Reading them would be slow,
 * and would make shared memory resident. */
enum { SPARSE_FROM = 256 * KB };

/* Lock-free lists and script engines keep a count or a type in the bits above an address. */
#if defined(__x86_64__)
#define ADDRESS_MASK (((uintptr_t)1 << 47) - 1)
#elif defined(__aarch64__)
#define ADDRESS_MASK (((uintptr_t)1 << 48) - 1)
#else
#define ADDRESS_MASK UINTPTR_MAX
#endif

/* new T[0], for a T with a destructor, gives the address just past a count of zero. That is padded
 * to T's alignment. */
READS_ANYTHING static bool is_empty_array(const struct snapshot_block *block) {
    enum { MOST_ALIGNMENT = 256 };
    return block->size >= sizeof(size_t) && block->size <= MOST_ALIGNMENT &&
           is_power_of_two(block->size) && block->address % block->size == 0 &&
           (block->kind == SNAPSHOT_NEW_ARRAY || block->size == sizeof(size_t)) &&
           ((const size_t *)(uintptr_t)(block->address + block->size))[-1] == 0;
}

uint32_t pointers_block_at(const struct inspection *inspection, uintptr_t address) {
    const uintptr_t *starts = inspection->starts.items;
    size_t count = inspection->starts.count, low = 0;
    if (!count || address < starts[0]) return SNAPSHOT_NONE;
    if (address >= starts[count - 1]) low = count - 1;
    for (count -= low; count > 1; count -= count / 2)
        low += starts[low + count / 2] <= address ? count / 2 : 0;
    uintptr_t offset = address - starts[low];
    const struct snapshot_block *block = &inspection->blocks[low];
    bool points_to_it =
        offset == 0 || offset < block->size || (offset == block->size && is_empty_array(block));
    return points_to_it ? low : SNAPSHOT_NONE;
}

unsigned pointers_maker_traits(const struct inspection *inspection, uint32_t block) {
    uint32_t module = tables_innermost_module(inspection->tables, inspection->blocks[block].site);
    return module < inspection->module_traits.count
               ? *(unsigned *)array_at(&inspection->module_traits, module)
               : 0;
}

void pointers_each_touched(const struct inspection *inspection, struct range range,
                           void (*visit)(struct range part, void *context), void *context) {
    if (range.end - range.start < SPARSE_FROM) return visit(range, context);
    size_t page_size = os_page_size();
    for (uintptr_t page = align_down(range.start, page_size); page < range.end;) {
        size_t pages = min_size(OS_PAGES_AT_A_TIME, (range.end - page - 1) / page_size + 1);
        unsigned char touched[OS_PAGES_AT_A_TIME];
        const struct area *area = layout_area_at(&inspection->layout, page);
        os_find_touched(inspection->page_map, page, pages, area && area->shared, touched);
        for (size_t i = 0; i < pages; i++, page += page_size)
            if (touched[i] & 1)
                visit((struct range){max_size(page, range.start),
                                     min_size(page + page_size, range.end)},
                      context);
    }
}

struct search {
    const struct inspection *inspection;
    pointer_visitor *found;
    void *context;
};

READS_ANYTHING static void each_pointer_in(struct range range, void *context) {
    const struct search *search = context;
    for (uintptr_t at = align_up(range.start, sizeof at);
         at < range.end && range.end - at >= sizeof at; at += sizeof at) {
        uint32_t block =
            pointers_block_at(search->inspection, *(const uintptr_t *)at & ADDRESS_MASK);
        if (block != SNAPSHOT_NONE) search->found(at, block, search->context);
    }
}

void pointers_each(const struct inspection *inspection, uintptr_t start, uintptr_t end,
                   pointer_visitor *found, void *context) {
    pointers_each_touched(inspection, (struct range){start, end}, each_pointer_in,
                          &(struct search){inspection, found, context});
}

READS_ANYTHING void pointers_each_offset(const struct inspection *inspection, uint32_t holder,
                                         pointer_visitor *found, void *context) {
    enum { LARGEST_HOLDER = 64 * KB }; /* fontconfig's table for all of Unicode is smaller */
    const struct snapshot_block *blocks = inspection->blocks;
    bool is_linked = pointers_maker_traits(inspection, holder) & LIBRARY_LINKS_BY_OFFSET;
    if (!(is_linked || blocks[holder].state == SNAPSHOT_UNTRACKED) ||
        blocks[holder].size > LARGEST_HOLDER)
        return;
    uintptr_t start = blocks[holder].address, end = start + blocks[holder].size;
    for (uintptr_t at = align_up(start, sizeof at); at + sizeof at <= end; at += sizeof at) {
        uintptr_t offset = *(const uintptr_t *)at;
        uint32_t block = offset ? pointers_block_at(inspection, start + offset) : SNAPSHOT_NONE;
        if (block == SNAPSHOT_NONE || blocks[block].address != start + offset) continue;
        if (pointers_maker_traits(inspection, block) & LIBRARY_LINKS_BY_OFFSET ||
            (is_linked && blocks[block].state == SNAPSHOT_UNTRACKED))
            found(at, block, context);
    }
}
