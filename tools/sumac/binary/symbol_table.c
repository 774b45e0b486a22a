#include "binary/symbol_table.h"

#include <string.h>

struct symbol_table {
    GArray *symbols;       /* by address; the preferred name of an address comes last */
    GArray *thread_locals; /* by offset in the module's TLS block, in the same order */
    GHashTable *functions; /* by name; built on first use */
};

static void add_symbol(struct symbol_table *table, const Elf_Data *list, const GElf_Sym *entry,
                       const char *name) {
    int type = GELF_ST_TYPE(entry->st_info);
    if (type != STT_FUNC && type != STT_OBJECT && type != STT_TLS) return;
    if (!name || !*name || entry->st_shndx == SHN_UNDEF || !entry->st_size) return;
    struct symbol symbol = {
        .range = {entry->st_value, entry->st_value + entry->st_size},
        .name = name,
        .list = list,
        .is_function = type == STT_FUNC,
        /* Prefer strdup to __strdup, and either of them to a local alias. */
        .preference = 2 * (GELF_ST_BIND(entry->st_info) != STB_LOCAL) + (*name != '_'),
    };
    g_array_append_val(type == STT_TLS ? table->thread_locals : table->symbols, symbol);
}

static void add_file(struct symbol_table *table, const struct elf_file *file) {
    for (Elf_Scn *section = NULL; file && (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header)) continue;
        if (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM) continue;
        Elf_Data *data = elf_getdata(section, NULL);
        GElf_Sym entry;
        for (int i = 0; data && gelf_getsym(data, i, &entry); i++)
            add_symbol(table, data, &entry, elf_strptr(file->elf, header.sh_link, entry.st_name));
    }
}

static int by_start_and_preference(const void *left, const void *right) {
    const struct symbol *a = left, *b = right;
    if (a->range.start != b->range.start) return a->range.start < b->range.start ? -1 : 1;
    return a->preference - b->preference;
}

struct symbol_table *symbol_table_new(const struct elf_file *binary,
                                      const struct elf_file *debug_file) {
    struct symbol_table *table = g_new0(struct symbol_table, 1);
    table->symbols = g_array_new(false, false, sizeof(struct symbol));
    table->thread_locals = g_array_new(false, false, sizeof(struct symbol));
    add_file(table, binary);
    add_file(table, debug_file);
    g_array_sort(table->thread_locals, by_start_and_preference);
    g_array_sort(table->symbols, by_start_and_preference);
    return table;
}

void symbol_table_free(struct symbol_table *table) {
    g_array_unref(table->symbols);
    g_array_unref(table->thread_locals);
    if (table->functions) g_hash_table_unref(table->functions);
    g_free(table);
}

guint symbol_table_count(const struct symbol_table *table) {
    return table->symbols->len;
}

const struct symbol *symbol_at(struct symbol_table *table, uint64_t address) {
    return ranges_find(table->symbols, address);
}

const struct symbol *thread_local_at(struct symbol_table *table, uint64_t offset) {
    return ranges_find(table->thread_locals, offset);
}

/* Whether two symbols name the same function of the source. One may be gcc's .localalias of the
 * other. Also, a constructor or destructor has several symbols, which differ only in the digit
 * after a C or a D. */
static bool are_variants(const char *a, const char *b) {
    size_t same = 0;
    while (a[same] && a[same] == b[same]) same++;
    if (g_str_has_prefix(a + same, ".localalias") || g_str_has_prefix(b + same, ".localalias"))
        return true;
    return g_str_has_prefix(a, "_Z") && same && strchr("CD", a[same - 1]) &&
           g_ascii_isdigit(a[same]) && g_ascii_isdigit(b[same]) &&
           !strcmp(a + same + 1, b + same + 1);
}

guint functions_sharing(struct symbol_table *table, uint64_t address, const struct symbol **first) {
    guint count = ranges_find_all(table->symbols, address, (const void **)first);
    const struct symbol *all = count ? *first : NULL;
    for (guint i = 0; i < count; i++)
        for (guint j = i + 1; j < count; j++)
            if (all[i].is_function && all[i].list == all[j].list &&
                !are_variants(all[i].name, all[j].name))
                return count;
    return 0;
}

static GHashTable *index_functions(GArray *symbols) {
    GHashTable *functions = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < symbols->len; i++) {
        struct symbol *symbol = &g_array_index(symbols, struct symbol, i);
        if (!symbol->is_function) continue;
        void *earlier;
        bool ambiguous =
            g_hash_table_lookup_extended(functions, symbol->name, NULL, &earlier) &&
            (!earlier || ((struct symbol *)earlier)->range.start != symbol->range.start);
        g_hash_table_insert(functions, (void *)symbol->name, ambiguous ? NULL : symbol);
    }
    return functions;
}

const struct symbol *function_named(struct symbol_table *table, const char *name) {
    if (!table->functions) table->functions = index_functions(table->symbols);
    return g_hash_table_lookup(table->functions, name);
}
