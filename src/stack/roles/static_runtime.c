#include "stack/roles/static_runtime.h"

#include "stack/dwarf/eh_frame.h"

#include <string.h>

/* The code that allocates exceptions lies up to 3 KB before the personality routine. With less,
 * exceptions would die with a heap. With more, more of the game's code is taken for the runtime's.
 */
enum { BEFORE_PERSONALITY = 4 * KB };

/* The first address above `after` at which the image has the bytes; or 0. */
static uintptr_t find_bytes(const struct image *image, uintptr_t after, const void *bytes,
                            size_t size) {
    for (const ElfW(Phdr) *at = image->headers; at < image->headers + image->header_count; at++) {
        uintptr_t start = image->bias + at->p_vaddr, end = start + at->p_filesz;
        start = max_size(start, after + 1);
        if (at->p_type != PT_LOAD || !(at->p_flags & PF_R) || start >= end) continue;
        const void *found = memmem((const void *)start, end - start, bytes, size);
        if (found) return (uintptr_t)found;
    }
    return 0;
}

/* The class's type_info points to its name. Its vtable has a zero, the type_info, and then a
 * destructor. A program that links Sumac's archive also has the name as it is written here. */
static uintptr_t destructor_of(const struct image *image, const char *class_name) {
    const size_t word = sizeof(uintptr_t), size = strlen(class_name) + 1;
    for (uintptr_t name = 0; (name = find_bytes(image, name, class_name, size));) {
        uintptr_t link = find_bytes(image, 0, &name, word), head[] = {0, link - word};
        uintptr_t vtable = link ? find_bytes(image, 0, head, sizeof head) : 0;
        struct cursor slot = image_bytes_at(image, vtable + sizeof head);
        if (vtable) return cursor_unsigned(&slot, word);
    }
    return 0;
}

/* A module that uses a shared runtime may name a stub of its own as its personality routine. */
static bool is_large_function(const struct image *image, uintptr_t address) {
    enum { SMALLEST_PERSONALITY = 512 }; /* more than Sumac's own, or that of C */
    struct fde fde;
    return image_segment_at(image, address, PF_X) && eh_frame_find(image, 0, address, &fde) &&
           fde.start == address && fde.size >= SMALLEST_PERSONALITY;
}

uintptr_t static_runtime_start(const struct image *image) {
    uintptr_t personality = eh_frame_find_personality(image, is_large_function);
    /* Other languages have personality routines too, but only a C++ runtime has this class. */
    if (!personality || !destructor_of(image, "N10__cxxabiv117__class_type_infoE")) return 0;
    uintptr_t start = personality - BEFORE_PERSONALITY;
    /* In a game without exceptions, the streams and locales come first. */
    static const char *const classes[] = {"St8ios_base", "NSt6locale5facetE"};
    for (size_t i = 0; i < COUNT_OF(classes); i++) {
        uintptr_t destructor = destructor_of(image, classes[i]);
        if (image_segment_at(image, destructor, PF_X)) start = min_size(start, destructor);
    }
    return start;
}
