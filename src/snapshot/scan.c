#include "snapshot/scan.h"

#include "os/files/file.h"
#include "os/files/proc.h"
#include "os/map.h"
#include "os/output.h"
#include "snapshot/scan/preview.h"
#include "snapshot/scan/reachability.h"
#include "snapshot/scan/runtime_blocks.h"

READS_ANYTHING static void find_first_words(const struct inspection *inspection) {
    for (size_t i = 0; i < inspection->starts.count; i++) {
        struct snapshot_block *block = &inspection->blocks[i];
        if (block->size < sizeof(uintptr_t) || block->address % sizeof(uintptr_t)) continue;
        uintptr_t word = *(const uintptr_t *)(uintptr_t)block->address;
        struct snapshot_place place = layout_place(&inspection->layout, inspection->tables, word);
        if (place.module != SNAPSHOT_NONE)
            block->first_word = tables_first_word(inspection->tables, place);
    }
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

static void explain_scan(const struct inspection *inspection, struct snapshot_process *process,
                         const char *note) {
    if (inspection->job->flags & CONTROL_SCAN)
        process->scan_note = tables_text(inspection->tables, note);
}

static void scan(const struct inspection *inspection, struct writer *writer,
                 struct snapshot_process *process) {
    struct array verdicts = ARRAY_OF(struct snapshot_verdict);
    struct array roots = ARRAY_OF(struct snapshot_root);
    const char *limitation = find_reachability(inspection, &verdicts, &roots);
    if (verdicts.failed || roots.failed) {
        explain_scan(inspection, process, "there was no memory for the scan");
    } else {
        process->scan = limitation ? SNAPSHOT_SCAN_APPROXIMATE : SNAPSHOT_SCAN_EXACT;
        explain_scan(inspection, process, limitation);
        writer_add_section(writer, SNAPSHOT_VERDICTS, &verdicts);
        writer_add_section(writer, SNAPSHOT_ROOTS, &roots);
    }
    array_release(&verdicts);
    array_release(&roots);
}

static void look_inside(struct inspection *inspection, bool in_copy, struct writer *writer,
                        struct snapshot_process *process, struct array *previews) {
    const struct snapshot_job *job = inspection->job;
    if (!index_blocks(inspection) || !layout_read(&inspection->layout)) {
        explain_scan(inspection, process, "/proc cannot be read, or there was no memory");
        return;
    }
    if (job->at_exit && !mark_runtime_blocks(inspection)) writer->error = ENOMEM;
    if (!in_copy) return;
    find_first_words(inspection);
    if (job->flags & CONTROL_SCAN) scan(inspection, writer, process);
    if (job->flags & CONTROL_CONTENTS) find_previews(inspection, previews);
}

static void map_and_look_inside(struct inspection *inspection, bool in_copy, struct writer *writer,
                                struct snapshot_process *process, struct array *previews) {
    size_t size = writer->size, blocks_at = writer->section_at + sizeof(struct snapshot_section);
    char *file = size == writer->size ? file_map(writer->file, size, true) : NULL;
    if (!file) {
        explain_scan(inspection, process, "there was no memory for the scan");
        return;
    }
    inspection->blocks = (struct snapshot_block *)(file + blocks_at);
    inspection->page_map = proc_open_page_map();
    look_inside(inspection, in_copy, writer, process, previews);
    file_close(inspection->page_map);
    layout_release(&inspection->layout);
    array_release(&inspection->starts);
    os_unmap(file, size);
}

void scan_blocks(const struct snapshot_job *job, int copy_error, struct writer *writer,
                 struct tables *tables, struct snapshot_process *process,
                 const struct array *last_previews) {
    struct inspection inspection = {.job = job,
                                    .tables = tables,
                                    .count = writer->section.count,
                                    .starts = ARRAY_OF(uintptr_t),
                                    .page_map = -1};
    struct array previews = ARRAY_OF(struct snapshot_preview);
    if (copy_error) {
        char buffer[128];
        struct text note = text_in(buffer, sizeof buffer);
        text_add(&note, "the process could not be copied: %s", os_error_text(copy_error));
        explain_scan(&inspection, process, buffer);
    }
    if (!(job->flags & CONTROL_ONLY_UNFLAGGED) && (!copy_error || job->at_exit))
        map_and_look_inside(&inspection, !copy_error, writer, process, &previews);
    array_append(&previews, last_previews->items, last_previews->count);
    writer_add_section(writer, SNAPSHOT_PREVIEWS, &previews);
    array_release(&previews);
}
