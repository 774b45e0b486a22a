/* A loaded ELF file, as its program headers describe it. Nothing here reads outside the file's
 * readable segments, keeps any state or takes a lock. */
#pragma once

#include "stack/cursor.h"

#include <link.h>

struct image {
    const ElfW(Phdr) * headers;
    size_t header_count;
    uintptr_t bias;   /* what loading added to the file's addresses */
    const char *name; /* the loader's; empty for the program */
};

/* Fills in the headers from the ELF header at `address`, whose OS page must be readable. */
bool image_read_headers(struct image *image, uintptr_t address);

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

/* Empty if there is none. */
struct cursor image_build_id(const struct image *image);

/* The same wherever the file is installed or loaded, and different for another build. */
uint64_t image_hash(const struct image *image);
