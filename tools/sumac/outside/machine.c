#include "outside/machine.h"

#include "common/messages.h"

#include <elf.h>
#include <string.h>

enum { X86_64, I386, AARCH64 };
enum { X86_64_FS_BASE = 21, I386_GS = 10 };

static const struct machine machines[] = {
    [X86_64] = {"x86-64", EM_X86_64, 216, 8, 19, 16, 15, 10, 3, NT_X86_XSTATE, 16,
                .by_dwarf_number = {10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0}},
    [I386] = {"32-bit x86", EM_386, 68, 4, 15, 12, 11, 6, 6, NT_X86_XSTATE, 8,
              .by_dwarf_number = {6, 1, 2, 0, 15, 5, 3, 4}},
    [AARCH64] = {"AArch64", EM_AARCH64, 272, 8, 31, 32, -1, 0, 0, NT_FPREGSET, 32,
                 .by_dwarf_number = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
                                     11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
                                     22, 23, 24, 25, 26, 27, 28, 29, 30, 31}},
};

const struct machine *own_machine(void) {
#if defined(__x86_64__)
    return &machines[X86_64];
#elif defined(__i386__)
    return &machines[I386];
#else
    return &machines[AARCH64];
#endif
}

const struct machine *machine_of_header(const void *header, size_t size, GError **error) {
    Elf32_Ehdr start = {0}; /* a 64-bit header has e_machine in the same place */
    memcpy(&start, header, MIN(size, sizeof start));
    const struct machine *own = own_machine();
    for (const struct machine *its = machines; its < machines + G_N_ELEMENTS(machines); its++) {
        if (start.e_machine != its->number || start.e_ident[EI_DATA] != ELFDATA2LSB ||
            start.e_ident[EI_CLASS] != (its->word_size == 8 ? ELFCLASS64 : ELFCLASS32))
            continue;
        if (its == own || (its == &machines[I386] && own == &machines[X86_64])) return its;
        fail_with(error, "it is for %s, and this sumac is for %s; use one built for %s", its->name,
                  own->name, its->name);
        return NULL;
    }
    fail_with(error, "it is for an architecture that Sumac does not run on");
    return NULL;
}

ElfW(Ehdr) elf_header_from(const struct machine *machine, const void *bytes) {
    ElfW(Ehdr) own;
    Elf32_Ehdr narrow;
    if (machine == own_machine()) return *(ElfW(Ehdr) *)memcpy(&own, bytes, sizeof own);
    memcpy(&narrow, bytes, sizeof narrow);
    return (ElfW(Ehdr)){.e_entry = narrow.e_entry,
                        .e_phoff = narrow.e_phoff,
                        .e_shoff = narrow.e_shoff,
                        .e_phentsize = narrow.e_phentsize,
                        .e_phnum = narrow.e_phnum,
                        .e_shnum = narrow.e_shnum};
}

ElfW(Phdr) elf_segment_from(const struct machine *machine, const void *bytes) {
    ElfW(Phdr) own;
    Elf32_Phdr narrow;
    if (machine == own_machine()) return *(ElfW(Phdr) *)memcpy(&own, bytes, sizeof own);
    memcpy(&narrow, bytes, sizeof narrow);
    return (ElfW(Phdr)){.p_type = narrow.p_type,
                        .p_flags = narrow.p_flags,
                        .p_offset = narrow.p_offset,
                        .p_vaddr = narrow.p_vaddr,
                        .p_filesz = narrow.p_filesz,
                        .p_memsz = narrow.p_memsz};
}

size_t elf_segment_size(const struct machine *machine) {
    return machine->word_size == 8 ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr);
}

int64_t machine_word(const struct machine *machine, const void *registers, int index) {
    int64_t wide;
    int32_t narrow;
    memcpy(machine->word_size == 8 ? (void *)&wide : &narrow,
           (const char *)registers + index * machine->word_size, machine->word_size);
    return machine->word_size == 8 ? wide : narrow;
}

uint64_t machine_address(const struct machine *machine, const void *words, int index) {
    int64_t word = machine_word(machine, words, index);
    return machine->word_size == 8 ? (uint64_t)word : (uint32_t)word;
}

static uint64_t thread_pointer_of(struct register_sets sets, const struct machine *machine,
                                  const void *registers) {
    if (machine == &machines[X86_64]) return machine_address(machine, registers, X86_64_FS_BASE);
    if (machine == &machines[AARCH64]) {
        uint64_t pointer = 0;
        sets.read(sets.context, NT_ARM_TLS, &pointer, sizeof pointer);
        return pointer;
    }
    struct {
        uint32_t entry, base, limit, flags;
    } segments[3] = {0};
    sets.read(sets.context, NT_386_TLS, segments, sizeof segments);
    for (size_t i = 0; i < G_N_ELEMENTS(segments); i++)
        if (segments[i].entry == machine_address(machine, registers, I386_GS) >> 3)
            return segments[i].base;
    return 0;
}

const struct machine *machine_read_thread(struct register_sets sets,
                                          struct control_thread *thread) {
    size_t size = sets.read(sets.context, NT_PRSTATUS, thread->registers, sizeof thread->registers);
    const struct machine *machine = machines;
    while (machine < machines + G_N_ELEMENTS(machines) && machine->size != size) machine++;
    if (machine == machines + G_N_ELEMENTS(machines)) return NULL;
    thread->stack_pointer = machine_address(machine, thread->registers, machine->stack_pointer);
    thread->thread_pointer = thread_pointer_of(sets, machine, thread->registers);

    size_t general = (size + 7) / 8, room = sizeof thread->registers - 8 * general;
    uint64_t *rest = thread->registers + general;
    size_t vectors = sets.read(sets.context, machine->vector_set, rest, room)
                         ?: sets.read(sets.context, NT_FPREGSET, rest, room);
    thread->register_count = general + vectors / 8;
    return machine;
}
