/* The parts of a snapshot that other parts refer to: strings, modules, frames, stacks, sites and
 * heaps. All but heaps enter the file when first asked for, so a snapshot holds only what it uses.
 * The calls return an index in the file. If memory runs out they return something harmless, and the
 * writer fails in tables_write. */
#pragma once

#include "heap/inspect.h"
#include "snapshot/root.h"
#include "snapshot/writer.h"

/* Places, each kept once. */
struct place_set {
    struct array places;
    struct array slots; /* open addressing; an index plus one, or 0 */
};

struct tables {
    struct tracker_view tracker; /* of the subject */
    uintptr_t in_sumac;          /* an address in the subject's copy of Sumac */
    uint32_t tag_count;          /* one more than the tags that the snapshot lists */
    struct array strings, modules, stack_frames, stacks, sites, heaps, labels;
    struct place_set frames, first_words;
    /* Indexed by the subject's own numbers. Each item is 1 + the index in the file, or 0 if not
     * added yet. */
    struct array known_modules, known_stacks, known_sites, known_heaps;
};

void tables_start(struct tables *tables, struct tracker_view tracker, const struct root *root);

/* Both add a string. tables_text_there takes one that is in the subject's memory. */
uint32_t tables_text(struct tables *tables, const char *text);
uint32_t tables_text_there(struct tables *tables, const char *text);

uint32_t tables_module(struct tables *tables, const struct stack_module *module);
uint32_t tables_site(struct tables *tables, uint32_t site);
uint32_t tables_first_word(struct tables *tables, struct snapshot_place place);

/* Makes a site for a stack that is not in the depot, from its frames, innermost first. The result
 * is not an index in the file. It is a number like the subject's own sites, to be passed to
 * tables_site, or 0 on failure. */
uint32_t tables_new_site(struct tables *tables, const struct snapshot_place *frames, size_t count);

/* Adds a live heap that the game has created. */
void tables_add_heap(struct tables *tables, uint32_t number, const struct heap_usage *usage);

/* What a block's record has for a tag, and for the block's state. */
static inline uint32_t tables_tag(const struct tables *tables, uint32_t tag) {
    return tag && tag < tables->tag_count ? tag - 1 : SNAPSHOT_NONE;
}

static inline uint8_t tables_state(const struct block *block) {
    static const uint8_t states[] = {[BLOCK_LIVE] = SNAPSHOT_LIVE,
                                     [BLOCK_FOREVER] = SNAPSHOT_FOREVER,
                                     [BLOCK_INTERNAL] = SNAPSHOT_INTERNAL,
                                     [BLOCK_UNTRACKED] = SNAPSHOT_UNTRACKED};
    return states[block->state];
}

/* What a block's record has for the heap of this number: 0 unless that heap was added. */
uint32_t tables_heap(const struct tables *tables, uint32_t number);

/* The index of the module of a site's innermost frame, or SNAPSHOT_NONE. `site` is an index in the
 * file, and may be SNAPSHOT_NONE. */
uint32_t tables_innermost_module(const struct tables *tables, uint32_t site);

/* Writes the sections and releases their memory. */
void tables_write(struct tables *tables, struct writer *writer);
