#include "heap/local/heap_table.h"

#include "base/bitmap.h"
#include "base/text.h"
#include "os/private_map.h"

struct heap default_heap = {.name = "default"};
struct heap *_Atomic heap_table[HEAPS_MAX];

/* A bit for each heap number that is taken. Accesses are sequentially consistent, so the thread
 * that sets a bit sees the last owner's writes to that number's struct. */
static _Atomic uint64_t taken[HEAPS_MAX / WORD_BITS] = {1};
static _Atomic unsigned highest; /* orders nothing */
static struct shared_pool pool = PRIVATE_POOL;

unsigned heap_numbers_used(void) {
    return LOAD_RELAXED(highest) + 1;
}

/* 0 if all are taken. */
static unsigned take_number(void) {
    for (unsigned word = 0; word < COUNT_OF(taken); word++)
        for (uint64_t bits = taken[word]; bits != UINT64_MAX;)
            if (atomic_compare_exchange_weak(&taken[word], &bits, bits | (bits + 1)))
                return word * WORD_BITS + (unsigned)__builtin_ctzll(~bits);
    return 0;
}

void heap_free_number(unsigned number) {
    atomic_fetch_and(&taken[number / WORD_BITS], ~(1ULL << number % WORD_BITS));
}

static struct heap *new_struct(unsigned number) {
    struct heap *heap = shared_pool_alloc(&pool, sizeof *heap, CACHE_LINE);
    if (!heap) return NULL;
    heap->last_handle = heap->number = (uint16_t)number;
    STORE_RELAXED(heap->handle, NO_HANDLE);
    atomic_store_explicit(&heap_table[number], heap, memory_order_release);
    RAISE_TO(highest, number);
    return heap;
}

struct heap *heap_create(const char *name) {
    unsigned number = take_number();
    if (!number) return NULL;
    struct heap *heap = heap_table_get(number) ?: new_struct(number);
    if (!heap) {
        heap_free_number(number);
        return NULL;
    }
    char kept[HEAP_NAME_MAX] = {0};
    text_copy(kept, sizeof kept, name);
    for (size_t i = 0; i < sizeof kept; i++)
        __atomic_store_n(&heap->name[i], kept[i], __ATOMIC_RELAXED);
    STORE_RELAXED(heap->is_ending, false);
    STORE_RELAXED(heap->limit, 0);
    STORE_RELAXED(heap->peak_in_spans, 0);
    STORE_RELAXED(heap->held_back, 0);
    atomic_store_explicit(&heap->handle, heap->last_handle += HEAPS_MAX, memory_order_release);
    return heap;
}

void heap_copy_name(const struct heap *heap, char name[HEAP_NAME_MAX]) {
    for (size_t i = 0; i < HEAP_NAME_MAX; i++)
        name[i] = __atomic_load_n(&heap->name[i], __ATOMIC_RELAXED);
}

bool heap_count_spans(struct heap *heap, size_t bytes, size_t most) {
    size_t before = LOAD_RELAXED(heap->in_spans);
    do {
        if (before > most || bytes > most - before) return false;
    } while (!atomic_compare_exchange_weak(&heap->in_spans, &before, before + bytes));
    RAISE_TO(heap->peak_in_spans, before + bytes);
    return true;
}
