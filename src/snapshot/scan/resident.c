#include "snapshot/scan/resident.h"

#include "heap/inspect.h"
#include "os/files/proc.h"
#include "os/map.h"
#include "os/residency.h"
#include "snapshot/scan/thread_memory.h"
#include "track/core/header.h"

static const uint64_t largest_searched = (uint64_t)64 << 30;

static bool is_anonymous(const struct mapping *mapping) {
    return !mapping->inode && !mapping->shared;
}

/* Shared memory and devices have paths too, but their memory is not the cache of a file. */
static bool is_file(const struct mapping *mapping) {
    return mapping->name[0] == '/' && !text_starts_with(mapping->name, "/dev/") &&
           !text_starts_with(mapping->name, "/memfd:") && !text_starts_with(mapping->name, "/SYSV");
}

static struct snapshot_resident record_of(const struct mapping *mapping, uint64_t bytes,
                                          enum snapshot_part part, uint32_t name) {
    return (struct snapshot_resident){bytes, mapping->start, mapping->end - mapping->start, part,
                                      name};
}

static void note_file(const struct mapping *mapping, void *context) {
    struct resident_files *files = context;
    if (is_anonymous(mapping)) return;
    struct snapshot_resident record =
        record_of(mapping, mapping->resident_bytes,
                  is_file(mapping) ? SNAPSHOT_PART_FILES : SNAPSHOT_PART_MAPPINGS,
                  array_append(&files->names, mapping->name, strlen(mapping->name) + 1));
    array_append(&files->records, &record, 1);
}

void resident_measure_files(struct resident_files *files) {
    *files = (struct resident_files){ARRAY_OF(struct snapshot_resident), ARRAY_OF(char), false};
    files->is_known = proc_each_resident_mapping(note_file, files) && !files->records.failed &&
                      !files->names.failed;
}

void resident_release_files(struct resident_files *files) {
    array_release(&files->records);
    array_release(&files->names);
}

struct census {
    struct tables *tables;
    struct subject *own;
    struct array records;
    struct array pages, privates; /* of ranges */
    uint64_t parts[SNAPSHOT_PARTS];
    /* Which OS pages are resident, around the address that was last asked about. */
    struct range window;
    unsigned char present[OS_PAGES_AT_A_TIME];
};

/* `limit` is an address up to which everything from `at` on is mapped. */
static bool is_resident(struct census *census, uintptr_t at, uintptr_t limit) {
    size_t unit = os_page_size();
    if (at < census->window.start || at >= census->window.end) {
        uintptr_t start = align_down(at, unit);
        size_t pages = min_size((align_up(limit, unit) - start) / unit, OS_PAGES_AT_A_TIME);
        if (!os_find_resident(start, pages, false, census->present))
            memset(census->present, 0, pages);
        census->window = (struct range){start, start + pages * unit};
    }
    return census->present[(at - census->window.start) / unit] & 1;
}

static uint64_t resident_in(struct census *census, uintptr_t start, uintptr_t end,
                            uintptr_t limit) {
    uint64_t bytes = 0;
    for (uintptr_t next; start < end; start = next) {
        next = min_size(align_down(start, os_page_size()) + os_page_size(), end);
        if (is_resident(census, start, limit)) bytes += next - start;
    }
    return bytes;
}

static uint64_t resident_overlap(struct census *census, const struct array *ranges,
                                 const struct mapping *mapping) {
    uint64_t bytes = 0;
    ARRAY_EACH (const struct range, range, ranges) {
        uintptr_t end = min_size(range->end, mapping->end);
        bytes += resident_in(census, max_size(range->start, mapping->start), end, end);
    }
    return bytes;
}

/* The end of the range that holds the address, or 0. */
static uintptr_t end_of_range_at(const struct array *ranges, uintptr_t at) {
    ARRAY_EACH (const struct range, range, ranges) {
        if (range->start <= at && at < range->end) return range->end;
    }
    return 0;
}

/* Stacks may share a mapping with each other and with anything else, so each is found by libc's
 * record of its thread. A mapping too large to search, such as a sanitizer's shadow, has none.
 * On AArch64 those records are not found, so only the main thread's stack counts here, and the
 * other stacks count as mappings. */
static uint64_t resident_in_stacks(struct census *census, const struct mapping *mapping) {
    if (!strcmp(mapping->name, "[stack]")) return mapping->resident_bytes;
    if (!mapping->writable || mapping->end - mapping->start > largest_searched) return 0;
    uint64_t bytes = 0;
    for (uintptr_t at = mapping->start, next; at < mapping->end; at = next) {
        next = at + os_page_size();
        if (!is_resident(census, at, mapping->end)) continue;
        uintptr_t past = end_of_range_at(&census->pages, at);
        if (past) next = past;
        struct range within = {at, next},
                     stack = past ? (struct range){0} : thread_stack_find(census->own, &within);
        uintptr_t end = min_size(align_up(stack.end, os_page_size()), mapping->end);
        bytes += resident_in(census, max_size(stack.start, mapping->start), end, end);
    }
    return bytes;
}

static uint64_t take_from(uint64_t *bytes, uint64_t wanted) {
    uint64_t taken = wanted < *bytes ? wanted : *bytes;
    *bytes -= taken;
    return taken;
}

static void add_record(struct census *census, const struct mapping *mapping, uint64_t bytes,
                       enum snapshot_part part, const char *name) {
    if (!bytes) return;
    struct snapshot_resident record =
        record_of(mapping, bytes, part, tables_text(census->tables, name));
    array_append(&census->records, &record, 1);
}

/* A module's zeroed globals are anonymous memory, but count with its file. */
static void count_globals(struct census *census, const struct mapping *mapping, uint64_t *left) {
    const struct loaded_module *loaded = layout_module_at(&census->own->layout, mapping->start);
    if (!loaded) return;
    uintptr_t end = min_size(align_up(loaded->module.end, os_page_size()), mapping->end);
    add_record(census, mapping, take_from(left, resident_in(census, mapping->start, end, end)),
               SNAPSHOT_PART_FILES, loaded->module.path);
}

/* The heap's memory counts as free until blocks are found in it. */
static void count_anonymous(const struct mapping *mapping, void *context) {
    struct census *census = context;
    if (!is_anonymous(mapping)) return;
    uint64_t left = mapping->resident_bytes, *parts = census->parts;
    parts[SNAPSHOT_PART_FREE] +=
        take_from(&left, resident_overlap(census, &census->pages, mapping));
    parts[SNAPSHOT_PART_SUMAC] +=
        take_from(&left, resident_overlap(census, &census->privates, mapping));
    count_globals(census, mapping, &left);
    if (left) parts[SNAPSHOT_PART_STACKS] += take_from(&left, resident_in_stacks(census, mapping));
    add_record(census, mapping, left, SNAPSHOT_PART_MAPPINGS, mapping->name);
}

static void move_from_free(struct census *census, enum snapshot_part part, uint64_t bytes) {
    census->parts[part] += take_from(&census->parts[SNAPSHOT_PART_FREE], bytes);
}

static void count_block(struct census *census, struct heap_block slot, uintptr_t limit) {
    uintptr_t start = (uintptr_t)slot.start;
    uint64_t bytes = resident_in(census, start, start + slot.size, limit);
    struct tracked_block block;
    if (!header_read(slot, &block) || block.header.state == BLOCK_UNTRACKED)
        return move_from_free(census, SNAPSHOT_PART_UNTRACKED, bytes);
    if (block.header.freed) return move_from_free(census, SNAPSHOT_PART_CACHES, bytes);
    if (block.header.state == BLOCK_INTERNAL)
        return move_from_free(census, SNAPSHOT_PART_SUMAC, bytes);
    start = (uintptr_t)tracked_bytes(&block);
    move_from_free(census, SNAPSHOT_PART_LIVE,
                   take_from(&bytes, resident_in(census, start, start + block.header.size, limit)));
    move_from_free(census, SNAPSHOT_PART_ROUNDING, bytes);
}

static void count_run(struct heap_block slot, size_t count, void *context) {
    struct census *census = context;
    uintptr_t start = (uintptr_t)slot.start, limit = end_of_range_at(&census->pages, start);
    if (partition_is_untracked(slot.partition))
        return move_from_free(census, SNAPSHOT_PART_UNTRACKED,
                              resident_in(census, start, start + count * slot.size, limit));
    for (; count--; slot.start += slot.size) count_block(census, slot, limit);
}

static bool count_blocks(struct census *census) {
    struct heap_reader heap = {&own_memory, &census->own->root->tracker.heap,
                               .cached = ARRAY_OF(uintptr_t)};
    bool has_caches = heap_read_caches(&heap);
    heap_walk(&heap, (struct heap_visitor){ALL_PARTITIONS, .run = count_run, .context = census});
    array_release(&heap.cached);
    return has_caches;
}

static void list_ranges(struct array *ranges, size_t (*list)(struct range *, size_t)) {
    const size_t spare = 4; /* the list may itself be a mapping */
    if (array_reserve(ranges, list(NULL, 0) + spare))
        ranges->count = min_size(list(ranges->items, ranges->capacity), ranges->capacity);
}

static bool take_census(struct census *census) {
    struct heap_stats heap;
    heap_get_stats(&heap);
    list_ranges(&census->pages, heap_list_pages);
    list_ranges(&census->privates, os_list_private);
    if (census->pages.failed || census->privates.failed ||
        !proc_each_resident_mapping(count_anonymous, census))
        return false;
    if (!count_blocks(census)) return false;
    move_from_free(census, SNAPSHOT_PART_CACHES, heap.cached);
    for (uint32_t part = 0; part < SNAPSHOT_PARTS; part++)
        if (census->parts[part])
            array_append(&census->records,
                         &(struct snapshot_resident){.bytes = census->parts[part], .part = part},
                         1);
    return true;
}

void resident_write(struct subject *own, const struct resident_files *files, uint64_t missing_bytes,
                    struct writer *writer, struct tables *tables) {
    struct census census = {.tables = tables,
                            .own = own,
                            .records = ARRAY_OF(struct snapshot_resident),
                            .pages = ARRAY_OF(struct range),
                            .privates = ARRAY_OF(struct range)};
    if (files->is_known && layout_read(own) && take_census(&census)) {
        if (!proc_measures_another())
            add_record(&census, &(struct mapping){0}, missing_bytes, SNAPSHOT_PART_MAPPINGS,
                       "kept from forks");
        ARRAY_EACH (const struct snapshot_resident, file, &files->records) {
            struct snapshot_resident record = *file;
            record.name = tables_text(tables, array_at(&files->names, file->name));
            array_append(&census.records, &record, 1);
        }
        writer_add_section(writer, SNAPSHOT_RESIDENT, &census.records);
    }
    array_release(&census.records);
    array_release(&census.pages);
    array_release(&census.privates);
}
