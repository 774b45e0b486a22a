/* An open ELF file: its build id, its sections and segments, and its compressed parts. */
#pragma once

#include <gelf.h>
#include <glib.h>
#include <stdbool.h>

struct elf_file {
    int descriptor; /* -1 for a file in memory */
    char *contents; /* the bytes of a file in memory; otherwise NULL */
    Elf *elf;
    char *path;
    char *build_id;      /* in hex; empty if it has none */
    GArray *relocations; /* cached by type_info.c on first use */
};

/* Returns NULL unless the path names a regular ELF file. It does not block on a named pipe. */
struct elf_file *elf_file_open(const char *path);

/* Takes ownership of `contents`, which must come from g_malloc. */
struct elf_file *elf_file_in_memory(char *contents, size_t size);

/* Opens the small ELF file of symbols that a stripped binary may carry in .gnu_debugdata, as on
 * Fedora. Returns NULL if there is none, or if `outer` is NULL. */
struct elf_file *elf_file_open_embedded(const struct elf_file *outer);

void elf_file_close(struct elf_file *file);

bool elf_file_has_dwarf(const struct elf_file *file);

/* The contents of a section, or NULL. */
const Elf_Data *elf_section_data(Elf *elf, const char *name);

/* Returns the file's bytes at a virtual address, or NULL. `available` is set to the number of bytes
 * from there to the end of the segment. */
const char *elf_file_bytes_at(const struct elf_file *file, uint64_t address, size_t *available);

/* Returns the size of the function that contains an address, with any padding after it, or 0 if
 * unknown. The size comes from .eh_frame_hdr, which a stripped file still has. */
uint64_t elf_file_function_size(const struct elf_file *file, uint64_t address);

/* Finds the segment with the initial values of the thread-local variables. `file` may be NULL. */
bool elf_file_tls_segment(const struct elf_file *file, GElf_Phdr *segment);

/* Finds the offset of a program's TLS block from the thread pointer. Returns false if the program
 * has no such block, or is not for x86 or AArch64. */
bool elf_file_tls_offset(const struct elf_file *program, int64_t *offset);

/* The checksum that a .gnu_debuglink section would give for this file. */
uint32_t elf_file_checksum(const struct elf_file *file);

/* The caller frees the result. */
char *build_id_in_hex(const void *bytes, size_t size);

/* Returns a copy of the file, in memory, with its zstd sections decompressed. libelf can do this
 * itself only from elfutils 0.189 on. libdw opens .dwo files by itself, so before that release they
 * may use only zlib. Returns NULL if the file has no such section. If one is damaged, prints a
 * message and returns NULL. */
struct elf_file *zstd_sections_expand(const struct elf_file *file);
