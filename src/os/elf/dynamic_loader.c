#include "os/elf/dynamic_loader.h"

#include "base/text.h"
#include "os/elf/symbols.h"

#include <gnu/libc-version.h>
#include <stdatomic.h>

READ_MOSTLY struct range os_careless_loader;

bool os_glibc_is_at_least(unsigned minor) {
    const char *dot;
    return text_number(gnu_get_libc_version(), 10, &dot) > 2 ||
           text_number(dot + 1, 10, NULL) >= minor;
}

#if defined(__x86_64__) || defined(__i386__)

#include <cpuid.h>

enum { SAVED_PARTS = 0xe7, HEADER_AT = 512, HEADER_SIZE = 64 };

void os_examine_loader(void) {
    struct image loader;
    void *inside =
        os_glibc_is_at_least(40) ? NULL : os_definition_beside("__tls_get_addr", "_rtld_global");
    if (!inside || !image_at((uintptr_t)inside, &loader)) return;
    os_careless_loader.start = image_start(&loader);
    os_careless_loader.end = image_end(&loader);
}

/* Asked on first use, because cpuid takes tens of microseconds in a virtual machine. */
static bool has_xsave(void) {
    static _Atomic unsigned features; /* relaxed: every thread would find the same */
    if (!LOAD_RELAXED(features)) {
        unsigned a, b, c, d;
        __cpuid(1, a, b, c, d);
        STORE_RELAXED(features, c | 1);
    }
    return LOAD_RELAXED(features) & bit_OSXSAVE;
}

void os_save_vectors(struct vector_state *state) {
    /* Volatile, or the compiler would clear it with a vector register. */
    volatile unsigned char *header = state->bytes + HEADER_AT;
    for (size_t i = 0; i < HEADER_SIZE; i++) header[i] = 0;
    if (has_xsave())
        __asm__ volatile("xsave %0" : "+m"(*state) : "a"(SAVED_PARTS), "d"(0));
    else
        __asm__ volatile("fxsave %0" : "+m"(*state));
}

void os_restore_vectors(const struct vector_state *state) {
    if (has_xsave())
        __asm__ volatile("xrstor %0" : : "m"(*state), "a"(SAVED_PARTS), "d"(0));
    else
        __asm__ volatile("fxrstor %0" : : "m"(*state));
}

#else

void os_examine_loader(void) {}

void os_save_vectors(struct vector_state *state) {
    (void)state;
}

void os_restore_vectors(const struct vector_state *state) {
    (void)state;
}

#endif
