// A game that wraps malloc, and puts a header before each block.
#include "case.h"

extern "C" {

void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void __libc_free(void *block);

enum { HEADER = 16 };
static volatile long live_blocks;

static void *after_header(void *start) {
    return start ? static_cast<char *>(start) + HEADER : nullptr;
}

void *calloc(size_t nmemb, size_t size) noexcept {
    live_blocks = live_blocks + 1;
    return after_header(__libc_calloc(1, HEADER + nmemb * size));
}

void *malloc(size_t size) noexcept {
    return calloc(1, size);
}

void *realloc(void *ptr, size_t size) noexcept {
    if (!ptr) return malloc(size);
    return after_header(__libc_realloc(static_cast<char *>(ptr) - HEADER, HEADER + size));
}

void free(void *ptr) noexcept {
    if (!ptr) return;
    live_blocks = live_blocks - 1;
    __libc_free(static_cast<char *>(ptr) - HEADER);
}
}

CASE(libc_and_new_call_the_games_own_malloc) {
    long before = live_blocks;
    void *volatile blocks[] = {operator new(40), operator new[](40), strdup("text"),
                               reallocarray(malloc(1), 10, 10)};
    MUST(live_blocks == before + 4);
    operator delete(blocks[0], 40);
    operator delete[](blocks[1]);
    free(blocks[2]);
    free(blocks[3]);
    MUST(live_blocks == before);
}
