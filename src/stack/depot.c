#include "stack/depot.h"

#include "os/output.h"
#include "os/private_map.h"
#include "stack/hash.h"
#include "stack/modules/modules.h"

enum {
    /* The index is a trie on the bits of the hash. A smaller root makes searches longer, and a
     * larger one costs a small game more memory. */
    ROOT_BITS = 18,
    /* What the budget allows for a stack: its node, and the tracker's site. */
    STACK_BYTES = 104,
};

/* A recursive interpreter can have a new stack at every allocation, so the depot has a budget. A
 * new stack keeps `frames` innermost frames while the depot is under `percent` full. Stacks that
 * are already there stay whole. Stacks of 1 frame are never refused, since there are no more of
 * them than calls in the game's code. */
static const struct tier {
    uint32_t frames, percent;
} tiers[] = {{STACK_MAX_FRAMES, 80}, {16, 92}, {4, 100}, {1, 0}};

static _Atomic uint32_t *root; /* set before any stack is captured */
static uint32_t budget_stacks;

void *_Atomic depot_chunks[MAX_STACKS / CHUNK_STACKS];
_Atomic uint32_t depot_added;
_Atomic bool depot_has_cut;

/* The empty stack's data is not in a chunk, so that it exists even if depot_start failed. */
static struct stack_data data_of_empty;

static struct depot_node *node_of(uint32_t stack) {
    return (struct depot_node *)LOAD_RELAXED(depot_chunks[stack / CHUNK_STACKS]) +
           stack % CHUNK_STACKS;
}

uint32_t stack_count(void) {
    return atomic_load(&depot_added) + 1;
}

struct stack_frame stack_top(uint32_t stack) {
    struct stack_frame top = node_of(stack)->top;
    top.caller &= ~CUT_BIT;
    return top;
}

uint64_t stack_hash(uint32_t stack) {
    return stack == STACK_EMPTY ? 0 : node_of(stack)->hash;
}

struct stack_data *stack_data(uint32_t stack) {
    if (UNLIKELY(stack == STACK_EMPTY)) return &data_of_empty;
    return &node_of(stack)->data;
}

bool depot_start(size_t budget) {
    size_t root_size = sizeof *root << ROOT_BITS;
    budget_stacks = (uint32_t)((budget - min_size(budget, root_size)) / STACK_BYTES);
    if (!root) root = os_map_private(root_size);
    return root;
}

/* A place on the one path through the index that a hash can take. */
struct search {
    _Atomic uint32_t *link;
    uint64_t hash, unused_bits;
};

static struct search search_for(uint64_t hash) {
    return (struct search){&root[hash >> (64 - ROOT_BITS)], hash, hash << ROOT_BITS};
}

/* Returns the stack with the hash, or stops at the empty link where that stack belongs. */
ALWAYS_INLINE uint32_t follow(struct search *search) {
    uint32_t stack;
    while ((stack = atomic_load_explicit(search->link, memory_order_acquire)) != STACK_EMPTY) {
        struct depot_node *node = node_of(stack);
        if (node->hash == search->hash) break;
        search->link = &node->links[search->unused_bits >> (64 - BRANCH_BITS)];
        search->unused_bits <<= BRANCH_BITS;
    }
    return stack;
}

uint32_t depot_find(uint64_t hash) {
    struct search search = search_for(hash);
    return follow(&search);
}

uint32_t stack_with_hash(uint64_t hash) {
    return root ? depot_find(hash) : STACK_EMPTY;
}

/* Links `stack` into the index, and returns it. If another thread has just added an equal stack,
 * this returns that thread's stack instead. The index `stack` is then given back, unless a later
 * index has been taken. */
static uint32_t insert(uint32_t stack) {
    struct search search = search_for(stack_hash(stack));
    uint32_t found;
    while ((found = follow(&search)) == STACK_EMPTY)
        if (atomic_compare_exchange_strong(search.link, &found, stack)) return stack;
    atomic_compare_exchange_strong(&depot_added, &(uint32_t){stack}, stack - 1);
    return found;
}

static uint32_t take_index(void) {
    uint32_t last = atomic_load(&depot_added);
    do {
        if (last + 1 == MAX_STACKS ||
            !os_map_private_once(&depot_chunks[(last + 1) / CHUNK_STACKS],
                                 CHUNK_STACKS * sizeof(struct depot_node)))
            return STACK_EMPTY;
    } while (!atomic_compare_exchange_weak(&depot_added, &last, last + 1));
    return last + 1;
}

/* The innermost frames of a stack that is being added, from `first` on. */
struct tail {
    const struct frame *frames; /* the whole stack, outermost first */
    size_t first, count;
};

/* The hash of the stack that runs from frames[index] outwards to frames[tail.first]. */
static uint64_t hash_up_to(struct tail tail, size_t index) {
    if (!tail.first) return tail.frames[index].hash;
    uint64_t hash = HASH_OF_CUT_FRAMES;
    for (size_t i = tail.first; i <= index; i++)
        hash = hash_push(hash, frame_own_hash(tail.frames, i));
    return hash;
}

static uint32_t add_frame(uint32_t caller, struct tail tail, size_t index) {
    uint32_t stack = take_index();
    if (stack == STACK_EMPTY) return STACK_EMPTY;
    struct depot_node *node = node_of(stack);
    node->top = (struct stack_frame){.module = STACK_NO_MODULE,
                                     .caller = caller | (tail.first ? CUT_BIT : 0)};
    node->hash = hash_up_to(tail, index);
    if (frame_own_hash(tail.frames, index) != HASH_OF_GENERATED_CODE)
        node->top.module = modules_locate(tail.frames[index].at.pc, &node->top.offset);
    return insert(stack);
}

static uint32_t add_tail(struct tail tail) {
    uint32_t stack = STACK_EMPTY;
    size_t known = tail.count;
    while (known > tail.first && (stack = depot_find(hash_up_to(tail, known - 1))) == STACK_EMPTY)
        known--;
    while (known < tail.count && (stack = add_frame(stack, tail, known)) != STACK_EMPTY) known++;
    return stack;
}

static void say_once_that_stacks_are_cut(void) {
    if (LOAD_RELAXED(depot_has_cut) || EXCHANGE_RELAXED(depot_has_cut, true)) return;
    os_message("the call stacks have nearly filled depot_size, so new ones keep only their "
               "innermost frames. Raise it to keep them whole");
}

uint32_t depot_add(const struct frame *frames, size_t count) {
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

uint32_t depot_push(struct stack_frame top, uint64_t frame_hash) {
    uint64_t hash = hash_push(stack_hash(top.caller), frame_hash);
    uint32_t stack = depot_find(hash);
    if (stack != STACK_EMPTY) return stack;
    if (stack_count() >= (uint64_t)budget_stacks * tiers[0].percent / 100)
        return say_once_that_stacks_are_cut(), STACK_EMPTY;
    if ((stack = take_index()) == STACK_EMPTY) return STACK_EMPTY;
    node_of(stack)->top = top;
    node_of(stack)->hash = hash;
    return insert(stack);
}
