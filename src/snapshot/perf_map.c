#include "snapshot/perf_map.h"

#include "base/sort.h"
#include "os/files/file.h"
#include "os/process/environment.h"

#include <stdio.h>
#include <sys/stat.h>

extern FILE *_IO_list_all;

enum {
    /* A longer line is cut to this size. */
    BUFFER_SIZE = 64 * KB,
    /* Files are stamped by a coarse clock, which is behind by up to one tick of the kernel's. */
    CLOCK_TICK_NS = 10000000,
};

#define NOT_WRITTEN UINT64_MAX

struct call {
    uint64_t address; /* of the last byte of the call instruction */
    uint64_t name_at; /* where the name is in the map */
    const char *name; /* the name itself, if it is not in the file yet; otherwise NULL */
    uint32_t name_size;
    uint32_t frame;
};

static uint64_t address_of(const void *call) {
    return ((const struct call *)call)->address;
}

static void list_calls(const struct tables *tables, struct array *calls) {
    const struct snapshot_place *frames = tables->frames.places.items;
    for (uint32_t i = 0; i < tables->frames.places.count; i++)
        if (frames[i].module == SNAPSHOT_NONE && !frames[i].within && frames[i].offset)
            array_append(calls, &(struct call){.address = frames[i].offset - 1, .frame = i}, 1);
    sort_by_key(calls->items, calls->count, sizeof(struct call), address_of);
}

static size_t first_call_from(const struct array *calls, uint64_t address) {
    size_t low = 0, high = calls->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (address_of(array_at(calls, middle)) < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Reads a number and the spaces after it. The JVM writes "0x" before its numbers. */
static bool read_number(const char **at, uint64_t *number) {
    const char *start = *at + (strncmp(*at, "0x", 2) ? 0 : 2);
    *number = text_number(start, 16, at);
    if (*at == start || **at != ' ') return false;
    *at += strspn(*at, " ");
    return true;
}

/* A runtime reuses its memory for other code, so a later line replaces an earlier one, even for a
 * block that the earlier code made. */
static void read_line(const struct array *calls, const char *line, uint64_t line_at) {
    const char *name = line;
    uint64_t start, size;
    if (!read_number(&name, &start) || !read_number(&name, &size)) return;
    for (size_t i = first_call_from(calls, start); i < calls->count; i++) {
        struct call *call = array_at(calls, i);
        if (call->address - start >= size) break;
        call->name = line_at == NOT_WRITTEN ? name : NULL;
        call->name_at = line_at + (size_t)(name - line);
        call->name_size = (uint32_t)min_size(strlen(name), SNAPSHOT_MAX_TEXT - 1);
    }
}

/* The runtime may be in the middle of the last line, so one with no line feed is left out. */
static void read_lines(int file, uint64_t size, const struct array *calls, char *buffer) {
    bool is_in_long_line = false;
    for (uint64_t at = 0; at < size;) {
        ssize_t count = file_read_at(file, buffer, BUFFER_SIZE, at);
        if (count <= 0) return;
        char *line = buffer;
        for (char *end; (end = memchr(line, '\n', (size_t)(buffer + count - line)));
             line = end + 1) {
            *end = '\0';
            if (!is_in_long_line) read_line(calls, line, at + (size_t)(line - buffer));
            is_in_long_line = false;
        }
        if (line == buffer) {
            if (count < BUFFER_SIZE) return;
            line += BUFFER_SIZE - 1;
            *line = '\0';
            if (!is_in_long_line) read_line(calls, buffer, at);
            is_in_long_line = true;
        }
        at += (size_t)(line - buffer);
    }
}

/* The stream through which the game writes the map, or NULL. A copy of the process lacks the game's
 * descriptors, so they are looked up in the game's /proc. */
static const FILE *find_stream(pid_t game_in_proc, const struct stat *map) {
    struct list_guard guard = {0};
    for (const FILE *stream = _IO_list_all; list_goes_on(&guard, (uintptr_t)stream);
         stream = stream->_chain) {
        char path[48];
        struct text text = text_in(path, sizeof path);
        text_add(&text, "/proc/%d/fd/%d", (int)game_in_proc, stream->_fileno);
        struct stat status;
        if (stream->_IO_write_ptr > stream->_IO_write_base && stat(path, &status) == 0 &&
            status.st_dev == map->st_dev && status.st_ino == map->st_ino)
            return stream;
    }
    return NULL;
}

/* Mono never flushes its map, so its newest methods are still in stdio's buffer, even at exit. The
 * first line there may be the end of one in the file, and then it names nothing. */
static void read_unwritten(const FILE *stream, const struct array *calls, char *buffer) {
    size_t size = min_size((size_t)(stream->_IO_write_ptr - stream->_IO_write_base), BUFFER_SIZE);
    char *line = memcpy(buffer, stream->_IO_write_base, size);
    for (char *end; (end = memchr(line, '\n', (size_t)(buffer + size - line))); line = end + 1) {
        *end = '\0';
        read_line(calls, line, NOT_WRITTEN);
    }
}

static bool is_the_games(const struct stat *status, uint64_t started_ns) {
    uint64_t written_ns =
        (uint64_t)status->st_mtim.tv_sec * 1000000000 + (uint64_t)status->st_mtim.tv_nsec;
    return S_ISREG(status->st_mode) && status->st_uid == os_user_id() &&
           written_ns + CLOCK_TICK_NS >= started_ns;
}

static void add_labels(struct tables *tables, int file, const struct array *calls, char *buffer) {
    ARRAY_EACH (const struct call, call, calls) {
        if (!call->name_size) continue;
        if (!call->name &&
            file_read_at(file, buffer, call->name_size, call->name_at) != (ssize_t)call->name_size)
            continue;
        buffer[call->name_size] = '\0';
        struct snapshot_label label = {call->frame,
                                       .function = tables_text(tables, call->name ?: buffer)};
        array_append(&tables->labels, &label, 1);
    }
}

void perf_map_label_frames(struct builder *builder, bool is_in_copy) {
    struct tables *tables = &builder->tables;
    struct array calls = ARRAY_OF(struct call), buffer = ARRAY_OF(char);
    list_calls(tables, &calls);
    char path[32];
    struct text text = text_in(path, sizeof path);
    text_add(&text, "/tmp/perf-%d.map", (int)builder->job->game);
    int file = calls.count ? file_open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK) : -1;
    struct stat status;
    if (file >= 0 && fstat(file, &status) == 0 &&
        is_the_games(&status, builder->process.started_ns) &&
        array_extend(&buffer, 2 * (size_t)BUFFER_SIZE)) {
        read_lines(file, (uint64_t)status.st_size, &calls, buffer.items);
        const FILE *stream = is_in_copy ? find_stream(builder->job->game_in_proc, &status) : NULL;
        if (stream) read_unwritten(stream, &calls, array_at(&buffer, BUFFER_SIZE));
        add_labels(tables, file, &calls, buffer.items);
    }
    file_close(file);
    array_release(&calls);
    array_release(&buffer);
}
