/* The registers and ELF headers of each architecture that Sumac runs on, as ptrace and core files
 * lay them out. */
#pragma once

#include "format/control.h"

#include <glib.h>
#include <link.h>
#include <stdbool.h>

/* The numbers are indexes of registers in NT_PRSTATUS. */
struct machine {
    const char *name;
    unsigned number;        /* ELF's e_machine */
    size_t size, word_size; /* of NT_PRSTATUS, whose size identifies the machine, and a register */
    int stack_pointer, program_counter;
    int call, result, close_call; /* system call number (-1: unknown), its result, close() */
    int vector_set;
    int general_count;
    uint8_t by_dwarf_number[32];
};

/* A thread's register sets. `read` copies at most `size` bytes of one, such as NT_PRSTATUS, and
 * returns how many it copied. */
struct register_sets {
    size_t (*read)(void *context, int set, void *into, size_t size);
    void *context;
};

/* Fills in all of `thread` but its id. Its registers start with NT_PRSTATUS. Returns the thread's
 * machine, or NULL if the general registers could not be read. */
const struct machine *machine_read_thread(struct register_sets sets, struct control_thread *thread);

/* A register of NT_PRSTATUS, extended by its sign. */
int64_t machine_word(const struct machine *machine, const void *registers, int index);

/* The same for an address, or any other word that has no sign. */
uint64_t machine_address(const struct machine *machine, const void *words, int index);

/* The machine that the command itself runs on. */
const struct machine *own_machine(void);

/* The machine of an ELF header, of a program or a core file, if the command can read its games:
 * its own, or 32-bit x86 on x86-64. The error is a clause about the game. */
const struct machine *machine_of_header(const void *header, size_t size, GError **error);

/* A machine's ELF header or program header, widened to the command's. The first sets only what
 * finds the entry point and the tables. */
ElfW(Ehdr) elf_header_from(const struct machine *machine, const void *bytes);
ElfW(Phdr) elf_segment_from(const struct machine *machine, const void *bytes);
size_t elf_segment_size(const struct machine *machine);
