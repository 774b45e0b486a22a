#include "common/modules.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#if defined(__i386__)
#define SYMBOL_OF ELF32_R_SYM
enum { DT_RELOCATIONS = DT_REL, DT_RELOCATIONS_SIZE = DT_RELSZ };
#else
#define SYMBOL_OF ELF64_R_SYM
enum { DT_RELOCATIONS = DT_RELA, DT_RELOCATIONS_SIZE = DT_RELASZ };
#endif

const ElfW(Phdr) *
    module_segment_at(const struct dl_phdr_info *module, uint32_t type, const void *address) {
    for (const ElfW(Phdr) *segment = module->dlpi_phdr;
         segment < module->dlpi_phdr + module->dlpi_phnum; segment++)
        if (segment->p_type == type &&
            (uintptr_t)address - module->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            return segment;
    return NULL;
}

struct search {
    const void *address;
    struct dl_phdr_info *found;
};

static int copy_if_it_holds(struct dl_phdr_info *module, size_t size, void *context) {
    (void)size;
    struct search *search = context;
    if (!module_segment_at(module, PT_LOAD, search->address)) return false;
    *search->found = *module;
    return true;
}

bool module_at(const void *address, struct dl_phdr_info *module) {
    return dl_iterate_phdr(copy_if_it_holds, &(struct search){address, module});
}

static uintptr_t dynamic_value(const struct dl_phdr_info *module, ElfW(Sxword) tag) {
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        if (module->dlpi_phdr[i].p_type != PT_DYNAMIC) continue;
        for (const ElfW(Dyn) *entry = (void *)(module->dlpi_addr + module->dlpi_phdr[i].p_vaddr);
             entry->d_tag != DT_NULL; entry++)
            if (entry->d_tag == tag) return entry->d_un.d_val;
    }
    return 0;
}

/* The loader has usually added the module's base to the address already. It has not if the dynamic
 * section is read-only, and the address is then below the base. */
const void *module_table(const struct dl_phdr_info *module, ElfW(Sxword) tag) {
    uintptr_t value = dynamic_value(module, tag);
    return (void *)(value && value < module->dlpi_addr ? module->dlpi_addr + value : value);
}

void module_each_reference(const struct dl_phdr_info *module,
                           void (*visit)(const struct reference *reference, void *context),
                           void *context) {
    const ElfW(Sym) *symbols = module_table(module, DT_SYMTAB);
    const char *names = module_table(module, DT_STRTAB);
    for (int is_lazy = 0; symbols && names && is_lazy <= 1; is_lazy++) {
        const relocation *table = module_table(module, is_lazy ? DT_JMPREL : DT_RELOCATIONS);
        size_t size = dynamic_value(module, is_lazy ? DT_PLTRELSZ : DT_RELOCATIONS_SIZE);
        for (size_t i = 0; table && i < size / sizeof *table; i++) {
            const ElfW(Sym) *symbol = &symbols[SYMBOL_OF(table[i].r_info)];
            struct reference reference = {names + symbol->st_name,
                                          (void **)(module->dlpi_addr + table[i].r_offset),
                                          symbol->st_shndx == SHN_UNDEF, is_lazy, i};
            if (symbol->st_name) visit(&reference, context);
        }
    }
}

/* Counts the dynamic symbols by finding the end of the last chain in the GNU hash table. That table
 * has 4 words, a Bloom filter, the buckets, and then a word for each hashed symbol. The lowest bit
 * of a symbol's word marks the end of its chain. */
static size_t count_symbols(const uint32_t *table) {
    const uint32_t *buckets = (const uint32_t *)((const ElfW(Addr) *)&table[4] + table[2]);
    uint32_t last = table[1];
    for (uint32_t i = 0; i < table[0]; i++)
        if (buckets[i] > last) last = buckets[i];
    while (!(buckets[table[0] + last - table[1]] & 1)) last++;
    return last + 1;
}

static bool write_in(const ElfW(Phdr) * segment, ElfW(Addr) * word, ElfW(Addr) value) {
    size_t size = (size_t)getpagesize();
    void *page = (void *)((uintptr_t)word & -size);
    int access = PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                 (segment->p_flags & PF_X ? PROT_EXEC : 0);
    if (mprotect(page, size, access | PROT_WRITE) != 0) return false;
    *word = value;
    mprotect(page, size, access);
    return true;
}

bool module_redirect(const char *name, const void *function, const void *replacement) {
    struct dl_phdr_info module;
    const uint32_t *table =
        module_at(function, &module) ? module_table(&module, DT_GNU_HASH) : NULL;
    if (!table) return false;
    ElfW(Sym) *symbols = (ElfW(Sym) *)module_table(&module, DT_SYMTAB);
    const char *names = module_table(&module, DT_STRTAB);
    for (ElfW(Sym) *symbol = symbols + count_symbols(table); symbol-- > symbols;)
        if (module.dlpi_addr + symbol->st_value == (uintptr_t)function &&
            !strcmp(names + symbol->st_name, name) &&
            !write_in(module_segment_at(&module, PT_LOAD, symbol), &symbol->st_value,
                      (uintptr_t)replacement - module.dlpi_addr))
            return false;
    return true;
}
