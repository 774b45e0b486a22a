/* Writing the sections that a snapshot of any subject has. The subject must not change meanwhile,
 * unless a function says otherwise. Errors stick, and builder_finish returns the first. */
#pragma once

#include "snapshot/job.h"
#include "snapshot/subject.h"

struct builder {
    struct subject *subject;
    const struct snapshot_job *job;
    struct writer writer;
    struct tables tables;
    struct snapshot_process process;
    struct heap_reader heap;
    struct array previews, gpu_shapes, notes;
};

void builder_start(struct builder *builder, struct subject *subject, const struct snapshot_job *job,
                   int file);

/* Fills in what the subject's memory says of the process. The subject may be running. */
void builder_describe(struct builder *builder);

/* In this process it needs only tables_lock. */
void builder_write_flags_and_tags(struct builder *builder);

/* Adds the lines of one diagnostic. `classes` may be NULL, and then the subject may be running. */
void builder_add_notes(struct builder *builder, const struct note *lines,
                       const struct note_class *classes, size_t count);

/* Writes the spans, the blocks, and what a scan finds. The heaps must have been added to the
 * tables. `heap` must have read the caches of a subject that is still. Of any other, only its
 * tracked blocks must not change, and their caches must have been flushed. `why_not_still` then
 * says why there is no scan, and is otherwise NULL. */
void builder_write_heap(struct builder *builder, const char *why_not_still);

/* Writes the section of blocks from a list of struct block instead. */
void builder_write_list(struct builder *builder, const struct array *blocks);

/* Returns 0 or an errno value. */
int builder_finish(struct builder *builder);
