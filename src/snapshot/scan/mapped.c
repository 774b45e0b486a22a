#include "snapshot/scan/mapped.h"

#include "heap/heap.h"
#include "os/files/proc.h"
#include "os/map.h"
#include "os/residency.h"
#include "track/blocks/mappings.h"
#include "track/core/flag.h"
#include "track/core/tag.h"

struct survey {
    struct tables *tables;
    struct array records;
    const struct game_mapping *last; /* the mapping that the last record is for */
};

/* If nothing was allocated between a mapping and the last flag, their numbers do not say which came
 * first. The count of flags does. */
static uint64_t number_of(const struct game_mapping *mapping) {
    uint64_t flag = flag_last_number();
    return mapping->flags_before < flag_total() && mapping->number > flag ? flag : mapping->number;
}

static void add_bytes(struct survey *survey, const struct game_mapping *mapping, uint64_t bytes) {
    if (!bytes || mapping->state == BLOCK_INTERNAL) return;
    struct snapshot_block record = {.address = mapping->start,
                                    .number = number_of(mapping),
                                    .ordinal = mapping->flags_before + 1,
                                    .site = tables_site(survey->tables, mapping->site),
                                    .tag = mapping->tag ? mapping->tag - 1u : SNAPSHOT_NONE,
                                    .first_word = SNAPSHOT_NONE,
                                    .kind = SNAPSHOT_MAPPED,
                                    .state = mapping->state == BLOCK_FOREVER ? SNAPSHOT_FOREVER
                                                                             : SNAPSHOT_LIVE,
                                    .resized = mapping->resized};
    if (survey->last != mapping) array_append(&survey->records, &record, 1);
    survey->last = mapping;
    if (!survey->records.failed)
        ((struct snapshot_block *)array_end(&survey->records))[-1].size += bytes;
}

/* Asking the kernel takes time in proportion to the range, and a reservation may be terabytes long.
 * So for a range that is nearly all of its area, this asks about the rest of the area, and
 * subtracts. */
static uint64_t resident_in(const struct mapping *area, uintptr_t start, uintptr_t end) {
    size_t before = start - area->start, after = area->end - end;
    if (area->shared || before + after > (end - start) / 1024)
        return os_resident_bytes((void *)start, end - start);
    uint64_t others =
        os_resident_bytes((void *)area->start, before) + os_resident_bytes((void *)end, after);
    return others < area->resident_bytes ? area->resident_bytes - others : 0;
}

/* The kernel splits and merges areas without regard to the calls that made them. When part of an
 * area is asked about, pages that were only read seem resident. So the parts may add up to no more
 * than `limit`, the area's own count. */
static void survey_area(struct survey *survey, const struct mapping *area, uint64_t limit) {
    for (const struct game_mapping *mapping = mappings_first_above(area->start);
         mapping && mapping->start < area->end; mapping = mappings_first_above(mapping->end)) {
        uintptr_t start = max_size(mapping->start, area->start);
        if (heap_locate((void *)start, &(struct heap_block){0}) != HEAP_FOREIGN) continue;
        uint64_t bytes = resident_in(area, start, min_size(mapping->end, area->end));
        bytes = bytes < limit ? bytes : limit;
        limit -= bytes;
        add_bytes(survey, mapping, bytes);
    }
}

static void survey_private(const struct mapping *area, void *survey) {
    if (!area->inode && !area->shared) survey_area(survey, area, area->resident_bytes);
}

/* A copy of the process has not touched the shared memory, so the area's own count of resident
 * bytes cannot be the limit. */
static void survey_shared(const struct mapping *area, void *survey) {
    if (area->shared &&
        (text_starts_with(area->name, "/dev/zero") || text_starts_with(area->name, "[anon_shmem:")))
        survey_area(survey, area, area->end - area->start);
}

void mapped_write(struct writer *writer, struct tables *tables) {
    if (!mappings_first_above(0)) return;
    struct survey survey = {tables, ARRAY_OF(struct snapshot_block), NULL};
    proc_each_resident_mapping(survey_private, &survey);
    proc_each_mapping(survey_shared, &survey);
    writer_add_section(writer, SNAPSHOT_MAPPINGS, &survey.records);
    array_release(&survey.records);
}
