/* Finds the description of a function in a module's .eh_frame, which may be damaged: nothing here
 * reads outside the image, and every search ends. No state and no lock. */
#pragma once

#include "os/elf/image.h"

/* A frame description entry, with what it inherits from its common entry. */
struct fde {
    uintptr_t start, size; /* of the code that it covers */
    struct cursor common_instructions, instructions;
    uint64_t code_factor;
    int64_t data_factor;
    uint64_t return_register;
    struct cursor personality; /* its encoding and then the pointer; empty if there is none */
    uint8_t pointer_encoding;
    bool is_signal_frame;
};

/* `section` is where .eh_frame starts, for an image without .eh_frame_hdr; otherwise 0. */
bool eh_frame_find(const struct image *image, uintptr_t section, uintptr_t address,
                   struct fde *fde);

/* The first personality routine that the image names and `accepts` returns true for, or 0. */
uintptr_t eh_frame_find_personality(const struct image *image,
                                    bool (*accepts)(const struct image *image, uintptr_t routine));

/* Reads a pointer in one of the DW_EH_PE encodings. */
uintptr_t eh_frame_pointer(struct cursor *cursor, uint8_t encoding);
