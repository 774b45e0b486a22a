#include "stack/image.h"

#include "stack/hash.h"
#include "stack/reach.h"

#include <string.h>

/* How much of the table of functions stands in for a missing build id. */
enum { FUNCTION_TABLE_SAMPLE = 1024 };

bool image_read_headers(struct image *image, uintptr_t address) {
    const ElfW(Ehdr) *file = (const ElfW(Ehdr) *)address;
    if (address % REACH_UNIT || memcmp(file->e_ident, ELFMAG, SELFMAG) != 0) return false;
    if (file->e_phentsize != sizeof(ElfW(Phdr)) || file->e_phoff % sizeof(uintptr_t)) return false;
    /* Tools that patch a file may move the headers to where only the loader knows to look. */
    if (file->e_phoff > REACH_UNIT) return false;
    if (file->e_phnum > (REACH_UNIT - file->e_phoff) / sizeof(ElfW(Phdr))) return false;
    image->headers = (const ElfW(Phdr) *)(address + file->e_phoff);
    image->header_count = file->e_phnum;
    return true;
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
    return first ? align_down(image->bias + first->p_vaddr, REACH_UNIT) : 0;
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

static struct cursor build_id_among(struct cursor notes, size_t alignment) {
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
        size_t alignment = header->p_align == 8 ? 8 : 4;
        struct cursor id = build_id_among(image_bytes_of(image, header), alignment);
        if (cursor_left(&id)) return id;
    }
    return (struct cursor){0};
}

/* Not the code itself, which breakpoints and relocations change. */
static uint64_t hash_name_and_layout(const struct image *image) {
    const char *slash = strrchr(image->name, '/');
    const char *name = slash ? slash + 1 : image->name;
    struct cursor table = image_bytes_of(image, image_header(image, PT_GNU_EH_FRAME));
    uint64_t hash = hash_add_bytes(0, name, strlen(name));
    hash = hash_add_bytes(hash, image->headers, image->header_count * sizeof(ElfW(Phdr)));
    return hash_add_bytes(hash, table.at, min_size(cursor_left(&table), FUNCTION_TABLE_SAMPLE));
}

uint64_t image_hash(const struct image *image) {
    struct cursor id = image_build_id(image);
    if (!cursor_left(&id)) return hash_name_and_layout(image);
    return hash_add_bytes(0, id.at, cursor_left(&id));
}
