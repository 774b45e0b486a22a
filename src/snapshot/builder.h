/* Writes the sections that every snapshot has, whatever its subject. The subject must not change
 * meanwhile, unless a function says otherwise. After an error, later calls are harmless, and
 * builder_finish returns the first error. */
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

/* If the subject is this process, it may be running, provided that the caller holds tables_lock. */
void builder_write_flags_and_tags(struct builder *builder);

/* Adds the lines of one diagnostic. `classes` may be NULL, and then the subject may be running. */
void builder_add_notes(struct builder *builder, const struct note *lines,
                       const struct note_class *classes, size_t count);

/* Writes the spans, the blocks, and what a scan finds. The heaps must have been added to the
 * tables.
 *
 * If the subject is still, `why_not_still` is NULL, and heap_read_caches must have been called on
 * builder->heap. Otherwise `why_not_still` says why there is no scan. The subject's tracked blocks
 * must then not change, and their caches must have been flushed. */
void builder_write_heap(struct builder *builder, const char *why_not_still);

/* Writes the section of blocks from a list of struct block instead. */
void builder_write_list(struct builder *builder, const struct array *blocks);

/* Returns 0 or an errno value. */
int builder_finish(struct builder *builder);
