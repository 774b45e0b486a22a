/* The blocks that a scan knows, which are its nodes, and finding the words that point into them. */
#pragma once

#include "format/graph.h"
#include "snapshot/job.h"
#include "snapshot/subject.h"

/* What the tracker knows of a node. An untracked node's facts are all zeros and never written, so
 * they take no memory. */
struct node_facts {
    uint64_t number;
    uint32_t site; /* in the snapshot */
    uint8_t state; /* enum snapshot_state */
    bool is_tracked, is_new_array;
};

/* What every pass over the blocks works from. */
struct inspection {
    struct subject *subject;
    const struct snapshot_job *job;
    struct tables *tables;

    struct array nodes, facts;  /* in address order */
    struct array marks;         /* the address of every few nodes, to shorten a search */
    struct array module_traits; /* an unsigned for each module of a site: its library_traits */
    bool follows_distances;     /* a library that links its blocks by offsets is loaded */

    /* Some memory that may hold pointers is missing from a core file, or was left out of it. */
    bool lacks_memory, lacks_withheld;
};

void inspection_start(struct inspection *inspection, struct subject *subject,
                      const struct snapshot_job *job, struct tables *tables);

/* Adds a block of the heap, above all the earlier ones. */
void inspection_add(struct inspection *inspection, const struct block *block);

/* Call it after the last inspection_add. It reads the subject's layout. The arrays that hold
 * blocks' addresses are complete by then, so no memory that is mapped later has such an address in
 * it. False if the layout is unknown or memory has run out. */
bool inspection_prepare(struct inspection *inspection);

void inspection_release(struct inspection *inspection);

static inline struct snapshot_node *node_at(const struct inspection *inspection, uint32_t index) {
    return (struct snapshot_node *)inspection->nodes.items + index;
}

static inline struct node_facts *facts_at(const struct inspection *inspection, uint32_t index) {
    return (struct node_facts *)inspection->facts.items + index;
}

/* The library_traits of the module that called malloc for the node; 0 for an untracked one. */
unsigned pointers_maker_traits(const struct inspection *inspection, uint32_t node);

/* The node that the address is in, or SNAPSHOT_NONE. */
uint32_t pointers_node_at(const struct inspection *inspection, uintptr_t address);

struct pointer {
    uintptr_t address; /* of the word itself */
    uint32_t target;
    uint32_t within; /* as in a snapshot_edge */
};
typedef void pointer_visitor(struct pointer pointer, void *context);

/* These functions call `found` for each aligned word that points into a node, in address order.
 * pointers_each searches a range of the subject, pointers_each_in_node one of its nodes, and
 * pointers_each_here memory of the calling process. */
void pointers_each(struct inspection *inspection, struct range range, pointer_visitor *found,
                   void *context);
void pointers_each_in_node(struct inspection *inspection, uint32_t node, pointer_visitor *found,
                           void *context);
void pointers_each_here(struct inspection *inspection, const void *words, size_t size,
                        pointer_visitor *found, void *context);
