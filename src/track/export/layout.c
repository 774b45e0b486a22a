#include "track/export/layout.h"

#include "track/export/proc.h"

#include <link.h>
#include <sys/auxv.h>

typedef ElfW(Phdr) segment_header;

static size_t tls_size;

static int add_tls(struct dl_phdr_info *module, size_t size, void *context) {
    (void)size, (void)context;
    for (const segment_header *at = module->dlpi_phdr; at < module->dlpi_phdr + module->dlpi_phnum;
         at++)
        if (at->p_type == PT_TLS) tls_size += at->p_memsz + at->p_align;
    return 0;
}

void layout_measure_tls(void) {
    dl_iterate_phdr(add_tls, NULL);
}

size_t layout_tls_size(void) {
    return tls_size;
}

enum runtime_part runtime_part_of(const char *path) {
    static const char *const libraries[] = {
        "libc.so", "libc-2.",   "libpthread.so", "libpthread-2.", "libdl.so",     "libdl-2.",
        "libnss_", "libresolv", "libgcc_s.so",   "libstdc++.so",  "libc++abi.so", "libc++.so",
    };
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    if (!strncmp(name, "ld-linux", 8) || !strncmp(name, "ld-2.", 5)) return RUNTIME_LOADER;
    for (size_t i = 0; i < COUNT_OF(libraries); i++)
        if (!strncmp(name, libraries[i], strlen(libraries[i]))) return RUNTIME_LIBRARY;
    return NOT_RUNTIME;
}

static void add_area(const struct mapping *mapping, void *context) {
    struct layout *layout = context;
    struct area area = {
        .start = mapping->start,
        .end = mapping->end,
        .offset = mapping->offset,
        .inode = mapping->inode,
        .name = array_append(&layout->names, mapping->name, strlen(mapping->name) + 1),
        .readable = mapping->readable,
        .writable = mapping->writable,
        .shared = mapping->shared,
    };
    array_append(&layout->areas, &area, 1);
}

const char *layout_name(const struct layout *layout, const struct area *area) {
    return array_at(&layout->names, area->name);
}

/* In an array of things in address order, each with a start and then an end at this offset. */
static void *find_range(const struct array *array, size_t offset, uintptr_t address) {
    size_t low = 0, high = array->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const uintptr_t *range = (const uintptr_t *)((char *)array_at(array, middle) + offset);
        if (address < range[0])
            high = middle;
        else if (address >= range[1])
            low = middle + 1;
        else
            return array_at(array, middle);
    }
    return NULL;
}

const struct area *layout_area_at(const struct layout *layout, uintptr_t address) {
    return find_range(&layout->areas, offsetof(struct area, start), address);
}

struct loaded_module *layout_module_at(const struct layout *layout, uintptr_t address) {
    return find_range(&layout->modules, offsetof(struct loaded_module, module.start), address);
}

static void read_build_id(const struct layout *layout, const segment_header *notes,
                          struct stack_module *module) {
    uintptr_t at = module->bias + notes->p_vaddr, end = at + notes->p_filesz;
    const struct area *area = layout_area_at(layout, at);
    if (!area || !area->readable || end > area->end) return;
    size_t alignment = notes->p_align == 8 ? 8 : 4;
    while (at + sizeof(ElfW(Nhdr)) <= end) {
        const ElfW(Nhdr) *note = (const void *)at;
        if (note->n_namesz > end - at || note->n_descsz > end - at) return;
        uintptr_t value = align_up(at + sizeof *note + note->n_namesz, alignment);
        if (value + note->n_descsz > end) return;
        if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4 && !memcmp(note + 1, "GNU", 4)) {
            module->build_id_size = min_size(note->n_descsz, STACK_BUILD_ID_MAX);
            memcpy(module->build_id, (const void *)value, module->build_id_size);
        }
        at = align_up(value + note->n_descsz, alignment);
    }
}

/* Without memcmp, which ThreadSanitizer watches, and its shadow has files mapped into it. */
READS_ANYTHING static bool starts_like_elf(const volatile char *start) {
    return start[0] == ELFMAG0 && start[1] == ELFMAG1 && start[2] == ELFMAG2 && start[3] == ELFMAG3;
}

static const ElfW(Ehdr) * elf_header_of(const struct layout *layout, const struct area *area) {
    const ElfW(Ehdr) *header = (const void *)area->start;
    if (area->offset || !area->inode || !area->readable || area->shared) return NULL;
    if (!strncmp(layout_name(layout, area), "/dev/", 5) &&
        strncmp(layout_name(layout, area), "/dev/shm/", 9) != 0)
        return NULL;
    if (!starts_like_elf((const char *)header)) return NULL;
    size_t size = area->end - area->start;
    bool fits = header->e_phentsize == sizeof(segment_header) && header->e_phoff < size &&
                header->e_phnum * sizeof(segment_header) <= size - header->e_phoff;
    return fits ? header : NULL;
}

static void add_module(struct layout *layout, const struct area *area) {
    const ElfW(Ehdr) *header = elf_header_of(layout, area);
    if (!header) return;
    const segment_header *segments = (const void *)(area->start + header->e_phoff);
    const segment_header *first = NULL, *last = NULL;
    for (const segment_header *at = segments; at < segments + header->e_phnum; at++) {
        if (at->p_type == PT_LOAD) last = at;
        if (!first) first = last;
    }
    if (!first) return;
    struct stack_module module = {.path = layout_name(layout, area), .start = area->start};
    module.bias = area->start - (first->p_vaddr - first->p_offset);
    module.end = module.bias + last->p_vaddr + last->p_memsz;
    module.is_program = getauxval(AT_ENTRY) - module.start < module.end - module.start;
    /* A file that was mapped as data lies in one piece. */
    if (module.end <= area->end || !layout_area_at(layout, module.end - 1)) return;
    for (const segment_header *at = segments; at < segments + header->e_phnum; at++)
        if (at->p_type == PT_NOTE) read_build_id(layout, at, &module);
    array_append(&layout->modules, &(struct loaded_module){.module = module}, 1);
}

static bool is_loaded_code(const struct layout *layout, const struct area *area) {
    const struct area *next = area + 1;
    return (const void *)next < array_end(&layout->areas) && next->inode == area->inode &&
           !layout_module_at(layout, area->start);
}

bool layout_read(struct layout *layout) {
    *layout =
        (struct layout){ARRAY_OF(struct area), ARRAY_OF(struct loaded_module), ARRAY_OF(char)};
    if (!proc_each_mapping(add_area, layout) || layout->areas.failed || layout->names.failed)
        return false;
    ARRAY_EACH(struct area, area, &layout->areas) {
        if (is_loaded_code(layout, area)) add_module(layout, area);
    }
    return !layout->modules.failed;
}

void layout_release(struct layout *layout) {
    array_release(&layout->areas);
    array_release(&layout->modules);
    array_release(&layout->names);
}

struct snapshot_place layout_place(const struct layout *layout, struct tables *tables,
                                   uintptr_t address) {
    struct loaded_module *loaded = layout_module_at(layout, address);
    if (!loaded) return (struct snapshot_place){.offset = address, .module = SNAPSHOT_NONE};
    if (!loaded->index) loaded->index = tables_module(tables, &loaded->module) + 1;
    return (struct snapshot_place){.offset = address - loaded->module.bias,
                                   .module = loaded->index - 1};
}
