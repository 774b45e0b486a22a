/* The functions that -fsanitize=thread calls. They journal writes, find races, and offer a switch
 * of threads before each contended atomic. */
#include "kit/random.h"
#include "machine.h"

#define CODE __builtin_return_address(0)

/* What is known of a word of plain memory, or of an atomic variable. */
struct cell {
    uintptr_t key;
    uint8_t users, writers; /* of an atomic: threads, in any interleaving so far */
    struct order {
        uint32_t released[THREADS];
        struct access {
            const void *code;
            uint32_t clock;
            uint8_t bytes;
        } last[THREADS][2]; /* each thread's read and write */
    } order;
};

static struct cell *cell_for(uintptr_t key) {
    static struct cell cells[16 * KB];
    static size_t count;
    size_t index = scramble(key) % COUNT_OF(cells);
    while (cells[index].key && cells[index].key != key) index = (index + 1) % COUNT_OF(cells);
    if (!cells[index].key && ++count == COUNT_OF(cells)) explorer_fail("too much is touched");
    cells[index].key = key;
    return &cells[index];
}

static void remember(uint64_t value) {
    machine.state->history = scramble(machine.state->history + value + 1);
}

static void check_order(uint64_t *word, uint8_t bytes, bool writes, const void *code) {
    struct order *order = &cell_for((uintptr_t)word)->order;
    const uint32_t *clocks = machine.state->clocks;
    for (int thread = 0; thread < THREADS; thread++) {
        for (int wrote = !writes; wrote < 2; wrote++) {
            const struct access *other = &order->last[thread][wrote];
            if (other->bytes & bytes && other->clock > clocks[thread])
                explorer_fail("data race: the %s at %p is not ordered after thread %d's %s at %p",
                              writes ? "write" : "read", code, thread, wrote ? "write" : "read",
                              other->code);
        }
    }
    struct access *own = &order->last[machine.current][writes];
    uint32_t now = clocks[machine.current];
    if (own->clock == now && (own->bytes & bytes) == bytes) return;
    journal_save(own, sizeof *own);
    *own = (struct access){code, now, own->clock == now ? own->bytes | bytes : bytes};
}

void note_access(const void *start, size_t size, bool writes, const void *code) {
    if (machine.phase == PREPARING || (machine.phase == CHECKING && !writes)) return;
    if (is_thread_private(start)) return;
    uintptr_t from = (uintptr_t)start, to = from + size;
    for (uintptr_t at = align_down(from, 8); at < to; at += 8) {
        if (writes) journal_will_write((uint64_t *)at);
        if (machine.phase != RACING) continue;
        size_t first = max_size(at, from) - at, count = min_size(at + 8, to) - at - first;
        check_order((uint64_t *)at, (uint8_t)(((1u << count) - 1) << first), writes, code);
        /* For a write too: clang leaves out the hook of a read that comes just before one. */
        uint64_t value = 0;
        __real_memcpy(&value, (char *)at + first, count);
        remember(value);
    }
}

static struct cell *before_atomic(const volatile void *at, bool may_write, const void *code) {
    if (machine.phase != RACING) return NULL;
    struct cell *cell = cell_for(~(uintptr_t)at);
    bool was_contended = cell->writers && !is_power_of_two(cell->users);
    cell->users |= 1 << machine.current;
    cell->writers |= may_write << machine.current;
    if (!cell->writers || is_power_of_two(cell->users)) return cell;
    machine.learned |= !was_contended;
    let_others_run(code);
    return cell;
}

static void did_load(struct cell *cell, uint64_t value, int order) {
    if (!cell) return;
    remember(value);
    if (order == __ATOMIC_RELAXED || order == __ATOMIC_RELEASE) return;
    uint32_t *clocks = machine.state->clocks;
    for (int i = 0; i < THREADS; i++) clocks[i] = max_size(clocks[i], cell->order.released[i]);
}

/* A plain store ends the chain of releases that a later acquire pairs with. */
static void will_store(struct cell *cell, volatile void *at, int order, bool also_loads) {
    if (machine.phase != PREPARING) journal_will_write((uint64_t *)align_down((uintptr_t)at, 8));
    if (!cell) return;
    uint32_t *released = cell->order.released, *clocks = machine.state->clocks;
    journal_save(released, sizeof cell->order.released);
    for (int i = 0; i < THREADS; i++)
        released[i] =
            max_size(also_loads ? released[i] : 0, order >= __ATOMIC_RELEASE ? clocks[i] : 0);
    clocks[machine.current]++;
}

/* `torn` says when the read and the write are to be two steps, and `load_order` is for the read. */
#define UPDATE(bits, name, result, torn, load_order)                                               \
    uint##bits##_t __tsan_atomic##bits##_##name(volatile uint##bits##_t *at, uint##bits##_t value, \
                                                int order) {                                       \
        struct cell *cell = before_atomic(at, true, CODE);                                         \
        uint##bits##_t old = *at;                                                                  \
        did_load(cell, old, load_order);                                                           \
        if (torn) before_atomic(at, true, CODE);                                                   \
        will_store(cell, at, order, true);                                                         \
        *at = result;                                                                              \
        return old;                                                                                \
    }

/* The weak form never fails without cause here: its callers only try again. */
#define COMPARE(bits, strength)                                                                    \
    int __tsan_atomic##bits##_compare_exchange_##strength(                                         \
        volatile uint##bits##_t *at, uint##bits##_t *expected, uint##bits##_t value, int order,    \
        int failure_order) {                                                                       \
        uint##bits##_t wanted = *expected;                                                         \
        *expected = compare_exchange##bits(at, wanted, value, order, failure_order, CODE);         \
        return *expected == wanted;                                                                \
    }

#define ATOMICS(bits)                                                                              \
    uint##bits##_t __tsan_atomic##bits##_load(const volatile uint##bits##_t *at, int order) {      \
        struct cell *cell = before_atomic(at, false, CODE);                                        \
        did_load(cell, *at, order);                                                                \
        return *at;                                                                                \
    }                                                                                              \
    void __tsan_atomic##bits##_store(volatile uint##bits##_t *at, uint##bits##_t value,            \
                                     int order) {                                                  \
        will_store(before_atomic(at, true, CODE), at, order, false);                               \
        *at = value;                                                                               \
    }                                                                                              \
    static uint##bits##_t compare_exchange##bits(volatile uint##bits##_t *at,                      \
                                                 uint##bits##_t expected, uint##bits##_t value,    \
                                                 int order, int failure_order, const void *code) { \
        struct cell *cell = before_atomic(at, true, code);                                         \
        uint##bits##_t old = *at;                                                                  \
        did_load(cell, old, old == expected ? order : failure_order);                              \
        if (old != expected) return old;                                                           \
        will_store(cell, at, order, true);                                                         \
        *at = value;                                                                               \
        return old;                                                                                \
    }                                                                                              \
    uint##bits##_t __tsan_atomic##bits##_compare_exchange_val(                                     \
        volatile uint##bits##_t *at, uint##bits##_t expected, uint##bits##_t value, int order,     \
        int failure_order) {                                                                       \
        return compare_exchange##bits(at, expected, value, order, failure_order, CODE);            \
    }                                                                                              \
    COMPARE(bits, strong)                                                                          \
    COMPARE(bits, weak)                                                                            \
    UPDATE(bits, exchange, value, false,                                                           \
           machine.plant == PLANT_NO_ACQUIRE ? __ATOMIC_RELAXED : order)                           \
    UPDATE(bits, fetch_add, old + value, machine.plant == PLANT_TORN_ADD, order)                   \
    UPDATE(bits, fetch_sub, old - value, false, order)                                             \
    UPDATE(bits, fetch_and, (old & value), false, order)                                           \
    UPDATE(bits, fetch_xor, old ^ value, false, order)                                             \
    UPDATE(bits, fetch_or, old | value, machine.plant == PLANT_TORN_OR, order)

ATOMICS(8)
ATOMICS(16)
ATOMICS(32)
ATOMICS(64)

#define ACCESS(name, size, writes)                                                                 \
    void __tsan_##name##size(void *at) {                                                           \
        note_access(at, size, writes, CODE);                                                       \
    }
#define ACCESSES(size)                                                                             \
    ACCESS(read, size, false)                                                                      \
    ACCESS(write, size, true)                                                                      \
    ACCESS(unaligned_read, size, false)                                                            \
    ACCESS(unaligned_write, size, true)

ACCESSES(1)
ACCESSES(2)
ACCESSES(4)
ACCESSES(8)
ACCESSES(16)

void __tsan_read_range(void *start, size_t size) {
    note_access(start, size, false, CODE);
}

void __tsan_write_range(void *start, size_t size) {
    note_access(start, size, true, CODE);
}

void *__wrap_memset(void *start, int byte, size_t size) {
    note_access(start, size, true, CODE);
    return __real_memset(start, byte, size);
}

void *__wrap_memmove(void *to, const void *from, size_t size) {
    note_access(from, size, false, CODE);
    note_access(to, size, true, CODE);
    return __real_memmove(to, from, size);
}

/* The last three are what clang calls from version 15. */
__typeof__(__wrap_memmove) __wrap_memcpy __attribute__((alias("__wrap_memmove")));
__typeof__(__wrap_memmove) __tsan_memcpy __attribute__((alias("__wrap_memmove")));
__typeof__(__wrap_memmove) __tsan_memmove __attribute__((alias("__wrap_memmove")));
__typeof__(__wrap_memset) __tsan_memset __attribute__((alias("__wrap_memset")));

void __tsan_init(void) {}
void __tsan_func_entry(void) {}
void __tsan_func_exit(void) {}
void __tsan_atomic_signal_fence(void) {}
void __tsan_atomic_thread_fence(void) {} /* only with hooks, which no scenario adds */
