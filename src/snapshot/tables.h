/* The parts of a snapshot that other parts refer to: strings, modules, frames, stacks, sites and
 * heaps. All but heaps enter the file when first asked for, so a snapshot holds only what it uses.
 * The calls return an index in the file. If memory runs out they return something harmless, and the
 * writer fails in tables_write. */
#pragma once

#include "snapshot/writer.h"
#include "stack/stack.h"

/* Places, each kept once. */
struct place_set {
    struct array places;
    struct array slots; /* open addressing; an index plus one, or 0 */
};

struct tables {
    struct array strings, modules, stack_frames, stacks, sites, heaps;
    struct place_set frames, first_words;
    /* By the process's own numbering: the index in the file plus one, or 0. */
    struct array known_modules, known_stacks, known_sites, known_heaps;
};

void tables_start(struct tables *tables);
uint32_t tables_text(struct tables *tables, const char *text);
uint32_t tables_module(struct tables *tables, const struct stack_module *module);
uint32_t tables_site(struct tables *tables, uint32_t site);
uint32_t tables_first_word(struct tables *tables, struct snapshot_place place);

/* Adds every live heap that the game has created. Other threads may create and destroy them
 * meanwhile. */
void tables_add_heaps(struct tables *tables);

/* What a block's record has for the heap of this number: 0 unless that heap was added. */
uint32_t tables_heap(const struct tables *tables, uint32_t number);

/* The index of the module of a site's innermost frame, or SNAPSHOT_NONE, as `site` may be too. */
uint32_t tables_innermost_module(const struct tables *tables, uint32_t site);

/* Writes the sections and releases their memory. */
void tables_write(struct tables *tables, struct writer *writer);
