#include "binary/type_info.h"

#include "binary/ranges.h"

#include <string.h>

enum { LONGEST_NAME = 4096 };

/* A word that the loader fills in. */
struct relocation {
    struct code_range range;
    uint64_t target; /* 0 if the target is in another module */
};

static void add_relocations(GArray *relocations, Elf *elf, Elf_Scn *section, size_t symbols_at) {
    Elf_Data *data = elf_getdata(section, NULL);
    Elf_Data *symbols = elf_getdata(elf_getscn(elf, symbols_at), NULL);
    GElf_Rela entry;
    for (int i = 0; data && gelf_getrela(data, i, &entry); i++) {
        struct relocation relocation = {{entry.r_offset, entry.r_offset + 1},
                                        (uint64_t)entry.r_addend};
        GElf_Sym symbol;
        if (GELF_R_SYM(entry.r_info)) {
            bool defined = gelf_getsym(symbols, (int)GELF_R_SYM(entry.r_info), &symbol) &&
                           symbol.st_shndx != SHN_UNDEF;
            relocation.target = defined ? relocation.target + symbol.st_value : 0;
        }
        g_array_append_val(relocations, relocation);
    }
}

static GArray *read_relocations(Elf *elf) {
    GArray *relocations = g_array_new(false, false, sizeof(struct relocation));
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA)
            add_relocations(relocations, elf, section, header.sh_link);
    }
    ranges_sort(relocations);
    return relocations;
}

static size_t word_size(Elf *elf) {
    return gelf_getclass(elf) == ELFCLASS64 ? 8 : 4;
}

/* The word at a virtual address after relocation, or 0 if the file does not contain it. */
static uint64_t word_at(struct elf_file *binary, uint64_t address) {
    const struct relocation *relocation = ranges_find(binary->relocations, address);
    if (relocation) return relocation->target;
    size_t available;
    const char *bytes = elf_file_bytes_at(binary, address, &available);
    uint64_t word = 0;
    if (bytes && available >= word_size(binary->elf)) memcpy(&word, bytes, word_size(binary->elf));
    return word;
}

/* In the Itanium C++ ABI, a primary vtable's methods are preceded by a zero and a pointer to the
 * type_info. The second word of the type_info points to the mangled class name. */
char *vtable_symbol_from_type_info(struct elf_file *binary, uint64_t address) {
    if (!binary->relocations) binary->relocations = read_relocations(binary->elf);
    size_t word = word_size(binary->elf);
    if (address % word || word_at(binary, address - 2 * word) != 0) return NULL;
    uint64_t type_info = word_at(binary, address - word);
    uint64_t name_at = type_info ? word_at(binary, type_info + word) : 0;
    size_t available;
    const char *name = name_at ? elf_file_bytes_at(binary, name_at, &available) : NULL;
    if (!name || !memchr(name, '\0', MIN(available, LONGEST_NAME))) return NULL;
    if (*name == '*') name++; /* gcc prefixes * to a class with internal linkage */
    bool names_a_class = g_ascii_isdigit(*name) || (*name && strchr("NSZ", *name));
    return names_a_class ? g_strconcat("_ZTV", name, NULL) : NULL;
}

static int64_t signed_word_at(struct elf_file *binary, uint64_t address) {
    uint64_t word = word_at(binary, address);
    return word_size(binary->elf) == sizeof word ? (int64_t)word : (int32_t)word;
}

/* The secondary vtables of the bases follow the primary vtable. Each is preceded by the offset back
 * to the start of the object, and by the same type_info pointer as the primary vtable. */
bool vtable_read_slot(struct elf_file *binary, uint64_t address, uint64_t end, uint64_t base_at,
                      uint64_t slot, int64_t *value) {
    if (!binary->relocations) binary->relocations = read_relocations(binary->elf);
    size_t word = word_size(binary->elf), available;
    if (!elf_file_bytes_at(binary, address - word, &available)) return false;
    uint64_t type_info = word_at(binary, address - word);
    for (uint64_t at = address; at <= end && at - address < available; at += word) {
        if (signed_word_at(binary, at - 2 * word) != -(int64_t)base_at ||
            word_at(binary, at - word) != type_info)
            continue;
        *value = signed_word_at(binary, at - slot);
        return true;
    }
    return false;
}
