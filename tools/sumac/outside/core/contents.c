#include "outside/core/contents.h"

#include "outside/mappings.h"

#include <elfutils/libdwelf.h>
#include <string.h>
#include <unistd.h>

/* A core keeps at least this much of the start of each module, which has the build id. */
enum { MODULE_HEADER_SIZE = 4096 };

/* Where a mapping's bytes are in the core. The writer put the first `written` bytes at `position`,
 * and omitted the rest. `present` is less than `written` if the core was cut short. */
struct source {
    uint64_t position, written, present;
    size_t header;         /* index of the mapping of this file's start, or SIZE_MAX */
    bool has_looked;       /* file_of has tried to open `file` */
    struct elf_file *file; /* set only in the mapping of the file's start */
};

struct piece {
    struct mapping mapping;
    struct source source;
};

struct hole {
    uint64_t start, end;
};

struct contents {
    const char *bytes;
    size_t size;
    GArray *mappings, *sources; /* parallel arrays */
    GArray *holes;              /* the holes of a sparse core file, in order */
};

static struct mapping *mapping_of(const struct contents *contents, size_t index) {
    return &g_array_index(contents->mappings, struct mapping, index);
}

static struct source *source_of(const struct contents *contents, size_t index) {
    return &g_array_index(contents->sources, struct source, index);
}

static void find_holes(struct contents *contents, int descriptor) {
    for (off_t at = 0; (at = lseek(descriptor, at, SEEK_HOLE)) >= 0;) {
        off_t data = lseek(descriptor, at, SEEK_DATA);
        struct hole hole = {at, data < 0 ? contents->size : (uint64_t)data};
        if (hole.end <= hole.start) return;
        g_array_append_val(contents->holes, hole);
        at = (off_t)hole.end;
    }
}

/* Real segments do not share bytes of the file. So the sum of their sizes is limited to the file's
 * size, which keeps a forged core from showing the scan the same bytes thousands of times. */
static void add_segments(const struct contents *contents, const GArray *segments, GArray *pieces) {
    uint64_t unused = contents->size;
    for (guint i = 0; i < segments->len; i++) {
        const ElfW(Phdr) *segment = &g_array_index(segments, ElfW(Phdr), i);
        if (segment->p_type != PT_LOAD) continue;
        uint64_t written = MIN(segment->p_filesz, segment->p_memsz);
        uint64_t rest = contents->size - MIN(segment->p_offset, contents->size);
        struct piece piece = {
            {.start = segment->p_vaddr,
             .end = segment->p_vaddr + segment->p_memsz,
             .readable = segment->p_flags & PF_R,
             .writable = segment->p_flags & PF_W,
             .name = ""},
            {.position = segment->p_offset, written, MIN(written, MIN(rest, unused))},
        };
        unused -= piece.source.present;
        g_array_append_val(pieces, piece);
    }
}

static int by_start(const void *left, const void *right) {
    const struct piece *a = left, *b = right;
    return (a->mapping.start > b->mapping.start) - (a->mapping.start < b->mapping.start);
}

static void add_piece(struct contents *contents, struct piece piece, uintptr_t *covered) {
    if (piece.mapping.start < *covered || piece.mapping.start >= piece.mapping.end) return;
    g_array_append_val(contents->mappings, piece.mapping);
    g_array_append_val(contents->sources, piece.source);
    *covered = piece.mapping.end;
}

/* Merges the segments and the list of mapped files into one list of mappings. The kernel writes a
 * segment for every mapping, but gdb writes none for a mapped file whose bytes it omits. So an
 * entry for a file becomes a mapping up to the first segment in its range, and gives its name to
 * the segments in that range. The sort is stable, so a file comes before a segment at the same
 * address. */
static void list_mappings(struct contents *contents, const GArray *segments, const GArray *files) {
    g_autoptr(GArray) pieces = g_array_new(false, false, sizeof(struct piece));
    for (guint i = 0; i < files->len; i++) {
        const struct noted_file *file = &g_array_index(files, struct noted_file, i);
        struct piece piece = {.mapping = {file->start, file->end, file->offset, .readable = true,
                                          .name = file->name}};
        if (*file->name) g_array_append_val(pieces, piece);
    }
    add_segments(contents, segments, pieces);
    g_array_sort(pieces, by_start);
    struct mapping file = {0};
    uintptr_t covered = 0;
    for (guint i = 0; i < pieces->len; i++) {
        struct piece piece = g_array_index(pieces, struct piece, i);
        if (*piece.mapping.name) {
            file = piece.mapping;
            if (i + 1 < pieces->len)
                piece.mapping.end =
                    MIN(file.end, g_array_index(pieces, struct piece, i + 1).mapping.start);
        } else if (piece.mapping.start < file.end) {
            piece.mapping.name = file.name;
            piece.mapping.offset = file.offset + (piece.mapping.start - file.start);
        }
        add_piece(contents, piece, &covered);
    }
}

/* A core has no inode numbers, so this invents one for each file. It also sets each mapping's
 * `header` to the nearest mapping at or below it that maps the start of the same file. */
static void number_files(struct contents *contents) {
    g_autoptr(GHashTable) latest = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < contents->mappings->len; i++) {
        struct mapping *mapping = mapping_of(contents, i);
        struct source *source = source_of(contents, i);
        source->header = SIZE_MAX;
        if (!*mapping->name) continue;
        size_t before = GPOINTER_TO_SIZE(g_hash_table_lookup(latest, mapping->name));
        mapping->inode = before ? mapping_of(contents, before - 1)->inode : i + 1;
        if (before) source->header = source_of(contents, before - 1)->header;
        if (!mapping->offset && (source->header == SIZE_MAX || source->present)) source->header = i;
        g_hash_table_insert(latest, (void *)mapping->name, GSIZE_TO_POINTER(i + 1));
    }
}

static void name_mapping(struct contents *contents, uintptr_t address, const char *name) {
    struct mapping *mapping = mapping_at(contents->mappings, address);
    if (mapping && !*mapping->name) mapping->name = name;
}

/* Whether a mapping may hold a module's variables. Those are in a writable mapping of the module's
 * file, and perhaps in an anonymous mapping right after it. */
static bool has_variables(const struct contents *contents, size_t index) {
    const struct mapping *mapping = mapping_of(contents, index);
    if (!mapping->inode && index && mapping[-1].end == mapping->start && mapping[-1].writable)
        index--;
    size_t header = source_of(contents, index)->header;
    return header != SIZE_MAX && header != index;
}

struct contents *contents_new(GBytes *bytes, int descriptor, const GArray *segments,
                              const struct core_notes *notes) {
    struct contents *contents = g_new(struct contents, 1);
    contents->bytes = g_bytes_get_data(bytes, &contents->size);
    contents->mappings = g_array_sized_new(false, false, sizeof(struct mapping), 1); /* not NULL */
    contents->sources = g_array_new(false, false, sizeof(struct source));
    contents->holes = g_array_new(false, false, sizeof(struct hole));
    if (descriptor >= 0) find_holes(contents, descriptor);
    list_mappings(contents, segments, notes->files);
    number_files(contents);
    name_mapping(contents, notes->in_stack, "[stack]");
    name_mapping(contents, notes->vdso, "[vdso]");
    for (size_t i = 0; i < contents->mappings->len; i++) {
        struct mapping *mapping = mapping_of(contents, i);
        mapping->is_withheld =
            mapping->writable && !source_of(contents, i)->written && !has_variables(contents, i);
    }
    return contents;
}

void contents_free(struct contents *contents) {
    for (size_t i = 0; i < contents->sources->len; i++)
        elf_file_close(source_of(contents, i)->file);
    g_array_unref(contents->mappings);
    g_array_unref(contents->sources);
    g_array_unref(contents->holes);
    g_free(contents);
}

const GArray *contents_mappings(const struct contents *contents) {
    return contents->mappings;
}

/* Opens the module's file on this machine. `start` is the core's copy of the file's first bytes.
 * Returns NULL unless that copy has a build id, and the file has the same one. */
static struct elf_file *open_same_build(const char *path, const char *start, size_t size) {
    if (size < sizeof(ElfW(Ehdr)) || memcmp(start, ELFMAG, SELFMAG) != 0) return NULL;
    g_autofree ElfW(Ehdr) *header = g_memdup2(start, size);
    Elf32_Ehdr *narrow = (Elf32_Ehdr *)header;
    if (header->e_ident[EI_CLASS] == ELFCLASS32) /* section headers are not in memory */
        narrow->e_shoff = narrow->e_shnum = narrow->e_shstrndx = 0;
    else
        header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
    elf_version(EV_CURRENT);
    Elf *loaded = elf_memory((char *)header, size);
    const void *id = NULL;
    ssize_t id_size = dwelf_elf_gnu_build_id(loaded, &id);
    g_autofree char *build_id = id_size > 0 ? build_id_in_hex(id, id_size) : NULL;
    elf_end(loaded);
    struct elf_file *file = build_id ? elf_file_open(path) : NULL;
    if (file && strcmp(file->build_id, build_id) != 0) g_clear_pointer(&file, elf_file_close);
    return file;
}

static const struct elf_file *file_of(struct contents *contents, size_t index) {
    size_t header = source_of(contents, index)->header;
    if (header == SIZE_MAX) return NULL;
    struct source *source = source_of(contents, header);
    if (!source->has_looked && source->present)
        source->file =
            open_same_build(mapping_of(contents, header)->name, contents->bytes + source->position,
                            MIN(source->present, MODULE_HEADER_SIZE));
    source->has_looked = true;
    return source->file;
}

const struct elf_file *contents_module_at(struct contents *contents, uintptr_t address,
                                          uintptr_t *base) {
    if (!mapping_at(contents->mappings, address)) return NULL;
    size_t index = mappings_search(contents->mappings, address);
    const struct elf_file *file = file_of(contents, index);
    if (file) *base = mapping_of(contents, source_of(contents, index)->header)->start;
    return file;
}

static struct extent read_core(const struct contents *contents, uint64_t position, size_t size) {
    const struct hole *holes = (const struct hole *)contents->holes->data;
    size_t next = 0;
    for (size_t end = contents->holes->len; next < end;) {
        size_t middle = next + (end - next) / 2;
        if (holes[middle].end <= position)
            next = middle + 1;
        else
            end = middle;
    }
    if (next < contents->holes->len && holes[next].start <= position)
        return (struct extent){.size = MIN(size, holes[next].end - position)};
    if (next < contents->holes->len) size = MIN(size, holes[next].start - position);
    return (struct extent){.bytes = contents->bytes + position, .size = size};
}

/* Reads memory that the core omits. The kernel omits memory that was never written, which is either
 * zero or the same as its file. It also omits what the game excluded with MADV_DONTDUMP, and shared
 * files. A core does not say which case applies, so contents_new marks such a writable mapping
 * `is_withheld`, and `lost` becomes approximate.
 *
 * gcore leaves no trace of a mapping under MADV_DONTDUMP, so a block that is held only from there
 * looks lost. */
static struct extent read_omitted(struct contents *contents, size_t index, uint64_t within,
                                  size_t size) {
    const struct mapping *mapping = mapping_of(contents, index);
    const struct elf_file *file = file_of(contents, index);
    size_t length = 0;
    const char *bytes = file ? elf_rawfile(file->elf, &length) : NULL;
    if (!bytes || mapping->offset >= length || within >= length - mapping->offset)
        return (struct extent){.size = size, .is_missing = mapping->inode && !mapping->writable};
    uint64_t position = mapping->offset + within;
    return (struct extent){.bytes = bytes + position, .size = MIN(size, length - position)};
}

static struct extent read_memory(void *context, uintptr_t address, size_t size) {
    struct contents *contents = context;
    const struct mapping *mapping = mapping_at(contents->mappings, address);
    if (!mapping) return mappings_gap(contents->mappings, address, size);
    size_t index = mapping - mapping_of(contents, 0);
    const struct source *source = source_of(contents, index);
    uint64_t within = address - mapping->start;
    if (within < source->present)
        return read_core(contents, source->position + within, MIN(size, source->present - within));
    if (within < source->written)
        return (struct extent){.size = MIN(size, source->written - within), .is_missing = true};
    return read_omitted(contents, index, within, MIN(size, mapping->end - address));
}

struct memory_reader contents_memory(struct contents *contents) {
    return (struct memory_reader){read_memory, .context = contents};
}
