#include "binary/zstd_sections.h"

#include "common/messages.h"

#include <string.h>
#include <zstd.h>

enum {
    COMPRESSED_WITH_ZSTD = 2, /* ELFCOMPRESS_ZSTD, which older headers lack */
    ALIGNMENT = 16,
};

struct packed_section {
    size_t index;
    const char *bytes;
    size_t size, expanded_size;
};

static GArray *find_packed(Elf *elf) {
    GArray *found = g_array_new(false, false, sizeof(struct packed_section));
    size_t prefix = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Chdr header;
        if (!gelf_getchdr(section, &header) || header.ch_type != COMPRESSED_WITH_ZSTD) continue;
        const Elf_Data *data = elf_rawdata(section, NULL);
        if (!data || data->d_size < prefix) continue;
        struct packed_section packed = {elf_ndxscn(section), (const char *)data->d_buf + prefix,
                                        data->d_size - prefix, MIN(header.ch_size, G_MAXSSIZE)};
        g_array_append_val(found, packed);
    }
    return found;
}

static size_t aligned(size_t size) {
    return (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

#define POINT_HEADER(type, at, offset, size)                                                       \
    do {                                                                                           \
        type header;                                                                               \
        memcpy(&header, at, sizeof header);                                                        \
        header.sh_flags &= ~(unsigned)SHF_COMPRESSED;                                              \
        header.sh_offset = offset;                                                                 \
        header.sh_size = size;                                                                     \
        memcpy(at, &header, sizeof header);                                                        \
    } while (0)

/* The file's bytes are at the start of `image`. Each section goes after them, and its header, which
 * libelf has found to be within the file, is pointed there. */
static bool expand_into(char *image, size_t offset, Elf *elf, const GArray *sections) {
    GElf_Ehdr file_header;
    if (!gelf_getehdr(elf, &file_header)) return false;
    for (guint i = 0; i < sections->len; i++) {
        const struct packed_section *packed = &g_array_index(sections, struct packed_section, i);
        size_t size = packed->expanded_size;
        if (ZSTD_decompress(image + offset, size, packed->bytes, packed->size) != size)
            return false;
        char *at =
            image + file_header.e_shoff + gelf_fsize(elf, ELF_T_SHDR, packed->index, EV_CURRENT);
        if (gelf_getclass(elf) == ELFCLASS64)
            POINT_HEADER(Elf64_Shdr, at, offset, size);
        else
            POINT_HEADER(Elf32_Shdr, at, offset, size);
        offset += aligned(size);
    }
    return true;
}

struct elf_file *zstd_sections_expand(const struct elf_file *file) {
    g_autoptr(GArray) sections = find_packed(file->elf);
    if (!sections->len) return NULL;
    size_t size = 0;
    const char *bytes = elf_rawfile(file->elf, &size);
    size_t total = aligned(size);
    bool fits = bytes;
    for (guint i = 0; i < sections->len; i++)
        fits &= g_size_checked_add(
            &total, total,
            aligned(g_array_index(sections, struct packed_section, i).expanded_size));
    char *image = fits ? g_try_malloc(total) : NULL;
    if (image && expand_into(memcpy(image, bytes, size), aligned(size), file->elf, sections))
        return elf_file_in_memory(image, total);
    g_free(image);
    print_message("the zstd debug sections of %s are damaged or too large, so it has no lines",
                  file->path);
    return NULL;
}
