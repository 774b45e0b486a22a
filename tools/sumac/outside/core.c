#include "outside/core.h"

#include "common/messages.h"
#include "common/text.h"
#include "outside/core/crash.h"
#include "outside/machine.h"
#include "outside/mappings.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct core {
    GBytes *bytes;
    int descriptor;
    const struct machine *machine;
    ElfW(Ehdr) header;
    GArray *segments;    /* of ElfW(Phdr) */
    uint64_t whole_size; /* the size that the file would have if it were not cut short */
};

bool is_core(const void *start, size_t size) {
    Elf32_Ehdr header = {0}; /* a 64-bit header has e_type in the same place */
    if (size) memcpy(&header, start, MIN(size, sizeof header));
    bool is_little_endian = header.e_ident[EI_DATA] != ELFDATA2MSB;
    return !memcmp(header.e_ident, ELFMAG, SELFMAG) &&
           header.e_type == (is_little_endian ? ET_CORE : ET_CORE << 8);
}

bool path_is_core(const char *path) {
    int file = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0) return false;
    Elf32_Ehdr header;
    ssize_t size = read(file, &header, sizeof header);
    close(file);
    return size > 0 && is_core(&header, size);
}

static bool copy_at(const struct core *core, uint64_t position, void *into, size_t size) {
    size_t length;
    const char *bytes = g_bytes_get_data(core->bytes, &length);
    if (position > length || size > length - position) return false;
    memcpy(into, bytes + position, size);
    return true;
}

static bool read_segment(const struct core *core, uint64_t index, ElfW(Phdr) * segment) {
    char bytes[sizeof *segment];
    size_t size = elf_segment_size(core->machine);
    if (!copy_at(core, core->header.e_phoff + index * size, bytes, size)) return false;
    *segment = elf_segment_from(core->machine, bytes);
    return true;
}

/* With 65,535 segments or more, the count is in the first section header, which is at the end of
 * the file. If that header has been cut off, the table of segments is taken to end where the first
 * segment's bytes start. */
static uint64_t count_segments(const struct core *core) {
    const ElfW(Ehdr) *header = &core->header;
    size_t within = core->machine->word_size == 8 ? offsetof(Elf64_Shdr, sh_info)
                                                  : offsetof(Elf32_Shdr, sh_info);
    uint32_t count;
    ElfW(Phdr) first;
    if (header->e_phnum != PN_XNUM) return header->e_phnum;
    if (header->e_shoff && copy_at(core, header->e_shoff + within, &count, sizeof count))
        return count;
    if (!read_segment(core, 0, &first)) return 0;
    return (first.p_offset - header->e_phoff) / elf_segment_size(core->machine);
}

static bool read_headers(struct core *core, GError **error) {
    char start[sizeof core->header];
    if (!copy_at(core, 0, start, sizeof start))
        return fail_with(error, "it is cut short within its header");
    core->machine = machine_of_header(start, sizeof start, error);
    if (!core->machine) return false;
    core->header = elf_header_from(core->machine, start);
    if (core->header.e_phentsize != elf_segment_size(core->machine))
        return fail_with(error, "its header is damaged");
    for (uint64_t i = 0, count = count_segments(core); i < count; i++) {
        ElfW(Phdr) segment;
        if (!read_segment(core, i, &segment))
            return fail_with(error, "it is cut short within its list of segments");
        g_array_append_val(core->segments, segment);
        if (segment.p_filesz)
            core->whole_size = MAX(core->whole_size, (uint64_t)segment.p_offset + segment.p_filesz);
    }
    return true;
}

/* The kernel and gdb both write only one segment of notes. */
static void read_notes(const struct core *core, struct core_notes *notes) {
    size_t length;
    const char *bytes = g_bytes_get_data(core->bytes, &length);
    for (guint i = 0; i < core->segments->len; i++) {
        const ElfW(Phdr) *segment = &g_array_index(core->segments, ElfW(Phdr), i);
        if (segment->p_type != PT_NOTE) continue;
        size_t start = MIN(segment->p_offset, length);
        notes->is_incomplete = segment->p_filesz > length - start;
        return core_notes_add(notes, bytes + start, MIN(segment->p_filesz, length - start));
    }
}

static void infer_modules(const struct core *core, struct core_notes *notes) {
    size_t length;
    const char *bytes = g_bytes_get_data(core->bytes, &length);
    for (guint i = 0; i < core->segments->len; i++) {
        const ElfW(Phdr) *segment = &g_array_index(core->segments, ElfW(Phdr), i);
        if (segment->p_type == PT_LOAD && segment->p_offset < length)
            core_notes_infer_module(notes, segment->p_vaddr, bytes + segment->p_offset,
                                    MIN(segment->p_filesz, length - segment->p_offset));
    }
}

static uint64_t date_ns(int descriptor) {
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status) != 0) return 0;
    return (uint64_t)status.st_mtim.tv_sec * 1000000000 + status.st_mtim.tv_nsec;
}

static bool ask(const struct core *core, struct question question, struct game_answer *answer,
                GError **error) {
    struct core_notes notes;
    core_notes_init(&notes, core->machine);
    read_notes(core, &notes);
    if (!notes.files->len) infer_modules(core, &notes);
    g_autoptr(Contents) contents =
        contents_new(core->bytes, core->descriptor, core->segments, &notes);
    const GArray *mappings = contents_mappings(contents);
    struct crash crash;
    bool is_by_debugger = core->header.e_shnum > 1; /* the kernel lists no sections */
    struct outside_game game = {
        .memory = contents_memory(contents),
        .mappings = (const struct mapping *)mappings->data,
        .mapping_count = mappings->len,
        .entry = notes.entry,
        .pid = notes.pid,
        .program = mapping_name_at(mappings, notes.entry),
        .command_line = notes.command_line,
        .taken_ns = date_ns(core->descriptor),
        .threads = (const struct control_thread *)notes.threads->data,
        .thread_count = notes.threads->len,
        .threads_unseen = notes.is_incomplete || !notes.threads->len,
        .signal = crash_read(&crash, &notes, contents, is_by_debugger) ? &crash.signal : NULL,
    };
    bool answered = question_ask(&game, core->machine, question, answer, error);
    core_notes_clear(&notes);
    return answered;
}

bool core_ask(GBytes *bytes, int descriptor, const char *path, struct question question,
              struct game_answer *answer, GError **error) {
    g_autoptr(GArray) segments = g_array_new(false, false, sizeof(ElfW(Phdr)));
    struct core core = {bytes, descriptor, .segments = segments};
    bool has_headers = read_headers(&core, error);
    size_t size = g_bytes_get_size(bytes);
    if (has_headers && size < core.whole_size)
        print_message("%s is cut short: it has %s of %s. For a whole core, raise 'ulimit -c' and "
                      "check that the disk has room.",
                      path, size_text(size).text, size_text(core.whole_size).text);
    if (has_headers && ask(&core, question, answer, error)) return true;
    g_prefix_error(error, "cannot read the core file %s: ", path);
    return false;
}
