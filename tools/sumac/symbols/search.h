/* Finds the files that describe a module. A file is returned only if it is the same build. */
#pragma once

#include "symbols/elf_file.h"
#include "symbols/symbols.h"

struct search;

struct search *search_new(const struct symbol_options *options);
void search_free(struct search *search);

/* The binary, at its path or in a debug directory. `changed` says that another build is at the
 * path. */
struct elf_file *search_binary(struct search *search, const struct module_info *module,
                               bool *changed);

/* A separate file with the module's debug information. `binary` may be NULL. */
struct elf_file *search_debug_file(struct search *search, const struct module_info *module,
                                   const struct elf_file *binary);

/* The file in which dwz has put what several debug files share. */
struct elf_file *search_shared_debug_file(struct search *search, const struct elf_file *debug_file,
                                          const char *name, const char *build_id);
