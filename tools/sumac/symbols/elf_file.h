/* An open ELF file. */
#pragma once

#include <gelf.h>
#include <glib.h>
#include <stdbool.h>

struct elf_file {
    int descriptor;
    Elf *elf;
    char *path;
    char *build_id;      /* in hex; empty if it has none */
    GArray *relocations; /* read by type_info.c on first need */
};

/* NULL unless the path names a regular ELF file. Never waits, as opening a pipe would. */
struct elf_file *elf_file_open(const char *path);
void elf_file_close(struct elf_file *file);

bool elf_file_has_dwarf(const struct elf_file *file);

/* The checksum that a .gnu_debuglink section would give for this file. */
uint32_t elf_file_checksum(const struct elf_file *file);

/* The caller's to g_free. */
char *build_id_in_hex(const void *bytes, size_t size);
