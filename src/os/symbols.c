#include "os/symbols.h"

#include "os/map.h"

#include <link.h>
#include <string.h>
#include <sys/mman.h>

/* A name that only glibc defines. */
#define LIBC_MARK "gnu_get_libc_version"

typedef ElfW(Sym) elf_symbol;
typedef ElfW(Phdr) elf_segment;

struct symbol_table {
    struct dl_phdr_info module;
    elf_symbol *symbols;
    const char *strings;
    const uint32_t *gnu_hash;
    const uint32_t *old_hash;
};

static const elf_segment *segment_around(const struct dl_phdr_info *module, uintptr_t address) {
    for (const elf_segment *at = module->dlpi_phdr; at < module->dlpi_phdr + module->dlpi_phnum;
         at++)
        if (at->p_type == PT_LOAD && address - (module->dlpi_addr + at->p_vaddr) < at->p_memsz)
            return at;
    return NULL;
}

static void read_dynamic(struct symbol_table *table, const ElfW(Dyn) * entry) {
    for (; entry->d_tag != DT_NULL; entry++) {
        /* The loader has relocated these, unless the section is read-only. */
        uintptr_t base = table->module.dlpi_addr, value = entry->d_un.d_ptr;
        void *address = (void *)(value < base ? base + value : value);
        if (entry->d_tag == DT_SYMTAB) table->symbols = address;
        if (entry->d_tag == DT_STRTAB) table->strings = address;
        if (entry->d_tag == DT_GNU_HASH) table->gnu_hash = address;
        if (entry->d_tag == DT_HASH) table->old_hash = address;
    }
}

static struct symbol_table table_of(const struct dl_phdr_info *module) {
    struct symbol_table table = {.module = {.dlpi_addr = module->dlpi_addr,
                                            .dlpi_phdr = module->dlpi_phdr,
                                            .dlpi_phnum = module->dlpi_phnum}};
    for (const elf_segment *at = module->dlpi_phdr; at < module->dlpi_phdr + module->dlpi_phnum;
         at++)
        if (at->p_type == PT_DYNAMIC)
            read_dynamic(&table, (void *)(module->dlpi_addr + at->p_vaddr));
    return table;
}

static bool defines(const struct symbol_table *table, uint32_t index, const char *name) {
    const elf_symbol *symbol = &table->symbols[index];
    return symbol->st_shndx != SHN_UNDEF && !strcmp(table->strings + symbol->st_name, name);
}

static elf_symbol *find_by_gnu_hash(const struct symbol_table *table, const char *name) {
    uint32_t hash = 5381;
    for (const char *at = name; *at; at++) hash = hash * 33 + (unsigned char)*at;
    uint32_t bucket_count = table->gnu_hash[0], first_hashed = table->gnu_hash[1];
    const uint32_t *buckets = table->gnu_hash + 4 + table->gnu_hash[2] * (sizeof(void *) / 4);
    const uint32_t *hashes = buckets + bucket_count;
    for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index; index++) {
        if (defines(table, index, name)) return &table->symbols[index];
        if (hashes[index - first_hashed] & 1) break; /* the end of the bucket */
    }
    return NULL;
}

static elf_symbol *find(const struct symbol_table *table, const char *name) {
    if (!table->symbols || !table->strings) return NULL;
    if (table->gnu_hash) return find_by_gnu_hash(table, name);
    /* Rare, so the old table serves only for its count of symbols. */
    for (uint32_t index = 1; table->old_hash && index < table->old_hash[1]; index++)
        if (defines(table, index, name)) return &table->symbols[index];
    return NULL;
}

void *os_definition_in(const struct dl_phdr_info *module, const char *name) {
    struct symbol_table table = table_of(module);
    elf_symbol *symbol = find(&table, name);
    return symbol ? (void *)(module->dlpi_addr + symbol->st_value) : NULL;
}

struct search {
    const void *address; /* which the module must hold, unless it is NULL */
    const char *companion;
    const char *name;
    struct symbol_table table;
    void *found;
};

static int search_module(struct dl_phdr_info *module, size_t size, void *context) {
    (void)size;
    struct search *search = context;
    if (search->address && !segment_around(module, (uintptr_t)search->address)) return 0;
    search->table = table_of(module);
    elf_symbol *symbol = find(&search->table, search->name);
    if (!symbol || !find(&search->table, search->companion)) return 0;
    search->found = (void *)(module->dlpi_addr + symbol->st_value);
    return 1;
}

void *os_definition_beside(const char *name, const char *companion) {
    struct search search = {.companion = companion, .name = name};
    dl_iterate_phdr(search_module, &search);
    return search.found;
}

void *os_definition_near(const void *address, const char *name) {
    struct search search = {.address = address, .companion = name, .name = name};
    dl_iterate_phdr(search_module, &search);
    return search.found;
}

void *os_first_definition(const char *name) {
    return os_definition_beside(name, name);
}

void *os_libc_definition(const char *name) {
    return os_definition_beside(name, LIBC_MARK);
}

static bool protect(const struct symbol_table *table, const elf_segment *segment, int extra) {
    uintptr_t start = table->module.dlpi_addr + segment->p_vaddr;
    uintptr_t aligned = align_down(start, os_page_size());
    int access = PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0) |
                 (segment->p_flags & PF_W ? PROT_WRITE : 0);
    return mprotect((void *)aligned, start + segment->p_memsz - aligned, access | extra) == 0;
}

void os_redirect_libc(const struct os_redirection *redirections, size_t count) {
    KEEP_ERRNO();
    struct search libc = {.companion = LIBC_MARK, .name = LIBC_MARK};
    if (!dl_iterate_phdr(search_module, &libc)) return;
    const struct symbol_table *table = &libc.table;
    const elf_segment *segment = segment_around(&table->module, (uintptr_t)table->symbols);
    if (!segment || !protect(table, segment, PROT_WRITE)) return;
    for (const struct os_redirection *at = redirections; at < redirections + count; at++) {
        elf_symbol *symbol = find(table, at->name);
        if (symbol) symbol->st_value = (uintptr_t)at->function - table->module.dlpi_addr;
    }
    protect(table, segment, 0);
}

static int holds_address(struct dl_phdr_info *module, size_t size, void *address) {
    (void)size;
    return segment_around(module, (uintptr_t)address) != NULL;
}

bool os_is_in_module(const void *address) {
    return dl_iterate_phdr(holds_address, (void *)address);
}
