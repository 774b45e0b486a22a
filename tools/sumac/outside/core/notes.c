#include "outside/core/notes.h"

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
    uint32_t type; /* 0 unless the note's name is CORE or LINUX */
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

/* The offsets of members in the structs of NT_PRSTATUS, NT_PRPSINFO and NT_SIGINFO. */
struct layout {
    size_t thread_id, registers, pid, command_line, fault_address;
};

static struct layout layout_of(const struct core_notes *notes) {
    if (notes->machine->number == EM_386) return (struct layout){24, 72, 12, 44, 12};
    return (struct layout){offsetof(struct elf_prstatus, pr_pid),
                           offsetof(struct elf_prstatus, pr_reg),
                           offsetof(struct elf_prpsinfo, pr_pid),
                           offsetof(struct elf_prpsinfo, pr_psargs), offsetof(siginfo_t, si_addr)};
}

static bool copy_member(struct bytes body, size_t offset, void *into, size_t size) {
    return take(&body, NULL, offset) && take(&body, into, size);
}

static bool take_words(const struct core_notes *notes, struct bytes *from, uintptr_t *into,
                       int count) {
    const char *words = from->at;
    if (!take(from, NULL, count * notes->machine->word_size)) return false;
    for (int i = 0; i < count; i++) into[i] = machine_address(notes->machine, words, i);
    return true;
}

struct thread_notes {
    struct bytes general;
    struct bytes following; /* the thread's other register sets, up to the next NT_PRSTATUS */
};

static size_t read_set(void *context, int set, void *into, size_t size) {
    const struct thread_notes *thread = context;
    struct note note = {NT_PRSTATUS, thread->general};
    for (struct bytes rest = thread->following; note.type != (uint32_t)set;)
        if (!next_note(&rest, &note) || note.type == NT_PRSTATUS) return 0;
    memcpy(into, note.body.at, MIN(size, note.body.size));
    return MIN(size, note.body.size);
}

static void add_thread(struct core_notes *notes, struct bytes body, struct bytes following) {
    struct thread_notes source = {.following = following};
    struct control_thread thread = {0};
    if (!copy_member(body, layout_of(notes).thread_id, &thread.id, sizeof thread.id) ||
        !take(&body, NULL, layout_of(notes).registers) ||
        !take_padded(&body, notes->machine->size, &source.general)) {
        notes->is_incomplete = true;
        return;
    }
    machine_read_thread((struct register_sets){read_set, &source}, &thread);
    g_array_append_val(notes->threads, thread);
}

static void add_process(struct core_notes *notes, struct bytes body) {
    _Static_assert(ELF_PRARGSZ < sizeof notes->command_line, "a terminator remains");
    copy_member(body, layout_of(notes).pid, &notes->pid, sizeof notes->pid);
    copy_member(body, layout_of(notes).command_line, notes->command_line, ELF_PRARGSZ);
    g_strchomp(notes->command_line);
}

static void add_signal(struct core_notes *notes, struct bytes body) {
    if (copy_member(body, 0, &notes->signal, offsetof(siginfo_t, si_code) + sizeof(int)))
        copy_member(body, layout_of(notes).fault_address, &notes->signal.si_addr,
                    notes->machine->word_size);
}

static void add_auxiliary_vector(struct core_notes *notes, struct bytes body) {
    for (uintptr_t item[2]; take_words(notes, &body, item, 2);) {
        if (item[0] == AT_ENTRY) notes->entry = item[1];
        if (item[0] == AT_RANDOM) notes->in_stack = item[1];
        if (item[0] == AT_SYSINFO_EHDR) notes->vdso = item[1];
    }
}

/* NT_FILE has a count, the unit of the offsets, three words for each file, and then the names. */
static void add_files(struct core_notes *notes, struct bytes body) {
    uintptr_t count, unit, words[3];
    size_t size = G_N_ELEMENTS(words) * notes->machine->word_size;
    if (!take_words(notes, &body, &count, 1) || !take_words(notes, &body, &unit, 1) ||
        count > body.size || count * size > body.size)
        return;
    struct bytes names = body;
    take(&names, NULL, count * size);
    while (count-- && take_words(notes, &body, words, G_N_ELEMENTS(words))) {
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
        if (note.type == NT_SIGINFO && notes->threads->len == 1) add_signal(notes, note.body);
    }
    notes->is_incomplete |= rest.size != 0;
}

void core_notes_infer_module(struct core_notes *notes, uintptr_t address, const char *bytes,
                             size_t size) {
    uintptr_t page = (uintptr_t)getpagesize(), bias = 0;
    struct bytes rest = {bytes, MIN(size, page)};
    if (rest.size < sizeof(ElfW(Ehdr)) || memcmp(bytes, ELFMAG, SELFMAG) != 0) return;
    ElfW(Ehdr) header = elf_header_from(notes->machine, bytes);
    if (!take(&rest, NULL, header.e_phoff)) return;
    g_autofree char *name = g_strdup_printf("module-at-%" PRIxPTR, address);
    for (struct bytes entry;
         header.e_phnum-- && take_padded(&rest, elf_segment_size(notes->machine), &entry);) {
        ElfW(Phdr) segment = elf_segment_from(notes->machine, entry.at);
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

void core_notes_init(struct core_notes *notes, const struct machine *machine) {
    *notes = (struct core_notes){
        .machine = machine,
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
