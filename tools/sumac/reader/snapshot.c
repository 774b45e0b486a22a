#include "reader/snapshot.h"

#include "common/messages.h"
#include "outside/core.h"
#include "reader/validation.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

typedef RECORDS(void) any_records;

#define SECTION(field, min_size)                                                                   \
    { offsetof(struct snapshot, field), sizeof(*((struct snapshot *)0)->field.at), min_size }

static const struct known_section {
    size_t field;
    size_t record_size;
    size_t min_size; /* the record's size in the first release */
} known_sections[] = {
    [SNAPSHOT_STRINGS] = SECTION(strings, 1),
    [SNAPSHOT_PROCESS] = SECTION(processes, 104),
    [SNAPSHOT_MODULES] = SECTION(modules, 56),
    [SNAPSHOT_FRAMES] = SECTION(frames, 16),
    [SNAPSHOT_STACK_FRAMES] = SECTION(stack_frames, 4),
    [SNAPSHOT_STACKS] = SECTION(stacks, 16),
    [SNAPSHOT_SITES] = SECTION(sites, 16),
    [SNAPSHOT_BLOCKS] = SECTION(blocks, 48),
    [SNAPSHOT_FLAGS] = SECTION(flags, 16),
    [SNAPSHOT_TAGS] = SECTION(tags, 32),
    [SNAPSHOT_FIRST_WORDS] = SECTION(first_words, 16),
    [SNAPSHOT_VERDICTS] = SECTION(verdicts, 16),
    [SNAPSHOT_ROOTS] = SECTION(roots, 32),
    [SNAPSHOT_PREVIEWS] = SECTION(previews, 12),
    [SNAPSHOT_GPU_SHAPES] = SECTION(gpu_shapes, 28),
    [SNAPSHOT_SPANS] = SECTION(spans, 48),
    [SNAPSHOT_NOTES] = SECTION(notes, 12),
    [SNAPSHOT_PROFILE] = SECTION(profiles, 112),
    [SNAPSHOT_ACCOUNTS] = SECTION(accounts, 144),
    [SNAPSHOT_POINTS] = SECTION(points, 64),
    [SNAPSHOT_CHANGES] = SECTION(changes, 24),
    [SNAPSHOT_RESIDENT] = SECTION(resident, 32),
    [SNAPSHOT_MAPPINGS] = SECTION(mappings, 48),
    [SNAPSHOT_HEAPS] = SECTION(heaps, 40),
    [SNAPSHOT_NODES] = SECTION(nodes, 32),
    [SNAPSHOT_REGIONS] = SECTION(regions, 48),
    [SNAPSHOT_EDGES] = SECTION(edges, 12),
    [SNAPSHOT_NAME_TEXTS] = SECTION(name_texts, 1),
    [SNAPSHOT_NAMED_MODULES] = SECTION(named_modules, 40),
    [SNAPSHOT_NAMES] = SECTION(names, 48),
    [SNAPSHOT_SPELLS] = SECTION(spells, 80),
    [SNAPSHOT_MARKS] = SECTION(marks, 48),
    [SNAPSHOT_LABELS] = SECTION(labels, 16),
    [SNAPSHOT_OBJECTS] = SECTION(objects, 16),
};

static bool fail_as_truncated(const char *path, GError **error) {
    return fail_with(error, "%s is cut short; copy it again, or take another snapshot", path);
}

static bool fail_as_damaged(const char *path, const char *problem, GError **error) {
    return fail_with(error, "%s is damaged: %s; copy it again, or take another snapshot", path,
                     problem);
}

static bool starts_with(const char *data, size_t size, const char *prefix) {
    return size >= strlen(prefix) && !memcmp(data, prefix, strlen(prefix));
}

static const char *guess_other_kind(const char *data, size_t size) {
    if (starts_with(data, size, "\177ELF")) return " (it is a program or a library)";
    if (starts_with(data, size, "\x89SUMAC")) return " (it was one, until it was copied as text)";
    size_t head = MIN(size, 1024);
    if (memchr(data, '\t', head) && !memchr(data, '\0', head)) return " (it looks like a dump)";
    return "";
}

/* Returns the name of the program that unpacks the file, or NULL if the file is not compressed. */
static const char *unpacker_of(const char *data, size_t size) {
    if (starts_with(data, size, "\x1f\x8b")) return "gzip";
    if (starts_with(data, size, "\x28\xb5\x2f\xfd")) return "zstd";
    if (starts_with(data, size, "\x04\x22\x4d\x18")) return "lz4";
    return starts_with(data, size, "\xfd\x37zXZ") ? "xz" : NULL;
}

static bool check_is_unpacked(const char *data, size_t size, const char *path, GError **error) {
    const char *unpacker = unpacker_of(data, size);
    return !unpacker ||
           fail_with(error,
                     "%s is compressed: unpack it first, with '%s -d'. For a core that "
                     "systemd keeps, use 'coredumpctl dump -o FILE'.",
                     path, unpacker);
}

static bool check_header(const char *data, size_t size, const char *path, GError **error) {
    struct snapshot_header header;
    if (!size) return fail_with(error, "%s is empty; 'sumac snapshot' writes a snapshot", path);
    if (!check_is_unpacked(data, size, path, error)) return false;
    if (memcmp(data, SNAPSHOT_MAGIC, MIN(size, sizeof header.magic)) != 0)
        return fail_with(error, "%s is not a snapshot%s; 'sumac snapshot' writes one", path,
                         guess_other_kind(data, size));
    if (size < sizeof header) return fail_as_truncated(path, error);
    memcpy(&header, data, sizeof header);
    if (header.version > SNAPSHOT_VERSION)
        return fail_with(error,
                         "%s has format version %" PRIu32 ", and this sumac reads up to %d; "
                         "use a newer sumac",
                         path, header.version, SNAPSHOT_VERSION);
    return header.version || fail_as_damaged(path, "its version is 0", error);
}

static bool check_limits(const struct snapshot_section *section, const char *path, GError **error) {
    g_autofree char *problem = NULL;
    if (section->count > SNAPSHOT_MAX_RECORDS)
        problem = g_strdup_printf("a section has %" PRIu64 " records, and the limit is %d",
                                  section->count, SNAPSHOT_MAX_RECORDS);
    else if (section->record_size > SNAPSHOT_MAX_RECORD_SIZE)
        problem = g_strdup_printf("a record has %" PRIu32 " bytes, and the limit is %d",
                                  section->record_size, SNAPSHOT_MAX_RECORD_SIZE);
    return !problem || fail_as_damaged(path, problem, error);
}

/* Converts records of another release's size to this release's. A shorter record is padded with
 * zeros, and a longer one is cut. */
static const void *copy_records(struct snapshot *snapshot, const struct snapshot_section *section,
                                const char *data, size_t record_size) {
    char *copy = g_malloc0_n((size_t)section->count + 1, record_size);
    for (size_t i = 0; i < section->count; i++)
        memcpy(copy + i * record_size, data + i * section->record_size,
               MIN(record_size, section->record_size));
    g_ptr_array_add(snapshot->copies, copy);
    return copy;
}

/* Returns what is wrong with the section, or NULL. A section of an unknown type is skipped. */
static const char *load_section(struct snapshot *snapshot, const struct snapshot_section *section,
                                const char *data) {
    if (section->type >= G_N_ELEMENTS(known_sections)) return NULL;
    const struct known_section *known = &known_sections[section->type];
    if (!known->record_size) return NULL;
    any_records records;
    memcpy(&records, (char *)snapshot + known->field, sizeof records);
    if (records.at) return "a section comes twice";
    if (section->record_size < known->min_size) return "a section's records are too short";

    records.count = (size_t)section->count;
    records.at = section->record_size == known->record_size
                     ? data
                     : copy_records(snapshot, section, data, known->record_size);
    memcpy((char *)snapshot + known->field, &records, sizeof records);
    return NULL;
}

static const char *check_end(const char *data, size_t at, size_t size) {
    uint64_t recorded;
    if (size - at != sizeof recorded) return "it does not stop at its end mark";
    memcpy(&recorded, data + at, sizeof recorded);
    return recorded == snapshot_checksum(0, data, at) ? NULL : "its checksum is wrong";
}

static bool read_sections(struct snapshot *snapshot, const char *data, size_t size,
                          GError **error) {
    size_t at = sizeof(struct snapshot_header);
    for (int i = 0; i < SNAPSHOT_MAX_SECTIONS; i++) {
        struct snapshot_section section;
        if (size - at < sizeof section) return fail_as_truncated(snapshot->path, error);
        memcpy(&section, data + at, sizeof section);
        at += sizeof section;
        if (!check_limits(&section, snapshot->path, error)) return false;
        uint64_t length = (section.count * section.record_size + 7) & ~(uint64_t)7;
        if (length > size - at) return fail_as_truncated(snapshot->path, error);

        bool is_end = section.type == SNAPSHOT_END;
        const char *problem =
            is_end ? check_end(data, at, size) : load_section(snapshot, &section, data + at);
        if (problem) return fail_as_damaged(snapshot->path, problem, error);
        if (is_end) return true;
        at += (size_t)length;
    }
    return fail_as_damaged(snapshot->path, "it has more than the limit of 256 sections", error);
}

struct snapshot *snapshot_parse(GBytes *bytes, const char *path, GError **error) {
    size_t size;
    const char *data = g_bytes_get_data(bytes, &size);
    if (!check_header(data, size, path, error)) return NULL;
    g_autoptr(Snapshot) snapshot = g_new0(struct snapshot, 1);
    snapshot->path = g_strdup(path);
    snapshot->bytes = g_bytes_ref(bytes);
    snapshot->copies = g_ptr_array_new_with_free_func(g_free);
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the analyser does not model g_autoptr. */
    if (!read_sections(snapshot, data, size, error)) return NULL;

    snapshot->process = snapshot->processes.at;
    const char *problem = snapshot_check_references(snapshot);
    if (!problem) return g_steal_pointer(&snapshot);
    fail_as_damaged(path, problem, error);
    return NULL;
}

/* Stops as soon as the magic number is wrong, because a stream such as /dev/zero never ends. */
static GBytes *read_stream(int descriptor, const char *path, GError **error) {
    enum { MAGIC_WITHIN = 64 };
    g_autoptr(GString) data = g_string_new(NULL);
    char piece[1 << 16];
    for (ssize_t count; (count = read(descriptor, piece, sizeof piece));) {
        if (count < 0 && errno == EINTR) continue;
        if (count < 0) {
            fail_with(error, "cannot read %s: %s", path, g_strerror(errno));
            return NULL;
        }
        g_string_append_len(data, piece, count);
        if (data->len >= MAGIC_WITHIN && !starts_with(data->str, data->len, SNAPSHOT_MAGIC) &&
            !is_core(data->str, data->len))
            break;
    }
    return g_string_free_to_bytes(g_steal_pointer(&data));
}

/* If the file could be mapped, sets `descriptor` to it, and the caller closes it. Otherwise sets
 * `descriptor` to -1. */
static GBytes *read_file(const char *path, int *descriptor, GError **error) {
    int file = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);
    *descriptor = -1;
    if (file < 0) {
        fail_with(error, "cannot open %s: %s", path, g_strerror(errno));
        return NULL;
    }
    g_autoptr(GMappedFile) mapping = g_mapped_file_new_from_fd(file, false, NULL);
    if (mapping && g_mapped_file_get_length(mapping)) {
        *descriptor = file;
        return g_mapped_file_get_bytes(mapping);
    }
    GBytes *bytes = read_stream(file, path, error);
    close(file);
    return bytes;
}

struct snapshot *snapshot_of_answer(const struct game_answer *answer, const char *path,
                                    GError **error) {
    struct snapshot *snapshot = snapshot_parse(answer->snapshot, path, error);
    if (snapshot) snapshot->is_mapped = true;
    return snapshot;
}

/* Opens a snapshot, or asks a core the question. If `reply` is not NULL, the file must be a
 * core. */
static struct snapshot *open_file(const char *path, struct question question,
                                  struct control_reply *reply, GError **error) {
    int descriptor;
    g_autoptr(GBytes) bytes = read_file(path, &descriptor, error);
    if (!bytes) return NULL;
    size_t size;
    const char *data = g_bytes_get_data(bytes, &size);
    struct snapshot *snapshot = NULL;
    g_auto(GameAnswer) answer = {0};
    if (is_core(data, size)) {
        if (core_ask(bytes, descriptor, path, question, &answer, error))
            snapshot = snapshot_of_answer(&answer, path, error);
        if (reply) *reply = answer.reply;
    } else if (!reply) {
        snapshot = snapshot_parse(bytes, path, error);
        if (snapshot) snapshot->is_mapped = descriptor >= 0;
    } else if (check_is_unpacked(data, size, path, error)) {
        fail_with(error, "%s is not a core file; give a core file, or a game's pid", path);
    }
    if (descriptor >= 0) close(descriptor);
    return snapshot;
}

struct snapshot *snapshot_open(const char *path, GError **error) {
    return open_file(path, (struct question){.flags = CONTROL_SCAN}, NULL, error);
}

struct snapshot *snapshot_ask_core(const char *path, struct question question,
                                   struct control_reply *reply, GError **error) {
    return open_file(path, question, reply, error);
}

void snapshot_release_pages(const struct snapshot *snapshot) {
    size_t size;
    const void *data = g_bytes_get_data(snapshot->bytes, &size);
    if (snapshot->is_mapped) madvise((void *)data, size, MADV_DONTNEED);
}

void snapshot_free(struct snapshot *snapshot) {
    g_ptr_array_unref(snapshot->copies);
    g_bytes_unref(snapshot->bytes);
    g_free(snapshot->path);
    g_free(snapshot);
}
