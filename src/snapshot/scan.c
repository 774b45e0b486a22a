#include "snapshot/scan.h"

#include "format/libraries.h"
#include "os/files/file.h"
#include "os/map.h"
#include "os/output.h"
#include "os/residency.h"
#include "snapshot/scan/preview.h"
#include "snapshot/scan/prune.h"
#include "snapshot/scan/reachability.h"
#include "snapshot/scan/runtime_blocks.h"

/* An allocator's wrapper may put a header of up to this size before the object. */
enum { LONGEST_HEADER = 32 };

/* A primary vtable has a zero and its type_info, or another zero, before its first function. */
READS_ANYTHING static bool looks_like_vtable(const struct layout *layout, uintptr_t address) {
    if (address % sizeof address || !layout_module_at(layout, address)) return false;
    const uintptr_t *words = (const uintptr_t *)address;
    const struct area *area = layout_area_at(layout, address - 2 * sizeof address);
    return area && area->readable && address < area->end && words[-2] == 0 &&
           (!words[-1] || layout_module_at(layout, words[-1])) &&
           layout_module_at(layout, words[0]);
}

/* Returns the word's index, or 0. A header's padding may have a stale vtable in it, so the offsets
 * that keep malloc's alignment are tried first. */
READS_ANYTHING static size_t find_vtable(const struct layout *layout, const uintptr_t *words,
                                         size_t size) {
    size_t count = min_size(size, LONGEST_HEADER + sizeof *words) / sizeof *words;
    for (size_t step = _Alignof(max_align_t) / sizeof *words; step; step /= 2)
        for (size_t at = 0; at < count; at += step)
            if (looks_like_vtable(layout, words[at])) return at;
    return 0;
}

READS_ANYTHING static uint32_t first_word_of(const struct layout *layout, struct tables *tables,
                                             uintptr_t address, size_t size) {
    if (size < sizeof(uintptr_t) || address % sizeof(uintptr_t)) return SNAPSHOT_NONE;
    const uintptr_t *words = (const uintptr_t *)address;
    size_t at = find_vtable(layout, words, size);
    struct snapshot_place place = layout_place(layout, tables, words[at]);
    place.within = at * sizeof *words;
    return place.module == SNAPSHOT_NONE ? SNAPSHOT_NONE : tables_first_word(tables, place);
}

static void find_first_words(const struct inspection *inspection) {
    for (size_t i = 0; i < inspection->starts.count; i++) {
        struct snapshot_block *block = &inspection->blocks[i];
        block->first_word =
            first_word_of(&inspection->layout, inspection->tables, block->address, block->size);
    }
}

uint32_t scan_class_of(struct range object, struct tables *tables) {
    if (!object.start) return SNAPSHOT_NONE;
    struct layout layout;
    uint32_t index = layout_read(&layout)
                         ? first_word_of(&layout, tables, object.start, object.end - object.start)
                         : SNAPSHOT_NONE;
    layout_release(&layout);
    return index;
}

uint32_t scan_place_of(uintptr_t address, struct tables *tables) {
    struct layout layout;
    uint32_t index = layout_read(&layout) && layout_module_at(&layout, address)
                         ? tables_first_word(tables, layout_place(&layout, tables, address))
                         : SNAPSHOT_NONE;
    layout_release(&layout);
    return index;
}

static bool index_blocks(struct inspection *inspection) {
    size_t count = 0;
    while (count < inspection->count && inspection->blocks[count].kind != SNAPSHOT_REGISTERED)
        count++;
    if (!array_extend(&inspection->starts, count)) return false;
    uintptr_t *starts = inspection->starts.items;
    for (size_t i = 0; i < count; i++) starts[i] = (uintptr_t)inspection->blocks[i].address;
    return true;
}

static bool index_modules(struct inspection *inspection) {
    const struct tables *tables = inspection->tables;
    if (tables->strings.failed) return false;
    ARRAY_EACH (const struct snapshot_module, module, &tables->modules) {
        unsigned traits = library_traits(array_at(&tables->strings, module->path));
        array_append(&inspection->module_traits, &traits, 1);
    }
    return !inspection->module_traits.failed;
}

static void explain_scan(const struct inspection *inspection, struct snapshot_process *process,
                         const char *note) {
    if (inspection->job->flags & CONTROL_SCAN)
        process->scan_note = tables_text(inspection->tables, note);
}

static void scan(const struct inspection *inspection, struct snapshot_process *process,
                 struct findings *findings) {
    const char *limitation = find_reachability(inspection, &findings->verdicts, &findings->roots);
    if (findings->verdicts.failed || findings->roots.failed) {
        explain_scan(inspection, process, "there was no memory for the scan");
        array_release(&findings->verdicts);
        array_release(&findings->roots);
    } else {
        process->scan = limitation ? SNAPSHOT_SCAN_APPROXIMATE : SNAPSHOT_SCAN_EXACT;
        explain_scan(inspection, process, limitation);
    }
}

/* Returns 0 or an errno value. */
static int look_inside(struct inspection *inspection, bool in_copy,
                       struct snapshot_process *process, struct findings *findings) {
    const struct snapshot_job *job = inspection->job;
    if (!index_blocks(inspection) || !index_modules(inspection) ||
        !layout_read(&inspection->layout)) {
        explain_scan(inspection, process, "/proc cannot be read, or there was no memory");
        return 0;
    }
    if (job->at_exit && !mark_runtime_blocks(inspection)) return ENOMEM;
    if (!in_copy) return 0;
    find_first_words(inspection);
    if (job->flags & CONTROL_SCAN) scan(inspection, process, findings);
    if (job->flags & CONTROL_CONTENTS) find_previews(inspection, &findings->previews);
    return 0;
}

static void map_and_look_inside(struct inspection *inspection, bool in_copy, struct writer *writer,
                                struct snapshot_process *process, struct findings *findings) {
    size_t size = writer->size, blocks_at = writer->section_at + sizeof(struct snapshot_section);
    char *file = size == writer->size ? file_map(writer->file, size, true) : NULL;
    if (!file) {
        explain_scan(inspection, process, "there was no memory for the scan");
        return;
    }
    inspection->blocks = (struct snapshot_block *)(file + blocks_at);
    inspection->page_map = os_open_page_map();
    writer->error = look_inside(inspection, in_copy, process, findings);
    file_close(inspection->page_map);
    layout_release(&inspection->layout);
    array_release(&inspection->starts);
    array_release(&inspection->module_traits);
    if (inspection->has_untracked)
        inspection->count =
            prune_untracked(inspection->blocks, inspection->count, findings, process);
    os_unmap(file, size);
}

static void write_and_release(struct writer *writer, uint32_t type, struct array *records) {
    writer_add_section(writer, type, records);
    array_release(records);
}

void scan_blocks(const struct snapshot_job *job, int copy_error, struct writer *writer,
                 struct tables *tables, struct snapshot_process *process,
                 const struct array *last_previews) {
    size_t count = writer->section.count;
    struct inspection inspection = {.job = job,
                                    .tables = tables,
                                    .count = count,
                                    .has_untracked = scan_needs_untracked(job, copy_error),
                                    .starts = ARRAY_OF(uintptr_t),
                                    .module_traits = ARRAY_OF(unsigned),
                                    .page_map = -1};
    struct findings findings = {ARRAY_OF(struct snapshot_verdict), ARRAY_OF(struct snapshot_root),
                                ARRAY_OF(struct snapshot_preview)};
    if (copy_error) {
        char buffer[128];
        struct text note = text_in(buffer, sizeof buffer);
        text_add(&note, "the process could not be copied: %s", os_error_text(copy_error));
        explain_scan(&inspection, process, buffer);
    }
    if (!(job->flags & CONTROL_ONLY_UNFLAGGED) && (!copy_error || job->at_exit))
        map_and_look_inside(&inspection, !copy_error, writer, process, &findings);
    if (inspection.count < count) writer_shorten_section(writer, inspection.count);
    ARRAY_EACH (const struct snapshot_preview, preview, last_previews) {
        struct snapshot_preview moved = *preview;
        moved.block -= count - inspection.count;
        array_append(&findings.previews, &moved, 1);
    }
    write_and_release(writer, SNAPSHOT_VERDICTS, &findings.verdicts);
    write_and_release(writer, SNAPSHOT_ROOTS, &findings.roots);
    write_and_release(writer, SNAPSHOT_PREVIEWS, &findings.previews);
}
