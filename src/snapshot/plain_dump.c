#include "snapshot/plain_dump.h"

#include "base/sort.h"
#include "format/libraries.h"
#include "format/snapshot.h"
#include "os/files/file.h"
#include "os/map.h"
#include "os/output.h"

/* A snapshot that needs no checking, since this process has just written it. */
struct view {
    const struct snapshot_process *process;
    const struct snapshot_module *modules;
    const struct snapshot_place *frames;
    const uint32_t *stack_frames;
    const struct snapshot_stack *stacks;
    const struct snapshot_site *sites;
    struct snapshot_block *blocks;
    const char *strings;
    const struct snapshot_heap *heaps;
    size_t heap_count;
};

static void *find_section(char *file, uint32_t type, size_t *count) {
    struct snapshot_section *section = (void *)(file + sizeof(struct snapshot_header));
    while (section->type != type && section->type != SNAPSHOT_END)
        section =
            (void *)((char *)(section + 1) + align_up(section->count * section->record_size, 8));
    if (count) *count = section->type == type ? section->count : 0;
    return section + 1;
}

/* Escapes a name, so that it cannot break its row or become a formula in a spreadsheet. */
static void add_cell(struct text *row, const char *name) {
    char first = name[strspn(name, " ")];
    if (first && strchr("=+-@\"", first)) text_add(row, "'");
    size_t start = row->length;
    text_add(row, "%s", name);
    text_hide_controls(row->data + start, row->length - start);
}

/* The innermost frame outside the runtimes and Sumac. If there is none, the innermost frame that is
 * in any module, or NULL. */
static const struct snapshot_place *own_frame(const struct view *view, uint32_t stack) {
    const struct snapshot_place *best = NULL;
    for (uint32_t i = 0; i < view->stacks[stack].depth; i++) {
        const struct snapshot_place *frame =
            &view->frames[view->stack_frames[view->stacks[stack].first + i]];
        if (frame->module == SNAPSHOT_NONE) continue;
        const char *path = view->strings + view->modules[frame->module].path;
        if (!(library_traits(path) & (LIBRARY_RUNTIME | LIBRARY_SUMAC))) return frame;
        if (!best) best = frame;
    }
    return best;
}

static void add_row(struct text *rows, const struct view *view,
                    const struct snapshot_block *block) {
    const struct snapshot_site *site = &view->sites[block->site];
    const struct snapshot_place *frame = site->file ? NULL : own_frame(view, site->stack);
    if (frame) {
        add_cell(rows, text_base_name(view->strings + view->modules[frame->module].path));
        text_add(rows, "+0x%llx", (unsigned long long)frame->offset);
    } else {
        add_cell(rows, site->file ? view->strings + site->file : "Undetermined");
    }
    text_add(rows, "\t%u\t%llu\t%llu", site->line, (unsigned long long)block->size,
             (unsigned long long)block->number);
    if (view->heap_count) text_add(rows, "\t");
    if (view->heap_count && snapshot_block_has_heap(block))
        add_cell(rows, block->heap ? view->strings + view->heaps[block->heap - 1].name
                                   : SNAPSHOT_DEFAULT_HEAP);
    text_add(rows, "\n");
}

static uint64_t number_of(const void *block) {
    return ((const struct snapshot_block *)block)->number;
}

static int write_rows(const struct view *view, size_t count, int output) {
    char buffer[32 * KB];
    struct text rows = text_in(buffer, sizeof buffer);
    sort_by_key(view->blocks, count, sizeof *view->blocks, number_of);
    for (size_t i = 0; i < count; i++) {
        add_row(&rows, view, &view->blocks[i]);
        if (i + 1 < count && rows.length < sizeof buffer - 2 * SNAPSHOT_MAX_TEXT) continue;
        int error = os_write_all(output, buffer, rows.length);
        if (error) return error;
        rows = text_in(buffer, sizeof buffer);
    }
    return 0;
}

int plain_write_dump(int snapshot, int output, struct subcommand_result *totals) {
    size_t size = (size_t)file_seek(snapshot, 0, SEEK_END), count;
    char *file = file_map(snapshot, size);
    if (!file) return errno;
    struct view view = {
        .process = find_section(file, SNAPSHOT_PROCESS, NULL),
        .modules = find_section(file, SNAPSHOT_MODULES, NULL),
        .frames = find_section(file, SNAPSHOT_FRAMES, NULL),
        .stack_frames = find_section(file, SNAPSHOT_STACK_FRAMES, NULL),
        .stacks = find_section(file, SNAPSHOT_STACKS, NULL),
        .sites = find_section(file, SNAPSHOT_SITES, NULL),
        .blocks = find_section(file, SNAPSHOT_BLOCKS, &count),
        .strings = find_section(file, SNAPSHOT_STRINGS, NULL),
    };
    view.heaps = find_section(file, SNAPSHOT_HEAPS, &view.heap_count);
    size_t judged;
    const struct snapshot_verdict *verdicts = find_section(file, SNAPSHOT_VERDICTS, &judged);
    *totals = (struct subcommand_result){0};
    for (const struct snapshot_block *block = view.blocks; block < view.blocks + count; block++) {
        if (block->state != SNAPSHOT_LIVE || block->number <= view.process->flag) continue;
        if (snapshot_dump_spares(view.process, judged ? &verdicts[block - view.blocks] : NULL))
            continue;
        totals->bytes += block->size;
        view.blocks[totals->blocks++] = *block;
    }
    int error = output < 0 ? 0 : write_rows(&view, totals->blocks, output);
    os_unmap(file, size);
    return error;
}
