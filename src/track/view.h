/* Reading the tracker's tables through a memory_reader, so that they may be this process's or a
 * core file's. It takes no lock and trusts nothing that it reads. A pointer in a result, such as a
 * site's text, is one of the process that is read. */
#pragma once

#include "base/text.h"
#include "heap/inspect/walk.h"
#include "stack/depot.h"
#include "stack/modules/modules.h"
#include "track/blocks/left_behind.h"
#include "track/blocks/registry.h"
#include "track/checks/quarantine.h"
#include "track/core/flag.h"
#include "track/core/site.h"
#include "track/core/tag.h"
#include "track/hooks/hooks.h"

/* The addresses of the tracker's tables in a process. */
struct tracker_root {
    struct heap_root heap;
    void *const _Atomic *stack_chunks, *const _Atomic *site_chunks;
    const _Atomic uint32_t *highest_stack, *sites_end, *tags_named;
    const _Atomic bool *has_cut_stacks, *started_late;
    struct module *const _Atomic *modules;
    const struct flag_table *flags;
    const struct tag *tags;
    const struct tag_counts *tag_counts;
    const struct block_registry *registry;
    const struct thread_registry *threads;
    const struct numbers *numbers;
    const _Atomic int *level;
    const _Atomic unsigned *levels_so_far, *levels_since_flag, *probes;
    const struct left_behind *const _Atomic *left_behind;
    const struct remembered *remembered;
};

#define TRACKER_ROOT                                                                               \
    {                                                                                              \
        .heap = HEAP_ROOT, .stack_chunks = depot_chunks, .site_chunks = site_chunks,               \
        .highest_stack = &depot_added, .sites_end = &sites_end, .tags_named = &tags_named,         \
        .has_cut_stacks = &depot_has_cut, .started_late = &level_started_late,                     \
        .modules = module_table, .flags = &flag_table, .tags = tag_table,                          \
        .tag_counts = tag_counts, .registry = &block_registry, .threads = &track_thread_registry,  \
        .numbers = &numbers, .level = &current_level, .levels_so_far = &levels_so_far,             \
        .levels_since_flag = &levels_since_flag, .probes = &probes_announced,                      \
        .left_behind = &left_behind_first, .remembered = &quarantine_remembered,                   \
    }

struct tracker_view {
    const struct memory_reader *memory;
    const struct tracker_root *root; /* points into the reader's memory, not the subject's */
};
extern HIDDEN const struct tracker_view own_tracker;

/* The tracker's counts. Damaged memory cannot make `level` or the sets of levels out of range. */
struct tracker_state {
    enum level level;
    struct level_history history;
    unsigned probes;
    bool has_cut_stacks;
    uint64_t flags_made, flag, allocations_before_flag;
    uint64_t last_number, allocations;
    uint64_t live_blocks, live_bytes; /* with the registered ones */
    uint64_t gpu_objects, gpu_bytes;
    uint64_t quarantined_bytes, internal_bytes;
};
struct tracker_state tracker_read_state(const struct tracker_view *view);

/* One more than the highest site, and than the highest tag. */
uint32_t tracker_site_count(const struct tracker_view *view);
uint32_t tracker_tag_count(const struct tracker_view *view);

/* For an invalid number, tracker_read_site gives site 0, and the other 3 functions return false. */
struct site tracker_read_site(const struct tracker_view *view, uint32_t site);
bool tracker_site_calls_calloc(const struct tracker_view *view, uint32_t site);
bool tracker_read_stack(const struct tracker_view *view, uint32_t stack, struct depot_node *node);
bool tracker_read_module(const struct tracker_view *view, uint32_t index,
                         struct stack_module *module);

/* `tag` is below TAGS_MAX. */
struct sumac_tag_stats tracker_read_tag(const struct tracker_view *view, uint32_t tag,
                                        char name[TAG_NAME_MAX]);

/* The flag that had `earlier` flags before it. It must be among the last FLAGS_KEPT. */
struct flag tracker_read_flag(const struct tracker_view *view, uint64_t earlier);

/* The address of the `struct heap` with this number, or 0 unless it is a live heap that the game
 * created. */
uintptr_t tracker_find_heap(const struct tracker_view *view, unsigned number,
                            char name[HEAP_NAME_MAX]);

/* Recovers what it can of a damaged header. False if too little is left. Fields that cannot be
 * right are set to 0. */
bool tracker_recover_header(const struct tracker_view *view, struct heap_block slot,
                            struct header *recovered);

/* The search behind quarantine_recall. It takes no lock. */
const struct header *tracker_recall(const struct tracker_view *view, uintptr_t pointer,
                                    struct header *copy);

/* Adds words such as "block 7 (24 bytes at 0x1230, id 8d3449ed9ba04af9#5)". */
void tracker_name_block(const struct tracker_view *view, struct text *text,
                        const struct block *block);
