#include "checks.h"

#include "chunk.h"

#include <stdarg.h>
#include <stdio.h>

/* Weak, so that an engine built without AddressSanitizer serves a game built with it. */
void __asan_poison_memory_region(const volatile void *start, size_t size) __attribute__((weak));
void __asan_unpoison_memory_region(const volatile void *start, size_t size) __attribute__((weak));

enum {
    UNTRACKED_MESSAGES = 10,
    FILL_PIECE = 4096, /* the option fill_limit is for one block, and a range holds many */
};

atomic_uint checks_cached_mode;

unsigned checks_find_mode(void) {
    unsigned mode = CHECKS_KNOWN;
    if (sumac_is_tracking()) mode |= CHECKS_TRACKING;
    if (__asan_poison_memory_region) mode |= CHECKS_POISONING;
    atomic_store_explicit(&checks_cached_mode, mode, memory_order_relaxed);
    return mode;
}

void checks_poison(void *start, size_t size) {
    if (__asan_poison_memory_region) __asan_poison_memory_region(start, size);
}

void checks_unpoison(void *start, size_t size) {
    if (__asan_unpoison_memory_region) __asan_unpoison_memory_region(start, size);
}

static void register_block(void *block, size_t size, const void *caller) {
    sumac_site outer = sumac_use_site(sumac_capture_site(caller, NULL, 0));
    sumac_register_block(block, size);
    sumac_use_site(outer);
}

void *checks_born(void *block, size_t size, const void *caller) {
    if (!block) return NULL;
    checks_unpoison(block, size);
    sumac_fill(block, size, SUMAC_FILL_NEW);
    register_block(block, size, caller);
    return block;
}

static void scrub(char *start, size_t size) {
    checks_unpoison(start, size);
    for (size_t at = 0; at < size; at += FILL_PIECE)
        sumac_fill(start + at, smaller(FILL_PIECE, size - at), SUMAC_FILL_FREED);
    checks_poison(start, size);
}

void checks_released(void *start, size_t size) {
    sumac_unregister_range(start, size);
    scrub(start, size);
}

void checks_forget(const struct chunk *chunk) {
    for (; chunk; chunk = chunk->next) sumac_unregister_range(chunk->base, chunk->size);
}

size_t checks_bump_capacity(sumac_allocator *self, void *block, size_t size) {
    (void)self, (void)block;
    return checks_capacity(size, SUMAC_BLOCK_ALIGNMENT);
}

void checks_complain(const struct sumac_labelled_site *sites, size_t count, const char *format,
                     va_list arguments) {
    static atomic_uint printed; /* pairs with nothing */
    char message[400];
    vsnprintf(message, sizeof message, format, arguments);
    for (char *at = message; *at; at++)
        if ((unsigned char)*at < ' ' || *at == 0x7f) *at = '?';

    if (checks_tracking()) {
        sumac_report_error(message, sites, count);
    } else if (atomic_load_explicit(&printed, memory_order_relaxed) < UNTRACKED_MESSAGES) {
        atomic_fetch_add_explicit(&printed, 1, memory_order_relaxed);
        fprintf(stderr, "sumac: %s\nsumac: run with SUMAC_OPTIONS=track=1 to see where\n", message);
    }
}

void checks_report(const void *caller, sumac_site allocated_at, sumac_site newest_at,
                   const char *format, ...) {
    struct sumac_labelled_site sites[] = {
        {"allocated at", allocated_at},
        {"the newest block was allocated at", newest_at},
        {"noticed at", sumac_capture_site(caller, NULL, 0)},
    };
    va_list arguments;
    va_start(arguments, format);
    checks_complain(sites, sizeof sites / sizeof *sites, format, arguments);
    va_end(arguments);
}

void checks_report_size(const char *name, const void *block, size_t size, size_t claimed,
                        sumac_site allocated_at, const void *caller) {
    checks_report(caller, allocated_at, SUMAC_NO_SITE,
                  "wrong size: the %s block %p has %zu bytes, not %zu; pass the size that it was "
                  "allocated with, or a buffer's capacity",
                  name, block, size, claimed);
}

static bool is_registered_at(const struct sumac_block *info, const void *block) {
    return info->flags & SUMAC_BLOCK_REGISTERED && info->address == block;
}

void checks_report_stray(const struct scratch_kind *kind, const void *block, const void *caller) {
    struct sumac_block info = sumac_block_info(block);
    if (kind->per_thread && is_registered_at(&info, block))
        checks_report(caller, info.site, SUMAC_NO_SITE,
                      "wrong thread or allocator: %p is not in this thread's %s memory; free it "
                      "where it was allocated, or use the heap slot",
                      block, kind->name);
    else
        checks_report(caller, info.site, SUMAC_NO_SITE,
                      "%p is not a live %s block of that size; it was freed already, or came from "
                      "another %s",
                      block, kind->name, kind->per_thread ? "thread or allocator" : "allocator");
}

/* Whether the block may be freed or resized. Corrects its size, so that a logged error does no
 * harm. A block that the tracker had no memory to register is judged by its allocator alone. */
static bool vet(const struct scratch_kind *kind, void *block, size_t *size, const void *caller) {
    struct sumac_block info = sumac_block_info(block);
    size_t claimed = *size;
    if (is_registered_at(&info, block)) *size = info.size;
    bool is_interior = info.flags & SUMAC_BLOCK_REGISTERED && info.address != block;
    if (is_interior || !kind->holds(block, *size)) {
        checks_report_stray(kind, block, caller);
        return false;
    }
    if (claimed != *size) checks_report_size(kind->name, block, *size, claimed, info.site, caller);
    return true;
}

void checks_free(const struct scratch_kind *kind, void *block, size_t size, const void *caller) {
    if (!vet(kind, block, &size, caller)) return;
    sumac_unregister_block(block);
    scrub(block, sumac_cursor_step(size));
    kind->free(block, size);
}

bool checks_resize(const struct scratch_kind *kind, void *block, size_t size, size_t new_size,
                   const void *caller) {
    if (!vet(kind, block, &size, caller)) return false;
    /* Shrinking cannot fail, and another thread may have the tail as soon as it is done. */
    if (new_size < size) scrub((char *)block + new_size, sumac_cursor_step(size) - new_size);
    if (!kind->resize(block, size, new_size)) return false;
    checks_unpoison(block, new_size);
    if (new_size > size) sumac_fill((char *)block + size, new_size - size, SUMAC_FILL_NEW);
    sumac_unregister_block(block);
    register_block(block, new_size, caller);
    return true;
}
