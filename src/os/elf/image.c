#include "os/elf/image.h"

#include <string.h>

/* ThreadSanitizer checks calls of memcmp, and files are mapped into its shadow memory. */
READS_ANYTHING static bool has_elf_magic(const volatile unsigned char *start) {
    return start[0] == ELFMAG0 && start[1] == ELFMAG1 && start[2] == ELFMAG2 && start[3] == ELFMAG3;
}

bool image_read_headers(struct image *image, uintptr_t address, size_t size) {
    const ElfW(Ehdr) *file = (const ElfW(Ehdr) *)address;
    if (address % MIN_OS_PAGE || !has_elf_magic(file->e_ident)) return false;
    if (file->e_phentsize != sizeof(ElfW(Phdr)) || file->e_phoff % sizeof(uintptr_t)) return false;
    /* Tools that patch a file may move the headers to where only the loader knows to look. */
    if (file->e_phoff > size) return false;
    if (file->e_phnum > (size - file->e_phoff) / sizeof(ElfW(Phdr))) return false;
    image->headers = (const ElfW(Phdr) *)(address + file->e_phoff);
    image->header_count = file->e_phnum;
    return true;
}

struct search {
    struct image *image;
    bool (*matches)(const struct image *image, void *context);
    void *context;
};

static int try_file(struct dl_phdr_info *info, size_t size, void *context) {
    (void)size;
    struct search *search = context;
    *search->image =
        (struct image){info->dlpi_phdr, info->dlpi_phnum, info->dlpi_addr, info->dlpi_name};
    return search->matches(search->image, search->context);
}

bool image_each(struct image *image, bool (*matches)(const struct image *image, void *context),
                void *context) {
    return dl_iterate_phdr(try_file, &(struct search){image, matches, context}) != 0;
}

static bool holds(const struct image *image, void *address) {
    return image_segment_at(image, (uintptr_t)address, 0) != NULL;
}

bool image_at(uintptr_t address, struct image *image) {
    return image_each(image, holds, (void *)address);
}

const ElfW(Phdr) * image_header(const struct image *image, uint32_t type) {
    for (size_t i = 0; i < image->header_count; i++)
        if (image->headers[i].p_type == type) return &image->headers[i];
    return NULL;
}

const ElfW(Phdr) * image_segment_at(const struct image *image, uintptr_t address, uint32_t flags) {
    for (size_t i = 0; i < image->header_count; i++) {
        const ElfW(Phdr) *header = &image->headers[i];
        if (header->p_type != PT_LOAD || (header->p_flags & flags) != flags) continue;
        if (address - image->bias - header->p_vaddr < header->p_memsz) return header;
    }
    return NULL;
}

struct cursor image_bytes_at(const struct image *image, uintptr_t address) {
    const ElfW(Phdr) *segment = image_segment_at(image, address, PF_R);
    if (!segment) return (struct cursor){.failed = true};
    uintptr_t end = image->bias + segment->p_vaddr + segment->p_memsz;
    return (struct cursor){.at = (const uint8_t *)address, .end = (const uint8_t *)end};
}

struct cursor image_bytes_of(const struct image *image, const ElfW(Phdr) * header) {
    if (!header) return (struct cursor){.failed = true};
    struct cursor bytes = image_bytes_at(image, image->bias + header->p_vaddr);
    return cursor_take(&bytes, header->p_memsz);
}

/* Segments are listed in address order. */
uintptr_t image_start(const struct image *image) {
    const ElfW(Phdr) *first = image_header(image, PT_LOAD);
    return first ? align_down(image->bias + first->p_vaddr, MIN_OS_PAGE) : 0;
}

uintptr_t image_end(const struct image *image) {
    for (size_t i = image->header_count; i-- > 0;) {
        const ElfW(Phdr) *header = &image->headers[i];
        if (header->p_type == PT_LOAD) return image->bias + header->p_vaddr + header->p_memsz;
    }
    return 0;
}

static struct cursor take_padded(struct cursor *notes, uint64_t size, size_t alignment) {
    struct cursor field = cursor_take(notes, size);
    size_t padding = -(uintptr_t)notes->at % alignment;
    cursor_take(notes, min_size(padding, cursor_left(notes)));
    return field;
}

struct cursor image_build_id_among(struct cursor notes, const ElfW(Phdr) * header) {
    size_t alignment = header->p_align == 8 ? 8 : 4;
    while (cursor_left(&notes)) {
        uint64_t owner_size = cursor_unsigned(&notes, 4);
        uint64_t content_size = cursor_unsigned(&notes, 4);
        uint64_t type = cursor_unsigned(&notes, 4);
        struct cursor owner = take_padded(&notes, owner_size, alignment);
        struct cursor content = take_padded(&notes, content_size, alignment);
        if (notes.failed || type != NT_GNU_BUILD_ID || owner_size != sizeof ELF_NOTE_GNU) continue;
        if (memcmp(owner.at, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0) return content;
    }
    return (struct cursor){0};
}

struct cursor image_build_id(const struct image *image) {
    for (size_t i = 0; i < image->header_count; i++) {
        const ElfW(Phdr) *header = &image->headers[i];
        if (header->p_type != PT_NOTE) continue;
        struct cursor id = image_build_id_among(image_bytes_of(image, header), header);
        if (cursor_left(&id)) return id;
    }
    return (struct cursor){0};
}

size_t image_copy_build_id(const struct image *image, uint8_t *to, size_t capacity) {
    struct cursor id = image_build_id(image);
    size_t size = min_size(cursor_left(&id), capacity);
    if (size) memcpy(to, id.at, size);
    return size;
}
