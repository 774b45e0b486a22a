#include "binary/elf_file.h"
#include "common/messages.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <lzma.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

char *build_id_in_hex(const void *bytes, size_t size) {
    GString *hex = g_string_new(NULL);
    for (size_t i = 0; i < size; i++)
        g_string_append_printf(hex, "%02x", ((const unsigned char *)bytes)[i]);
    return g_string_free(hex, false);
}

struct elf_file *elf_file_open(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode)) return NULL;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) return NULL;

    elf_version(EV_CURRENT);
    struct elf_file *file = g_new0(struct elf_file, 1);
    file->descriptor = descriptor;
    file->elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
    if (elf_kind(file->elf) != ELF_K_ELF) {
        elf_file_close(file);
        return NULL;
    }
    const void *id = NULL;
    ssize_t id_size = dwelf_elf_gnu_build_id(file->elf, &id);
    file->build_id = build_id_in_hex(id, id_size > 0 ? (size_t)id_size : 0);
    file->path = g_strdup(path);
    return file;
}

struct elf_file *elf_file_in_memory(char *contents, size_t size) {
    struct elf_file *file = g_new(struct elf_file, 1);
    *file = (struct elf_file){
        .descriptor = -1, .elf = elf_memory(contents, size), .contents = contents};
    return file;
}

void elf_file_close(struct elf_file *file) {
    if (!file) return;
    elf_end(file->elf);
    if (file->descriptor >= 0) close(file->descriptor);
    g_free(file->contents);
    if (file->relocations) g_array_unref(file->relocations);
    g_free(file->build_id);
    g_free(file->path);
    g_free(file);
}

static Elf_Scn *section_named(Elf *elf, const char *wanted) {
    size_t names;
    if (elf_getshdrstrndx(elf, &names) != 0) return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS) continue;
        if (!g_strcmp0(elf_strptr(elf, names, header.sh_name), wanted)) return section;
    }
    return NULL;
}

const Elf_Data *elf_section_data(Elf *elf, const char *name) {
    return elf_getdata(section_named(elf, name), NULL);
}

bool elf_file_has_dwarf(const struct elf_file *file) {
    return section_named(file->elf, ".debug_info") || section_named(file->elf, ".zdebug_info");
}

/* Decompresses xz data, or returns NULL if it is damaged. The output's size is not known in
 * advance, so the buffer is doubled until the output fits. */
static char *decompress(const Elf_Data *data, size_t *size) {
    enum { LARGEST = 1 << 30 };
    for (size_t room = 1 << 20; room <= LARGEST; room *= 2) {
        char *bytes = g_malloc(room);
        *size = 0;
        lzma_ret result =
            lzma_stream_buffer_decode(&(uint64_t){LARGEST}, 0, NULL, data->d_buf, &(size_t){0},
                                      data->d_size, (uint8_t *)bytes, size, room);
        if (result == LZMA_OK) return bytes;
        g_free(bytes);
        if (result != LZMA_BUF_ERROR) break;
    }
    return NULL;
}

struct elf_file *elf_file_open_embedded(const struct elf_file *outer) {
    const Elf_Data *data = outer ? elf_section_data(outer->elf, ".gnu_debugdata") : NULL;
    size_t size;
    char *contents = data ? decompress(data, &size) : NULL;
    return contents ? elf_file_in_memory(contents, size) : NULL;
}

bool elf_file_tls_segment(const struct elf_file *file, GElf_Phdr *segment) {
    for (int i = 0; file && gelf_getphdr(file->elf, i, segment); i++)
        if (segment->p_type == PT_TLS) return true;
    return false;
}

/* On x86, the program's TLS block ends at the thread pointer. On AArch64, it starts after a
 * two-word header at the thread pointer. In both cases the block keeps the alignment of its
 * segment. */
bool elf_file_tls_offset(const struct elf_file *program, int64_t *offset) {
    enum { AARCH64_HEADER = 16 };
    GElf_Ehdr file;
    GElf_Phdr segment;
    if (!elf_file_tls_segment(program, &segment) || !gelf_getehdr(program->elf, &file))
        return false;
    uint64_t mask = MAX(segment.p_align, 1) - 1;
    if (file.e_machine == EM_AARCH64)
        *offset = (int64_t)(AARCH64_HEADER + ((segment.p_vaddr - AARCH64_HEADER) & mask));
    else
        *offset = (int64_t) - (segment.p_memsz + (-(segment.p_vaddr + segment.p_memsz) & mask));
    return file.e_machine == EM_AARCH64 || file.e_machine == EM_X86_64 || file.e_machine == EM_386;
}

uint32_t elf_file_checksum(const struct elf_file *file) {
    size_t size = 0;
    const char *bytes = elf_rawfile(file->elf, &size);
    return (uint32_t)crc32_z(0, (const Bytef *)bytes, size);
}

const char *elf_file_bytes_at(const struct elf_file *file, uint64_t address, size_t *available) {
    size_t size = 0;
    const char *bytes = elf_rawfile(file->elf, &size);
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
        uint64_t within = address - segment.p_vaddr;
        if (segment.p_type != PT_LOAD || within >= segment.p_filesz) continue;
        if (segment.p_offset >= size || within >= size - segment.p_offset) return NULL;
        *available = MIN(segment.p_filesz, size - segment.p_offset) - within;
        return bytes + segment.p_offset + within;
    }
    return NULL;
}

/* The layout of .eh_frame_hdr, in the encoding that every linker uses. The table is sorted by
 * `function`, and its offsets count from the start of the section. */
struct __attribute__((packed)) unwind_index {
    uint8_t version, pointer_encoding, count_encoding, table_encoding;
    uint32_t pointer, count;
    struct __attribute__((packed)) {
        int32_t function, rules;
    } table[];
};

static uint64_t size_in_index(const struct unwind_index *index, size_t available, int64_t offset) {
    if (available < sizeof *index || index->count_encoding != DW_EH_PE_udata4 ||
        index->table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return 0;
    size_t count = MIN(index->count, (available - sizeof *index) / sizeof *index->table);
    size_t next = 0;
    for (size_t end = count; next < end;) {
        size_t middle = next + (end - next) / 2;
        if (index->table[middle].function <= offset)
            next = middle + 1;
        else
            end = middle;
    }
    if (!next || next == count) return 0;
    return (uint64_t)((int64_t)index->table[next].function - index->table[next - 1].function);
}

uint64_t elf_file_function_size(const struct elf_file *file, uint64_t address) {
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
        if (segment.p_type != PT_GNU_EH_FRAME) continue;
        size_t available = 0;
        const void *index = elf_file_bytes_at(file, segment.p_vaddr, &available);
        return index ? size_in_index(index, available, (int64_t)(address - segment.p_vaddr)) : 0;
    }
    return 0;
}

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

/* `image` starts with a copy of the file. This decompresses each section into `image`, from
 * `offset` on, and points the section's header at the result. libelf has already checked that the
 * headers lie within the file. */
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
