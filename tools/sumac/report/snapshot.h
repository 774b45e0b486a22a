/* Reads a snapshot file. Whatever is returned has been checked whole: every index and text in it
 * is in range, so its users need no checks of their own. Holders may still form a loop. */
#pragma once

#include "format/snapshot.h"

#include <glib.h>
#include <stdbool.h>

#define RECORDS(type)                                                                              \
    struct {                                                                                       \
        const type *at;                                                                            \
        size_t count;                                                                              \
    }

struct snapshot {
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
    RECORDS(struct snapshot_span) spans;
    RECORDS(struct snapshot_note) notes;

    GBytes *bytes;
    bool is_mapped;
    GPtrArray *copies; /* of sections whose records have grown since this release */
};

/* The path may be a pipe's, or "-" for standard input. */
struct snapshot *snapshot_open(const char *path, GError **error);

/* From memory aligned to 8 bytes, of which it takes a reference. `path` is for messages. */
struct snapshot *snapshot_parse(GBytes *bytes, const char *path, GError **error);

void snapshot_free(struct snapshot *snapshot);
typedef struct snapshot Snapshot;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Snapshot, snapshot_free)

/* Gives back the memory of what has been read so far. It is read again if need be. */
void snapshot_rest(const struct snapshot *snapshot);

static inline const char *snapshot_text(const struct snapshot *snapshot, uint32_t text) {
    return text ? snapshot->strings.at + text : "";
}

/* What is out of range in a snapshot whose sections have been found, or NULL. */
const char *snapshot_find_fault(const struct snapshot *snapshot);
