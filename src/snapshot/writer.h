/* Lays sections out in a snapshot file, which must be seekable. After an error nothing more is
 * written, and writer_finish returns that first error. */
#pragma once

#include "format/snapshot.h"
#include "os/private_map.h"

struct writer {
    int file;
    int error;
    uint64_t size;       /* so far, with what is buffered */
    uint64_t section_at; /* the offset of the open section's header */
    struct snapshot_section section;
    size_t buffered;
    char buffer[32 * KB];
};

void writer_start(struct writer *writer, int file);

/* Add records with writer_add, between writer_begin_section and writer_end_section. Once a section
 * has ended, all of it is in the file. */
void writer_begin_section(struct writer *writer, uint32_t type, size_t record_size);
void writer_add(struct writer *writer, const void *records, size_t count);
void writer_end_section(struct writer *writer);

/* A whole section. An array that ran out of memory is an error. */
void writer_add_section(struct writer *writer, uint32_t type, const struct array *records);

/* Ends the file with its checksum. Returns 0 or an errno value. */
int writer_finish(struct writer *writer);
