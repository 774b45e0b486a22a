#include "stack/depot.h"

#include "os/lock.h"
#include "os/map.h"
#include "os/private_map.h"
#include "stack/hash.h"
#include "stack/modules/modules.h"

enum {
    MAX_STACKS = 1 << DEPOT_INDEX_BITS,
    CHUNK_STACKS = 1 << 15,
    FIRST_TABLE_SHIFT = 64 - 13, /* a whole number of OS pages, whatever their size */
};

struct node {
    struct stack_frame top;
    uint64_t hash;
};

/* The data is written at every allocation, so it lies apart from what is only read. */
struct chunk {
    struct stack_data data[CHUNK_STACKS];
    struct node nodes[CHUNK_STACKS];
};

_Atomic uintptr_t depot_table;

static struct os_lock lock;
static struct chunk *chunks[MAX_STACKS / CHUNK_STACKS];
static _Atomic uint32_t added; /* released once a node is filled in; read with acquire */

/* The empty stack's data is not in a chunk, so that it exists even if depot_start failed. */
static struct stack_data data_of_empty;

static struct node *node_of(uint32_t stack) {
    return &chunks[stack / CHUNK_STACKS]->nodes[stack % CHUNK_STACKS];
}

uint32_t stack_count(void) {
    return atomic_load_explicit(&added, memory_order_acquire) + 1;
}

struct stack_frame stack_top(uint32_t stack) {
    return node_of(stack)->top;
}

uint64_t stack_hash(uint32_t stack) {
    return stack == STACK_EMPTY ? 0 : node_of(stack)->hash;
}

struct stack_data *stack_data(uint32_t stack) {
    if (UNLIKELY(stack == STACK_EMPTY)) return &data_of_empty;
    return &chunks[stack / CHUNK_STACKS]->data[stack % CHUNK_STACKS];
}

static _Atomic uint64_t *entries_of(uintptr_t table) {
    return (_Atomic uint64_t *)(table & ~DEPOT_SHIFT_MASK);
}

static size_t slots_in(uintptr_t table) {
    return (size_t)1 << (64 - (table & DEPOT_SHIFT_MASK));
}

static void insert(uintptr_t table, uint32_t stack) {
    _Atomic uint64_t *entries = entries_of(table);
    uint64_t hash = stack_hash(stack);
    size_t slot = hash >> (table & DEPOT_SHIFT_MASK);
    while (atomic_load_explicit(&entries[slot], memory_order_relaxed))
        slot = (slot + 1) & (slots_in(table) - 1);
    atomic_store_explicit(&entries[slot], depot_entry(hash, stack), memory_order_release);
}

static bool publish_new_table(unsigned shift) {
    void *entries = os_map_private(slots_in(shift) * sizeof(uint64_t));
    if (!entries) return false;
    uintptr_t table = (uintptr_t)entries | shift;
    for (uint32_t stack = 1, count = stack_count(); stack < count; stack++) insert(table, stack);
    atomic_store_explicit(&depot_table, table, memory_order_release);
    return true;
}

bool depot_start(void) {
    return publish_new_table(FIRST_TABLE_SHIFT);
}

/* Keeps the table at most half full. Another thread may still be reading the old one, so that is
 * only purged: the reader finds nothing, and tries again under the lock. */
static bool make_room(uint32_t stack) {
    if (stack == MAX_STACKS) return false;
    struct chunk **chunk = &chunks[stack / CHUNK_STACKS];
    if (!*chunk) *chunk = os_map_private(sizeof **chunk);
    if (!*chunk) return false;
    uintptr_t table = atomic_load_explicit(&depot_table, memory_order_relaxed);
    if (stack <= slots_in(table) / 2) return true;
    if (!publish_new_table((table & DEPOT_SHIFT_MASK) - 1)) return false;
    os_purge((void *)entries_of(table), slots_in(table) * sizeof(uint64_t));
    return true;
}

static uint32_t add_frame(uint32_t caller, const struct frame *frame) {
    uint32_t stack = stack_count();
    if (!make_room(stack)) return STACK_EMPTY;
    struct node *node = node_of(stack);
    *node = (struct node){{.module = STACK_NO_MODULE, .caller = caller}, frame->hash};
    if (frame->hash != hash_push(stack_hash(caller), HASH_OF_GENERATED_CODE))
        node->top.module = modules_locate(frame->at.pc, &node->top.offset);
    atomic_store_explicit(&added, stack, memory_order_release);
    insert(atomic_load_explicit(&depot_table, memory_order_relaxed), stack);
    return stack;
}

uint32_t depot_add(const struct frame *frames, size_t count) {
    if (os_in_locked_section()) return STACK_EMPTY;
    os_lock(&lock);
    uint32_t stack = STACK_EMPTY;
    size_t known = count;
    while (known && (stack = depot_find(frames[known - 1].hash)) == STACK_EMPTY) known--;
    while (known < count && (stack = add_frame(stack, &frames[known])) != STACK_EMPTY) known++;
    os_unlock(&lock);
    return stack;
}

void depot_before_fork(void) {
    os_lock(&lock);
}

void depot_after_fork(void) {
    os_unlock(&lock);
}
