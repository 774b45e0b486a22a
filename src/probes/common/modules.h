/* Reads the ELF tables of the modules that the loader has mapped. A module is described as
 * dl_iterate_phdr describes it, and the description is valid while the module stays loaded. src/os
 * has similar code, but the probes may use only libsumac's public headers. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stddef.h>

#if defined(__i386__)
typedef Elf32_Rel relocation;
#else
typedef Elf64_Rela relocation;
#endif

/* Finds the module that holds `address`. False if there is none. */
bool module_at(const void *address, struct dl_phdr_info *module);

/* The segment of this type that holds `address`, or NULL. */
const ElfW(Phdr) *
    module_segment_at(const struct dl_phdr_info *module, uint32_t type, const void *address);

/* The address that an entry of the dynamic section gives, or NULL if there is no such entry. */
const void *module_table(const struct dl_phdr_info *module, ElfW(Sxword) tag);

/* A word of a module that the loader fills with the address of a symbol. */
struct reference {
    const char *name;
    void **slot;
    bool is_import;   /* the module does not define the symbol itself */
    bool may_be_lazy; /* the relocation is in the table DT_JMPREL */
    size_t index;     /* of the relocation, in its table */
};

void module_each_reference(const struct dl_phdr_info *module,
                           void (*visit)(const struct reference *reference, void *context),
                           void *context);

/* Rewrites the dynamic symbols called `name` in the module that holds `function`, so that modules
 * which are bound later get `replacement`. Returns false if the symbols cannot be changed. */
bool module_redirect(const char *name, const void *function, const void *replacement);
