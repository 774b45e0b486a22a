/* The registers and ELF headers of each architecture that Sumac runs on, as ptrace and core files
 * lay them out. */
#pragma once

#include "format/control.h"

#include <glib.h>
#include <link.h>
#include <stdbool.h>

/* A register is identified by its index in NT_PRSTATUS. */
struct machine {
    const char *name;
    unsigned number;        /* ELF's e_machine */
    size_t size, word_size; /* bytes in NT_PRSTATUS (unique to a machine) and in a word */
    int stack_pointer, program_counter;
    /* The registers with a system call's number (-1 if none) and result; the number of close(). */
    int call, result, close_call;
    int vector_set;              /* the NT_ type of the vector registers */
    int general_count;           /* how many entries `by_dwarf_number` has */
    uint8_t by_dwarf_number[32]; /* translates DWARF's register numbers */
};

/* A source of a thread's register sets. `read` copies at most `size` bytes of one set, such as
 * NT_PRSTATUS, and returns how many bytes it copied. */
struct register_sets {
    size_t (*read)(void *context, int set, void *into, size_t size);
    void *context;
};

/* Fills in all of `thread` but its id. `thread->registers` gets NT_PRSTATUS and then the vector
 * registers. Returns the thread's machine, or NULL if the general registers could not be read. */
const struct machine *machine_read_thread(struct register_sets sets, struct control_thread *thread);

/* Returns a register of NT_PRSTATUS, sign-extended. */
int64_t machine_word(const struct machine *machine, const void *registers, int index);

/* Returns one of an array of the machine's words, zero-extended, as an address needs. */
uint64_t machine_address(const struct machine *machine, const void *words, int index);

/* The machine that the command itself runs on. */
const struct machine *own_machine(void);

/* Returns the machine in the ELF header of a program or a core file. Fails unless the command can
 * read that machine's games: it must be the command's own, or 32-bit x86 on x86-64. The error is a
 * clause about the game. */
const struct machine *machine_of_header(const void *header, size_t size, GError **error);

/* These widen a machine's ELF header or program header to the command's own class. elf_header_from
 * may set only the entry point and the fields that locate the tables. */
ElfW(Ehdr) elf_header_from(const struct machine *machine, const void *bytes);
ElfW(Phdr) elf_segment_from(const struct machine *machine, const void *bytes);
size_t elf_segment_size(const struct machine *machine);
