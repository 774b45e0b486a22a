/* Reads a snapshot file. A snapshot is validated before it is returned, so every index and text
 * offset in it is in range and needs no further check. A chain of holders may still form a loop. */
#pragma once

#include "format/graph.h"
#include "format/names.h"
#include "format/snapshot.h"
#include "outside/question.h"

#include <glib.h>
#include <stdbool.h>

#define RECORDS(type)                                                                              \
    struct {                                                                                       \
        const type *at;                                                                            \
        size_t count;                                                                              \
    }

#define EACH(record, records)                                                                      \
    for (__typeof__(*(records).at) *(record) = (records).at;                                       \
         (record) && (record) < (records).at + (records).count; (record)++)

typedef struct snapshot {
    char *path;
    const struct snapshot_process *process;
    RECORDS(char) strings;
    RECORDS(struct snapshot_process) processes;
    RECORDS(struct snapshot_module) modules;
    RECORDS(struct snapshot_place) frames;
    RECORDS(uint32_t) stack_frames;
    RECORDS(struct snapshot_stack) stacks;
    RECORDS(struct snapshot_site) sites;
    RECORDS(struct snapshot_block) blocks;
    RECORDS(struct snapshot_flag) flags;
    RECORDS(struct snapshot_tag) tags;
    RECORDS(struct snapshot_place) first_words;
    RECORDS(struct snapshot_verdict) verdicts;
    RECORDS(struct snapshot_root) roots;
    RECORDS(struct snapshot_preview) previews;
    RECORDS(struct snapshot_gpu_shape) gpu_shapes;
    RECORDS(struct snapshot_span) spans;
    RECORDS(struct snapshot_note) notes;
    RECORDS(struct snapshot_profile) profiles; /* at most one */
    RECORDS(struct snapshot_account) accounts;
    RECORDS(struct snapshot_point) points;
    RECORDS(struct snapshot_change) changes;
    RECORDS(struct snapshot_spell) spells;
    RECORDS(struct snapshot_mark) marks;
    RECORDS(struct snapshot_resident) resident;
    RECORDS(struct snapshot_block) mappings;
    RECORDS(struct snapshot_heap) heaps;
    RECORDS(struct snapshot_node) nodes;
    RECORDS(struct snapshot_region) regions;
    RECORDS(struct snapshot_edge) edges;
    RECORDS(char) name_texts;
    RECORDS(struct snapshot_named_module) named_modules;
    RECORDS(struct snapshot_name) names;
    RECORDS(struct snapshot_label) labels;
    RECORDS(struct snapshot_object) objects;

    GBytes *bytes;
    bool is_mapped;
    GPtrArray *copies; /* of sections whose records are not the size that this release uses */
} Snapshot;

void snapshot_free(struct snapshot *snapshot);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Snapshot, snapshot_free)

/* The path may name a pipe, or be "-" for standard input. If it names a core file, this takes a
 * snapshot of the core, with a scan. */
struct snapshot *snapshot_open(const char *path, GError **error);

/* Asks a core file the question, and refuses any other file. `reply` is set for ASK_STATS. */
struct snapshot *snapshot_ask_core(const char *path, struct question question,
                                   struct control_reply *reply, GError **error);

struct snapshot *snapshot_of_answer(const struct game_answer *answer, const char *path,
                                    GError **error);

/* Takes a reference to `bytes`, which must be aligned to 8. `path` is only for messages. */
struct snapshot *snapshot_parse(GBytes *bytes, const char *path, GError **error);

/* Drops the file's mapped pages from resident memory. They are read again when next used. */
void snapshot_release_pages(const struct snapshot *snapshot);

static inline const char *snapshot_text(const struct snapshot *snapshot, uint32_t text) {
    return text ? snapshot->strings.at + text : "";
}

/* NULL in a snapshot of the first release, or if the game had no memory for one. */
static inline const struct snapshot_profile *snapshot_profile(const struct snapshot *snapshot) {
    return snapshot->profiles.count ? snapshot->profiles.at : NULL;
}

/* An index into a table with one entry for each site and a last one for SNAPSHOT_NONE. */
static inline size_t site_slot(const struct snapshot *snapshot, uint32_t site) {
    return site == SNAPSHOT_NONE ? snapshot->sites.count : site;
}

/* A holder is a node or a region; see format/graph.h. */
static inline uint32_t snapshot_holder_count(const struct snapshot *snapshot) {
    return (uint32_t)(snapshot->nodes.count + snapshot->regions.count);
}

/* A holder's edges end at the first edge of `holder + 1`, which may be the count of holders. */
static inline uint32_t snapshot_first_edge(const struct snapshot *snapshot, uint32_t holder) {
    if (holder < snapshot->nodes.count) return snapshot->nodes.at[holder].first_edge;
    size_t region = holder - snapshot->nodes.count;
    return region < snapshot->regions.count ? snapshot->regions.at[region].first_edge
                                            : (uint32_t)snapshot->edges.count;
}

/* The kinds of memory that have separate totals. */
enum memory { MEMORY_HEAP, MEMORY_GPU, MEMORY_MAPPED, MEMORY_KINDS };

/* Returns the kind of memory that the site's blocks and accounts are in. */
static inline enum memory site_memory(const struct snapshot *snapshot, uint32_t site) {
    return site != SNAPSHOT_NONE && snapshot->sites.at[site].gpu_kind ? MEMORY_GPU : MEMORY_HEAP;
}
