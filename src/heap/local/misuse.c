#include "heap/local/misuse.h"

#include "os/output.h"

#define ADVICE "Run with SUMAC_OPTIONS=track=1 to see where."

void misuse_double_free(const void *block) {
    os_fatal("double free: %p was freed or resized while it was already free. " ADVICE, block);
}

void misuse_double_free_in(const void *slab_start, size_t block_size) {
    os_fatal("double free: one of the %zu-byte blocks from %p on was freed twice. " ADVICE,
             block_size, slab_start);
}

void misuse_not_a_block(const void *pointer) {
    os_fatal("invalid free: %p is in the heap, but is not the start of a block. " ADVICE, pointer);
}
