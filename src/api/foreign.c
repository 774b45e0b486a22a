#include "api/foreign.h"

#include "heap/heap.h"
#include "os/elf/symbols.h"
#include "os/map.h"

#include <malloc.h>
#include <stdatomic.h>

/* Enough for a crash reporter that loads libraries and symbolises a stack. */
#define EMERGENCY_BYTES (16 * MB)

/* glibc_free is stored last, so a thread that sees it sees glibc_usable_size. The others guard no
 * data. */
static char *_Atomic emergency_area;
static _Atomic size_t emergency_used;
static void (*_Atomic glibc_free)(void *);
static size_t (*_Atomic glibc_usable_size)(void *);
static _Atomic bool glibc_has_blocks;

static char *map_emergency_area(void) {
    char *area = atomic_load_explicit(&emergency_area, memory_order_relaxed), *none = NULL;
    if (area || !(area = os_map(EMERGENCY_BYTES))) return area;
    if (atomic_compare_exchange_strong(&emergency_area, &none, area)) return area;
    os_unmap(area, EMERGENCY_BYTES);
    return none;
}

void *emergency_alloc(size_t size, size_t alignment) {
    char *area = map_emergency_area();
    if (!area || size > EMERGENCY_BYTES || alignment > EMERGENCY_BYTES) return NULL;
    size_t room = align_up(size + 1, HEAP_ALIGNMENT) + alignment;
    size_t used = atomic_load_explicit(&emergency_used, memory_order_relaxed);
    do {
        if (used + room > EMERGENCY_BYTES) return NULL;
    } while (!atomic_compare_exchange_weak(&emergency_used, &used, used + room));
    size_t *block = (size_t *)align_up((uintptr_t)area + used + 1, alignment);
    block[-1] = size;
    return block;
}

static bool is_emergency_block(const void *pointer) {
    char *area = atomic_load_explicit(&emergency_area, memory_order_relaxed);
    return area && (uintptr_t)pointer - (uintptr_t)area < EMERGENCY_BYTES;
}

void foreign_find_glibc(void) {
    if (atomic_load(&glibc_free)) return;
    atomic_store(&glibc_usable_size, os_libc_definition("malloc_usable_size"));
    atomic_store(&glibc_free, os_libc_definition("free"));
}

static bool glibc_heap_is_used(void) {
    if (atomic_load_explicit(&glibc_has_blocks, memory_order_relaxed)) return true;
    struct mallinfo (*glibc_mallinfo)(void) = os_libc_definition("mallinfo");
    if (!glibc_mallinfo) return false;
    struct mallinfo info = glibc_mallinfo();
    if (!info.arena && !info.hblks) return false;
    atomic_store_explicit(&glibc_has_blocks, true, memory_order_relaxed);
    return true;
}

bool foreign_is_block(const void *pointer) {
    if (is_emergency_block(pointer)) return true;
    if ((uintptr_t)pointer % HEAP_ALIGNMENT || !glibc_heap_is_used()) return false;
    foreign_find_glibc();
    return !image_at((uintptr_t)pointer, &(struct image){0});
}

size_t foreign_size(const void *block) {
    if (is_emergency_block(block)) return ((const size_t *)block)[-1];
    return atomic_load(&glibc_usable_size)((void *)block);
}

void foreign_free(void *block) {
    KEEP_ERRNO();
    if (!is_emergency_block(block)) atomic_load (&glibc_free)(block);
}
