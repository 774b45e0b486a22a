#include "snapshot/scan/layout.h"

#include "os/elf/image.h"
#include "snapshot/subject.h"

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
        .is_withheld = mapping->is_withheld,
    };
    array_append(&layout->areas, &area, 1);
}

const char *layout_name(const struct layout *layout, const struct area *area) {
    return array_at(&layout->names, area->name);
}

/* Searches an array in address order, whose items each have a start and an end at this offset. */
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

static bool may_start_module(const struct layout *layout, const struct area *area) {
    const char *name = layout_name(layout, area);
    bool is_device = text_starts_with(name, "/dev/") && !text_starts_with(name, "/dev/shm/");
    return !area->offset && area->inode && area->readable && !area->shared && !is_device;
}

/* The file may have been mapped as data, and then its notes need not be where its headers say. */
static void read_build_id(const struct subject *subject, const struct image *image,
                          struct stack_module *module) {
    _Alignas(8) uint8_t notes[1024];
    for (const ElfW(Phdr) *at = image->headers; at < image->headers + image->header_count; at++) {
        uintptr_t start = image->bias + at->p_vaddr;
        const struct area *area = layout_area_at(&subject->layout, start);
        if (at->p_type != PT_NOTE || !area || !area->readable || at->p_memsz > area->end - start)
            continue;
        size_t size = min_size(at->p_memsz, sizeof notes);
        memory_copy(subject_memory(subject), start, notes, size);
        struct cursor id =
            image_build_id_among((struct cursor){.at = notes, .end = notes + size}, at);
        module->build_id_size = (uint8_t)min_size(cursor_left(&id), STACK_BUILD_ID_MAX);
        if (module->build_id_size)
            return (void)memcpy(module->build_id, id.at, module->build_id_size);
    }
}

static struct range data_of(const struct image *image) {
    struct range data = {0};
    for (const ElfW(Phdr) *at = image->headers; at < image->headers + image->header_count; at++)
        if (at->p_type == PT_LOAD && at->p_flags & PF_W)
            data = (struct range){data.start ?: image->bias + at->p_vaddr,
                                  image->bias + at->p_vaddr + at->p_memsz};
    return data;
}

static void add_module(struct subject *subject, const struct area *area) {
    struct layout *layout = &subject->layout;
    _Alignas(MIN_OS_PAGE) char first_page[MIN_OS_PAGE];
    struct image image = {.name = layout_name(layout, area)};
    if (!may_start_module(layout, area) ||
        !MEMORY_GET(subject_memory(subject), area->start, &first_page) ||
        !image_read_headers(&image, (uintptr_t)first_page, sizeof first_page))
        return;
    const ElfW(Phdr) *first = image_header(&image, PT_LOAD);
    if (!first) return;
    image.bias = area->start - (first->p_vaddr - first->p_offset);
    struct stack_module module = {image.name, area->start, image_end(&image), .bias = image.bias};
    module.is_program = subject->entry - module.start < module.end - module.start;
    /* A file that was mapped as data lies in one piece. */
    if (module.end <= area->end || !layout_area_at(layout, module.end - 1)) return;
    read_build_id(subject, &image, &module);
    array_append(&layout->modules,
                 &(struct loaded_module){.module = module, .data = data_of(&image)}, 1);
}

static bool is_loaded_code(const struct layout *layout, const struct area *area) {
    const struct area *next = area + 1;
    return (const void *)next < array_end(&layout->areas) && next->inode == area->inode &&
           !layout_module_at(layout, area->start);
}

bool layout_read(struct subject *subject) {
    struct layout *layout = &subject->layout;
    layout_release(layout);
    *layout =
        (struct layout){ARRAY_OF(struct area), ARRAY_OF(struct loaded_module), ARRAY_OF(char)};
    if (!subject->each_mapping(subject, add_area, layout) || layout->areas.failed ||
        layout->names.failed)
        return false;
    ARRAY_EACH (struct area, area, &layout->areas) {
        if (is_loaded_code(layout, area)) add_module(subject, area);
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
