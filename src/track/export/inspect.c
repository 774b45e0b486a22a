#include "track/export/inspect.h"

#include "os/map.h"
#include "track/export/proc.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    PAGES_AT_A_TIME = 512,
    SPARSE_FROM = 256 * KB,    /* smaller ranges are quicker to read than to ask about */
    THREAD_RECORD_SIZE = 2560, /* above glibc's struct pthread; too much is harmless */
};
#define PAGE_PRESENT_OR_SWAPPED ((uint64_t)3 << 62)

struct range inspect_tls_of(uintptr_t thread_pointer) {
#if defined(__x86_64__) || defined(__i386__)
    return (struct range){thread_pointer - layout_tls_size(), thread_pointer + THREAD_RECORD_SIZE};
#else
    return (struct range){thread_pointer - THREAD_RECORD_SIZE, thread_pointer + layout_tls_size()};
#endif
}

uint32_t inspect_block_at(const struct inspection *inspection, uintptr_t address) {
    const uintptr_t *starts = inspection->starts.items;
    size_t count = inspection->starts.count, low = 0;
    if (!count || address < starts[0]) return SNAPSHOT_NONE;
    if (address >= starts[count - 1]) low = count - 1;
    for (count -= low; count > 1; count -= count / 2)
        low += starts[low + count / 2] <= address ? count / 2 : 0;
    uintptr_t offset = address - starts[low];
    return offset == 0 || offset < inspection->blocks[low].size ? low : SNAPSHOT_NONE;
}

READS_ANYTHING static void each_pointer_in(const struct inspection *inspection, uintptr_t start,
                                           uintptr_t end, pointer_visitor *found, void *context) {
    for (uintptr_t at = align_up(start, sizeof at); at < end && end - at >= sizeof at;
         at += sizeof at) {
        uint32_t block = inspect_block_at(inspection, *(const uintptr_t *)at);
        if (block != SNAPSHOT_NONE) found(at, block, context);
    }
}

/* Which of these pages anyone has written to. Reading the rest would find nothing, slowly, and
 * would make shared memory take up room. */
static void find_touched(const struct inspection *inspection, uintptr_t start, size_t pages,
                         unsigned char *touched) {
    const struct area *area = layout_area_at(&inspection->layout, start);
    if (area && area->shared && mincore((void *)start, pages * os_page_size(), touched) == 0)
        return;
    uint64_t entries[PAGES_AT_A_TIME];
    ssize_t size = (ssize_t)(pages * sizeof *entries);
    off_t at = (off_t)(start / os_page_size()) * (off_t)sizeof *entries;
    bool known = pread(inspection->page_map, entries, size, at) == size;
    for (size_t i = 0; i < pages; i++)
        touched[i] = !known || (entries[i] & PAGE_PRESENT_OR_SWAPPED);
}

void inspect_each_pointer(const struct inspection *inspection, uintptr_t start, uintptr_t end,
                          pointer_visitor *found, void *context) {
    if (end - start < SPARSE_FROM) {
        each_pointer_in(inspection, start, end, found, context);
        return;
    }
    size_t page_size = os_page_size();
    for (uintptr_t page = align_down(start, page_size); page < end;) {
        size_t pages = min_size(PAGES_AT_A_TIME, (end - page - 1) / page_size + 1);
        unsigned char touched[PAGES_AT_A_TIME];
        find_touched(inspection, page, pages, touched);
        for (size_t i = 0; i < pages; i++, page += page_size)
            if (touched[i] & 1)
                each_pointer_in(inspection, max_size(page, start), min_size(page + page_size, end),
                                found, context);
    }
}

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
    const char *doubt = scan_blocks(inspection, &verdicts, &roots);
    if (verdicts.failed || roots.failed) {
        explain_scan(inspection, process, "there was no memory for the scan");
    } else {
        process->scan = doubt ? SNAPSHOT_SCAN_APPROXIMATE : SNAPSHOT_SCAN_EXACT;
        explain_scan(inspection, process, doubt);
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
    char *file = size != writer->size
                     ? MAP_FAILED
                     : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, writer->file, 0);
    if (file == MAP_FAILED) {
        explain_scan(inspection, process, "there was no memory for the scan");
        return;
    }
    inspection->blocks = (struct snapshot_block *)(file + blocks_at);
    inspection->page_map = proc_open("/proc/self/pagemap", O_RDONLY);
    look_inside(inspection, in_copy, writer, process, previews);
    proc_close(inspection->page_map);
    layout_release(&inspection->layout);
    array_release(&inspection->starts);
    munmap(file, size);
}

void inspect_blocks(const struct snapshot_job *job, int copy_error, struct writer *writer,
                    struct tables *tables, struct snapshot_process *process,
                    const struct array *last_previews) {
    struct inspection inspection = {.job = job,
                                    .tables = tables,
                                    .count = writer->section.count,
                                    .starts = ARRAY_OF(uintptr_t)};
    struct array previews = ARRAY_OF(struct snapshot_preview);
    if (copy_error) {
        char buffer[128];
        struct text note = text_in(buffer, sizeof buffer);
        text_add(&note, "the process could not be copied: %s", error_text(copy_error));
        explain_scan(&inspection, process, buffer);
    }
    if (!(job->flags & CONTROL_ONLY_UNFLAGGED) && (!copy_error || job->at_exit))
        map_and_look_inside(&inspection, !copy_error, writer, process, &previews);
    array_append(&previews, last_previews->items, last_previews->count);
    writer_add_section(writer, SNAPSHOT_PREVIEWS, &previews);
    array_release(&previews);
}
