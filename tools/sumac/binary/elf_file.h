/* An open ELF file. This is the only place where the command reads a build id from a file. */
#pragma once

#include <gelf.h>
#include <glib.h>
#include <stdbool.h>

struct elf_file {
    int descriptor; /* -1 if it is in memory, */
    char *contents; /* here */
    Elf *elf;
    char *path;
    char *build_id;      /* in hex; empty if it has none */
    GArray *relocations; /* cached by type_info.c on first use */
};

/* Returns NULL unless the path names a regular ELF file. It does not block on a named pipe. */
struct elf_file *elf_file_open(const char *path);

/* Takes over `contents`, which are from g_malloc. */
struct elf_file *elf_file_in_memory(char *contents, size_t size);

/* The symbols that a stripped file carries in .gnu_debugdata, as on Fedora, or NULL. `outer` may be
 * NULL. */
struct elf_file *elf_file_open_embedded(const struct elf_file *outer);

void elf_file_close(struct elf_file *file);

bool elf_file_has_dwarf(const struct elf_file *file);

/* The contents of a section, or NULL. */
const Elf_Data *elf_section_data(Elf *elf, const char *name);

/* The file's bytes at a virtual address, or NULL. `available` is set to their count. */
const char *elf_file_bytes_at(const struct elf_file *file, uint64_t address, size_t *available);

/* The size of the function that holds an address, with any padding after it; 0 if unknown. It comes
 * from the index of the unwind tables, which stripping leaves. */
uint64_t elf_file_function_size(const struct elf_file *file, uint64_t address);

/* Finds the segment that has the first values of the thread-local variables. `file` may be NULL. */
bool elf_file_tls_segment(const struct elf_file *file, GElf_Phdr *segment);

/* Finds how far a program's block of thread-local variables is from each thread's pointer. False
 * if it has none, or if the rule of its architecture is not known here. */
bool elf_file_tls_offset(const struct elf_file *program, int64_t *offset);

/* The checksum that a .gnu_debuglink section would give for this file. */
uint32_t elf_file_checksum(const struct elf_file *file);

/* The caller frees the result. */
char *build_id_in_hex(const void *bytes, size_t size);

/* Sections that are compressed with zstd, which libelf reads only from elfutils 0.189 on. */

/* A copy of the file, in memory, with those sections decompressed. NULL if it has none, and also,
 * with a message, if one is damaged. */
struct elf_file *zstd_sections_expand(const struct elf_file *file);
