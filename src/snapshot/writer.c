#include "snapshot/writer.h"

#include "os/files/file.h"
#include "os/output.h"

_Static_assert((int)ARRAY_MAX_ITEMS <= SNAPSHOT_MAX_RECORDS, "every array fits in a section");

static void flush(struct writer *writer) {
    if (!writer->error)
        writer->error = os_write_all(writer->file, writer->buffer, writer->buffered);
    writer->buffered = 0;
}

static void put(struct writer *writer, const void *data, size_t size) {
    writer->size += size;
    for (size_t done = 0; done < size;) {
        size_t part = min_size(size - done, sizeof writer->buffer - writer->buffered);
        memcpy(writer->buffer + writer->buffered, (const char *)data + done, part);
        writer->buffered += part;
        done += part;
        if (writer->buffered == sizeof writer->buffer) flush(writer);
    }
}

void writer_start(struct writer *writer, int file) {
    struct snapshot_header header = {.version = SNAPSHOT_VERSION};
    memcpy(header.magic, SNAPSHOT_MAGIC, sizeof header.magic);
    *writer = (struct writer){.file = file};
    put(writer, &header, sizeof header);
}

void writer_begin_section(struct writer *writer, uint32_t type, size_t record_size) {
    writer->section = (struct snapshot_section){.type = type, .record_size = record_size};
    writer->section_at = writer->size;
    put(writer, &writer->section, sizeof writer->section);
}

void writer_add(struct writer *writer, const void *records, size_t count) {
    writer->section.count += count;
    put(writer, records, count * writer->section.record_size);
}

void writer_end_section(struct writer *writer) {
    put(writer, &(uint64_t){0}, -writer->size % 8);
    flush(writer);
    if (writer->error) return;
    if (writer->section.count > SNAPSHOT_MAX_RECORDS)
        writer->error = EOVERFLOW;
    else if (file_write_at(writer->file, &writer->section, sizeof writer->section,
                           writer->section_at) < 0)
        writer->error = errno;
}

void writer_add_section(struct writer *writer, uint32_t type, const struct array *records) {
    if (records->failed && !writer->error) writer->error = ENOMEM;
    if (!records->count) return;
    writer_begin_section(writer, type, records->item_size);
    writer_add(writer, records->items, records->count);
    writer_end_section(writer);
}

/* The file is read back for this, because each section's count is patched after the section has
 * been written. */
static uint64_t checksum_of_file(struct writer *writer) {
    uint64_t sum = 0;
    for (uint64_t at = 0; at < writer->size && !writer->error; at += sizeof writer->buffer) {
        ssize_t length = file_read_at(writer->file, writer->buffer, sizeof writer->buffer, at);
        if (length < 0)
            writer->error = errno;
        else
            sum = snapshot_checksum(sum, writer->buffer, (size_t)length);
    }
    return sum;
}

int writer_finish(struct writer *writer) {
    struct snapshot_section end = {SNAPSHOT_END, sizeof(uint64_t), 1};
    put(writer, &end, sizeof end);
    flush(writer);
    uint64_t sum = checksum_of_file(writer);
    put(writer, &sum, sizeof sum);
    flush(writer);
    return writer->error;
}
