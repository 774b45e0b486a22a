#include "stack/depot.h"

#include "os/lock.h"
#include "os/map.h"
#include "os/output.h"
#include "os/private_map.h"
#include "stack/hash.h"
#include "stack/modules/modules.h"

enum {
    MAX_STACKS = 1 << DEPOT_INDEX_BITS,
    CHUNK_STACKS = 1 << 15,
    FIRST_TABLE_SHIFT = 64 - 13, /* a whole number of OS pages, whatever their size */
    MOVES_PER_STACK = 8,         /* into the next table, for each stack that is added */
    /* What the budget allows for a stack: its node and data, and the tracker's site. */
    STACK_BYTES = 56,
};

/* A new stack keeps so many frames until the depot is so full. Stacks of one frame are not refused,
 * since there are no more of those than there are calls in the game's code. */
static const struct tier {
    uint32_t frames, percent;
} tiers[] = {{STACK_MAX_FRAMES, 80}, {16, 92}, {4, 100}, {1, 0}};

/* In the `caller` of each node of a stack that was cut. */
#define CUT_BIT ((uint32_t)1 << 31)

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
static uint32_t budget_stacks;
static _Atomic bool has_cut; /* relaxed: it publishes nothing */

/* The table that will replace the present one, or 0. It is filled a little at each addition. */
static uintptr_t next_table;
static uint32_t next_to_move;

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
    struct stack_frame top = node_of(stack)->top;
    top.caller &= ~CUT_BIT;
    return top;
}

bool stack_is_cut(uint32_t stack) {
    return stack != STACK_EMPTY && node_of(stack)->top.caller & CUT_BIT;
}

bool stack_any_is_cut(void) {
    return LOAD_RELAXED(has_cut);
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

static uintptr_t map_table(unsigned shift) {
    void *entries = os_map_private(slots_in(shift) * sizeof(uint64_t));
    return entries ? (uintptr_t)entries | shift : 0;
}

/* The most stacks that fit the budget, with a table that is at most half full and the one before.
 */
static uint32_t stacks_within(size_t budget) {
    size_t most = 0;
    for (size_t slots = slots_in(FIRST_TABLE_SHIFT); slots < budget / 12; slots *= 2)
        most = max_size(most, min_size(slots * 3 / 8, (budget - 12 * slots) / STACK_BYTES));
    return (uint32_t)most;
}

bool depot_start(size_t budget) {
    budget_stacks = stacks_within(budget);
    if (!LOAD_RELAXED(depot_table))
        atomic_store_explicit(&depot_table, map_table(FIRST_TABLE_SHIFT), memory_order_release);
    return LOAD_RELAXED(depot_table);
}

/* Starts on the next table when this one is three eighths full, and so is done before it is half
 * full. Another thread may still be reading the old one, so that is only purged: the reader finds
 * nothing, and tries again under the lock. */
static void grow_table_a_little(void) {
    uintptr_t table = LOAD_RELAXED(depot_table);
    uint32_t count = stack_count();
    if (!next_table && count > slots_in(table) / 8 * 3) {
        next_table = map_table((table & DEPOT_SHIFT_MASK) - 1);
        next_to_move = 1;
    }
    if (!next_table) return;
    for (int i = 0; i < MOVES_PER_STACK && next_to_move < count; i++)
        insert(next_table, next_to_move++);
    if (next_to_move < count) return;
    atomic_store_explicit(&depot_table, next_table, memory_order_release);
    next_table = 0;
    os_purge((void *)entries_of(table), slots_in(table) * sizeof(uint64_t));
}

static bool is_table_full(void) {
    return stack_count() > slots_in(LOAD_RELAXED(depot_table)) / 4 * 3;
}

static bool make_room(uint32_t stack) {
    if (stack == MAX_STACKS) return false;
    struct chunk **chunk = &chunks[stack / CHUNK_STACKS];
    if (!*chunk) *chunk = os_map_private(sizeof **chunk);
    /* It falls behind only if there was no memory for the next table. */
    do grow_table_a_little();
    while (next_table && is_table_full());
    return *chunk && !is_table_full();
}

/* The innermost frames of a stack that is being added, from `first` on. */
struct tail {
    const struct frame *frames; /* of the whole stack */
    size_t first, count;
};

static uint64_t hash_of_frame(const struct frame *frames, size_t index) {
    return frames[index].hash - hash_push(index ? frames[index - 1].hash : 0, 0);
}

/* Of the stack from this frame outwards to the first. */
static uint64_t hash_up_to(struct tail tail, size_t index) {
    if (!tail.first) return tail.frames[index].hash;
    uint64_t hash = HASH_OF_CUT_FRAMES;
    for (size_t i = tail.first; i <= index; i++)
        hash = hash_push(hash, hash_of_frame(tail.frames, i));
    return hash;
}

static uint32_t add_frame(uint32_t caller, struct tail tail, size_t index) {
    uint32_t stack = stack_count();
    if (!make_room(stack)) return STACK_EMPTY;
    struct node *node = node_of(stack);
    *node =
        (struct node){{.module = STACK_NO_MODULE, .caller = caller | (tail.first ? CUT_BIT : 0)},
                      hash_up_to(tail, index)};
    if (hash_of_frame(tail.frames, index) != HASH_OF_GENERATED_CODE)
        node->top.module = modules_locate(tail.frames[index].at.pc, &node->top.offset);
    atomic_store_explicit(&added, stack, memory_order_release);
    insert(LOAD_RELAXED(depot_table), stack);
    return stack;
}

static uint32_t add_tail(struct tail tail) {
    os_lock(&lock);
    uint32_t stack = STACK_EMPTY;
    size_t known = tail.count;
    while (known > tail.first && (stack = depot_find(hash_up_to(tail, known - 1))) == STACK_EMPTY)
        known--;
    while (known < tail.count && (stack = add_frame(stack, tail, known)) != STACK_EMPTY) known++;
    os_unlock(&lock);
    return stack;
}

static void say_once_that_stacks_are_cut(void) {
    if (LOAD_RELAXED(has_cut) || EXCHANGE_RELAXED(has_cut, true)) return;
    os_message("the call stacks have nearly filled depot_size, so new ones keep only their "
               "innermost frames. Raise it to keep them whole");
}

uint32_t depot_add(const struct frame *frames, size_t count) {
    if (os_in_locked_section()) return STACK_EMPTY;
    for (const struct tier *tier = tiers;; tier++) {
        struct tail tail = {frames, count - min_size(count, tier->frames), count};
        if (tail.first) say_once_that_stacks_are_cut();
        uint32_t stack = depot_find(hash_up_to(tail, count - 1));
        if (stack != STACK_EMPTY) return stack;
        if (!tier->percent ||
            stack_count() + count - tail.first <= (uint64_t)budget_stacks * tier->percent / 100)
            return add_tail(tail);
    }
}

void depot_before_fork(void) {
    os_lock(&lock);
}

void depot_after_fork(void) {
    os_unlock(&lock);
}
