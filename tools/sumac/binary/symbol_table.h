/* A module's ELF symbols, sorted by address. libdwfl's look-up would scan them all each time. */
#pragma once

#include "binary/elf_file.h"
#include "binary/ranges.h"

struct symbol {
    struct code_range range;
    const char *name; /* mangled; lives as long as the file it came from */
    bool is_function;
    int preference;       /* the highest wins when an address has several names */
    const Elf_Data *list; /* its symbol section; a function may be listed in several */
};

/* Either file may be NULL. */
struct symbol_table *symbol_table_new(const struct elf_file *binary,
                                      const struct elf_file *debug_file);
void symbol_table_free(struct symbol_table *table);

guint symbol_table_count(const struct symbol_table *table);

const struct symbol *symbol_at(struct symbol_table *table, uint64_t address);

/* `offset` counts from the start of the module's TLS block. */
const struct symbol *thread_local_at(struct symbol_table *table, uint64_t offset);

/* If several functions of the source may have been folded into the code at an address, sets `first`
 * to the first symbol there and returns the number of symbols. Otherwise returns 0. */
guint functions_sharing(struct symbol_table *table, uint64_t address, const struct symbol **first);

/* Returns NULL if no function has this name, or if several do. */
const struct symbol *function_named(struct symbol_table *table, const char *name);
