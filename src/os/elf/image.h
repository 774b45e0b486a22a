/* A loaded ELF file, as its program headers describe it. Nothing here reads outside the file's
 * readable segments or keeps any state. Only image_each and image_at take a lock, the loader's. */
#pragma once

#include "base/cursor.h"

#include <link.h>

/* The smallest OS page on any supported machine. */
#define MIN_OS_PAGE ((uintptr_t)4096)

struct image {
    const ElfW(Phdr) * headers;
    size_t header_count;
    uintptr_t bias;   /* what loading added to the file's addresses */
    const char *name; /* as the loader has it; empty for the program */
};

/* Fills in the headers from the ELF header at `address`, where `size` bytes can be read. */
bool image_read_headers(struct image *image, uintptr_t address, size_t size);

/* Puts each loaded file in `image`, in load order, until `matches` returns true for one. Call this
 * and image_at with none of Sumac's locks held, since a thread that is in malloc may hold the
 * loader's lock. */
bool image_each(struct image *image, bool (*matches)(const struct image *image, void *context),
                void *context);

/* Finds the loaded file whose segments hold the address. */
bool image_at(uintptr_t address, struct image *image);

/* The first program header of a type, or NULL. */
const ElfW(Phdr) * image_header(const struct image *image, uint32_t type);

/* The segment that holds `address` and has all these PF_ flags, or NULL. */
const ElfW(Phdr) * image_segment_at(const struct image *image, uintptr_t address, uint32_t flags);

/* The bytes from `address` to the end of its segment; a failed cursor if it is in none. */
struct cursor image_bytes_at(const struct image *image, uintptr_t address);

/* The bytes that a program header, which may be NULL, describes. */
struct cursor image_bytes_of(const struct image *image, const ElfW(Phdr) * header);

uintptr_t image_start(const struct image *image);
uintptr_t image_end(const struct image *image);

/* The file's build id; empty if it has none. */
struct cursor image_build_id(const struct image *image);

/* The build id among the bytes of one PT_NOTE segment, or in a copy of them that is aligned to
 * 8. */
struct cursor image_build_id_among(struct cursor notes, const ElfW(Phdr) * header);

/* Copies as much of the build id as fits, and returns the number of bytes copied. */
size_t image_copy_build_id(const struct image *image, uint8_t *to, size_t capacity);
