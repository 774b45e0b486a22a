#include "os/elf/symbols.h"

#include "os/map.h"

#include <string.h>
#include <sys/mman.h>

/* A name that only glibc defines. */
#define LIBC_MARK "gnu_get_libc_version"

typedef ElfW(Sym) elf_symbol;
typedef ElfW(Phdr) elf_segment;

struct symbol_table {
    elf_symbol *symbols;
    const char *strings;
    const uint32_t *gnu_hash;
    const uint32_t *old_hash;
    const uint16_t *versions;
    const char *relocations;
    size_t relocations_size, relocation_size;
};

/* This is libsumac's only reader of dynamic sections. probes/common/modules.c has another, because
 * the probes are separate libraries that may use only the public headers. */
static struct symbol_table table_of(const struct image *image) {
    struct symbol_table table = {0};
    const elf_segment *dynamic = image_header(image, PT_DYNAMIC);
    if (!dynamic) return table;
    for (const ElfW(Dyn) *entry = (void *)(image->bias + dynamic->p_vaddr); entry->d_tag != DT_NULL;
         entry++) {
        /* The loader has already relocated these addresses, unless the section is read-only. */
        uintptr_t value = entry->d_un.d_ptr;
        void *address = (void *)(value < image->bias ? image->bias + value : value);
        if (entry->d_tag == DT_SYMTAB) table.symbols = address;
        if (entry->d_tag == DT_STRTAB) table.strings = address;
        if (entry->d_tag == DT_GNU_HASH) table.gnu_hash = address;
        if (entry->d_tag == DT_HASH) table.old_hash = address;
        if (entry->d_tag == DT_VERSYM) table.versions = address;
        if (entry->d_tag == DT_REL || entry->d_tag == DT_RELA) table.relocations = address;
        if (entry->d_tag == DT_RELSZ || entry->d_tag == DT_RELASZ) table.relocations_size = value;
        if (entry->d_tag == DT_RELENT || entry->d_tag == DT_RELAENT) table.relocation_size = value;
    }
    return table;
}

/* Keeps the symbol in *found if it defines the name. Returns true if it is the default version. */
static bool consider(const struct symbol_table *table, uint32_t index, const char *name,
                     elf_symbol **found) {
    enum { OLD_VERSION_BIT = 0x8000 };
    elf_symbol *symbol = &table->symbols[index];
    if (symbol->st_shndx == SHN_UNDEF || strcmp(table->strings + symbol->st_name, name) != 0)
        return false;
    *found = symbol;
    return !table->versions || !(table->versions[index] & OLD_VERSION_BIT);
}

static const uint32_t *gnu_buckets(const struct symbol_table *table) {
    return table->gnu_hash + 4 + table->gnu_hash[2] * (sizeof(void *) / 4);
}

static elf_symbol *find_by_gnu_hash(const struct symbol_table *table, const char *name) {
    uint32_t hash = 5381;
    for (const char *at = name; *at; at++) hash = hash * 33 + (unsigned char)*at;
    uint32_t bucket_count = table->gnu_hash[0], first_hashed = table->gnu_hash[1];
    const uint32_t *buckets = gnu_buckets(table);
    const uint32_t *hashes = buckets + bucket_count;
    elf_symbol *found = NULL;
    for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index; index++) {
        if (consider(table, index, name, &found)) break;
        if (hashes[index - first_hashed] & 1) break; /* the end of the bucket */
    }
    return found;
}

static elf_symbol *find(const struct symbol_table *table, const char *name) {
    if (!table->symbols || !table->strings) return NULL;
    if (table->gnu_hash) return find_by_gnu_hash(table, name);
    /* Few files have only the old hash table, so it is used just for its count of symbols. */
    elf_symbol *found = NULL;
    for (uint32_t index = 1; table->old_hash && index < table->old_hash[1]; index++)
        if (consider(table, index, name, &found)) break;
    return found;
}

void *os_definition_in(const struct image *image, const char *name) {
    struct symbol_table table = table_of(image);
    elf_symbol *symbol = find(&table, name);
    return symbol ? (void *)(image->bias + symbol->st_value) : NULL;
}

/* In the GNU hash table, the last symbol is the one that ends the highest bucket. */
static uint32_t symbol_count(const struct symbol_table *table) {
    if (!table->gnu_hash) return table->old_hash ? table->old_hash[1] : 0;
    uint32_t bucket_count = table->gnu_hash[0], first_hashed = table->gnu_hash[1], last = 0;
    const uint32_t *buckets = gnu_buckets(table), *hashes = buckets + bucket_count;
    for (uint32_t i = 0; i < bucket_count; i++) last = max_size(last, buckets[i]);
    if (!last) return 0;
    while (!(hashes[last - first_hashed] & 1)) last++;
    return last + 1;
}

void os_each_definition(const struct image *image, symbol_visitor *visit, void *context) {
    struct symbol_table table = table_of(image);
    if (!table.symbols || !table.strings) return;
    for (uint32_t i = 1, count = symbol_count(&table); i < count; i++)
        if (table.symbols[i].st_shndx != SHN_UNDEF)
            visit(&table.symbols[i], table.strings + table.symbols[i].st_name, context);
}

void *const *os_import_in(const struct image *image, const char *name) {
    struct symbol_table table = table_of(image);
    if (!table.symbols || !table.strings || !table.relocations || !table.relocation_size)
        return NULL;
    for (size_t at = 0; at < table.relocations_size; at += table.relocation_size) {
        /* A relocation with an addend starts with the same fields. */
        const ElfW(Rel) *relocation = (const void *)(table.relocations + at);
        size_t index = relocation->r_info >> (sizeof(void *) == 8 ? 32 : 8);
        if (index && strcmp(table.strings + table.symbols[index].st_name, name) == 0)
            return (void *const *)(image->bias + relocation->r_offset);
    }
    return NULL;
}

struct search {
    const char *name, *companion;
    void *found;
};

static bool defines_both(const struct image *image, void *context) {
    struct search *search = context;
    search->found = os_definition_in(image, search->name);
    return search->found && os_definition_in(image, search->companion);
}

void *os_definition_beside(const char *name, const char *companion) {
    struct search search = {.name = name, .companion = companion};
    return image_each(&(struct image){0}, defines_both, &search) ? search.found : NULL;
}

void *os_definition_near(const void *address, const char *name) {
    struct image image;
    return image_at((uintptr_t)address, &image) ? os_definition_in(&image, name) : NULL;
}

void *os_first_definition(const char *name) {
    return os_definition_beside(name, name);
}

void *os_libc_definition(const char *name) {
    return os_definition_beside(name, LIBC_MARK);
}

struct next_search {
    const char *name;
    bool is_past_us;
    void *found;
};

static bool defines_next(const struct image *image, void *context) {
    struct next_search *search = context;
    if (search->is_past_us) return (search->found = os_definition_in(image, search->name));
    search->is_past_us = image_segment_at(image, (uintptr_t)defines_next, 0);
    return false;
}

/* If Sumac was loaded after libc, there may be nothing after it. */
void *os_next_definition(const char *name) {
    struct next_search search = {.name = name};
    return image_each(&(struct image){0}, defines_next, &search) ? search.found
                                                                 : os_libc_definition(name);
}

static bool protect(const struct image *image, const elf_segment *segment, int extra) {
    uintptr_t start = image->bias + segment->p_vaddr;
    uintptr_t aligned = align_down(start, os_page_size());
    int access = PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0) |
                 (segment->p_flags & PF_W ? PROT_WRITE : 0);
    return mprotect((void *)aligned, start + segment->p_memsz - aligned, access | extra) == 0;
}

void os_redirect_libc(const struct os_redirection *redirections, size_t count) {
    KEEP_ERRNO();
    struct image libc;
    if (!image_each(&libc, defines_both, &(struct search){LIBC_MARK, LIBC_MARK, NULL})) return;
    struct symbol_table table = table_of(&libc);
    const elf_segment *segment = image_segment_at(&libc, (uintptr_t)table.symbols, 0);
    if (!segment || !protect(&libc, segment, PROT_WRITE)) return;
    for (const struct os_redirection *at = redirections; at < redirections + count; at++) {
        elf_symbol *symbol = find(&table, at->name);
        if (symbol) symbol->st_value = (uintptr_t)at->function - libc.bias;
    }
    protect(&libc, segment, 0);
}
