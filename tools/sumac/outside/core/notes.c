#include "outside/core/notes.h"

#include "outside/machine.h"

#include <inttypes.h>
#include <link.h>
#include <string.h>
#include <sys/procfs.h>
#include <unistd.h>

struct bytes {
    const char *at;
    size_t size;
};

struct note {
    uint32_t type; /* 0 if it is not one of Linux's */
    struct bytes body;
};

static bool take(struct bytes *from, void *into, size_t size) {
    if (from->size < size) return false;
    if (into) memcpy(into, from->at, size);
    *from = (struct bytes){from->at + size, from->size - size};
    return true;
}

static bool take_padded(struct bytes *from, uint32_t size, struct bytes *taken) {
    *taken = (struct bytes){from->at, size};
    return take(from, NULL, size) && take(from, NULL, MIN(-size % 4, from->size));
}

static bool is_named(struct bytes name, const char *text) {
    return name.size == strlen(text) + 1 && !memcmp(name.at, text, name.size);
}

/* Leaves `rest` as it was if no whole note follows. */
static bool next_note(struct bytes *rest, struct note *note) {
    struct bytes after = *rest, name;
    ElfW(Nhdr) header;
    if (!take(&after, &header, sizeof header) || !take_padded(&after, header.n_namesz, &name) ||
        !take_padded(&after, header.n_descsz, &note->body) || !header.n_namesz)
        return false;
    note->type = is_named(name, "CORE") || is_named(name, "LINUX") ? header.n_type : 0;
    *rest = after;
    return true;
}

struct thread_notes {
    struct elf_prstatus status;
    struct bytes following; /* its other register sets come before the next NT_PRSTATUS */
};

static size_t read_set(void *context, int set, void *into, size_t size) {
    const struct thread_notes *thread = context;
    struct note note = {NT_PRSTATUS,
                        {(const char *)&thread->status.pr_reg, sizeof thread->status.pr_reg}};
    for (struct bytes rest = thread->following; note.type != (uint32_t)set;)
        if (!next_note(&rest, &note) || note.type == NT_PRSTATUS) return 0;
    memcpy(into, note.body.at, MIN(size, note.body.size));
    return MIN(size, note.body.size);
}

static void add_thread(struct core_notes *notes, struct bytes body, struct bytes following) {
    struct thread_notes source = {.following = following};
    if (!take(&body, &source.status, sizeof source.status)) {
        notes->is_incomplete = true;
        return;
    }
    struct control_thread thread = {.id = source.status.pr_pid};
    machine_read_thread((struct register_sets){read_set, &source}, &thread);
    g_array_append_val(notes->threads, thread);
}

static void add_process(struct core_notes *notes, struct bytes body) {
    struct elf_prpsinfo process;
    _Static_assert(sizeof process.pr_psargs < sizeof notes->command_line, "a terminator remains");
    if (!take(&body, &process, sizeof process)) return;
    notes->pid = process.pr_pid;
    memcpy(notes->command_line, process.pr_psargs, sizeof process.pr_psargs);
    g_strchomp(notes->command_line);
}

static void add_auxiliary_vector(struct core_notes *notes, struct bytes body) {
    for (ElfW(auxv_t) item; take(&body, &item, sizeof item);) {
        if (item.a_type == AT_ENTRY) notes->entry = item.a_un.a_val;
        if (item.a_type == AT_RANDOM) notes->in_stack = item.a_un.a_val;
        if (item.a_type == AT_SYSINFO_EHDR) notes->vdso = item.a_un.a_val;
    }
}

/* NT_FILE has a count, the unit of the offsets, three words for each file, and then the names. */
static void add_files(struct core_notes *notes, struct bytes body) {
    uintptr_t count, unit, words[3];
    if (!take(&body, &count, sizeof count) || !take(&body, &unit, sizeof unit) ||
        count > body.size / sizeof words)
        return;
    struct bytes names = body;
    take(&names, NULL, count * sizeof words);
    while (count-- && take(&body, words, sizeof words)) {
        struct noted_file file = {words[0], words[1], (uint64_t)words[2] * unit, names.at};
        if (!take(&names, NULL, strnlen(names.at, names.size) + 1)) return;
        g_array_append_val(notes->files, file);
    }
}

void core_notes_add(struct core_notes *notes, const char *bytes, size_t size) {
    struct bytes rest = {bytes, size};
    for (struct note note; next_note(&rest, &note);) {
        if (note.type == NT_PRSTATUS) add_thread(notes, note.body, rest);
        if (note.type == NT_PRPSINFO) add_process(notes, note.body);
        if (note.type == NT_AUXV) add_auxiliary_vector(notes, note.body);
        if (note.type == NT_FILE) add_files(notes, note.body);
        if (note.type == NT_SIGINFO && notes->threads->len == 1)
            take(&note.body, &notes->signal, sizeof notes->signal);
    }
    notes->is_incomplete |= rest.size != 0;
}

void core_notes_infer_module(struct core_notes *notes, uintptr_t address, const char *bytes,
                             size_t size) {
    uintptr_t page = (uintptr_t)getpagesize(), bias = 0;
    struct bytes rest = {bytes, MIN(size, page)};
    ElfW(Ehdr) header;
    if (!take(&rest, &header, sizeof header) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
        !take(&rest, NULL, header.e_phoff - sizeof header))
        return;
    g_autofree char *name = g_strdup_printf("module-at-%" PRIxPTR, address);
    for (ElfW(Phdr) segment; header.e_phnum-- && take(&rest, &segment, sizeof segment);) {
        if (segment.p_type != PT_LOAD) continue;
        if (!segment.p_offset) bias = address - segment.p_vaddr;
        uintptr_t start = bias + segment.p_vaddr;
        struct noted_file file = {start & -page, (start + segment.p_filesz + page - 1) & -page,
                                  segment.p_offset & -page,
                                  g_string_chunk_insert_const(notes->names, name)};
        g_array_append_val(notes->files, file);
    }
    if (!notes->entry) notes->entry = bias + header.e_entry; /* the program is usually the lowest */
}

void core_notes_init(struct core_notes *notes) {
    *notes = (struct core_notes){
        .files = g_array_new(false, false, sizeof(struct noted_file)),
        .threads = g_array_new(false, false, sizeof(struct control_thread)),
        .names = g_string_chunk_new(256),
    };
}

void core_notes_clear(struct core_notes *notes) {
    g_array_unref(notes->files);
    g_array_unref(notes->threads);
    g_string_chunk_free(notes->names);
}
