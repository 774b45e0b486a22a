/* A module's ELF symbols, sorted once: libdwfl's own look-up reads the whole table each time. */
#pragma once

#include "symbols/elf_file.h"
#include "symbols/ranges.h"

struct symbol {
    struct code_range range;
    const char *name; /* mangled; lives as long as the file it came from */
    bool is_function;
    int preference; /* among the names of one address */
};

struct symbol_table;

/* Either file may be NULL. */
struct symbol_table *symbol_table_new(const struct elf_file *binary,
                                      const struct elf_file *debug_file);
void symbol_table_free(struct symbol_table *table);

const struct symbol *symbol_at(struct symbol_table *table, uint64_t address);

/* NULL if there is none, or if functions in several files have the name. */
const struct symbol *function_named(struct symbol_table *table, const char *name);
