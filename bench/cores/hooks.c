/* The functions that -fsanitize=thread calls. The atomics are real ones, because a thread's
 * destructors run after it has stopped taking turns. */
#include "runtime.h"

#define ORDER __ATOMIC_SEQ_CST

/* The hooks leave out their last parameters, the memory orders, since only one thread runs. */
#define UPDATE(bits, name, builtin)                                                                \
    word##bits __tsan_atomic##bits##_##name(volatile word##bits *at, word##bits value) {           \
        allocator_access(at, sizeof *at, true, CALLER);                                            \
        return builtin(at, value, ORDER);                                                          \
    }

/* A comparison that fails still takes the line for writing, as it does on x86. */
#define COMPARE(bits, strength)                                                                    \
    int __tsan_atomic##bits##_compare_exchange_##strength(                                         \
        volatile word##bits *at, word##bits *expected, word##bits value) {                         \
        allocator_access(at, sizeof *at, true, CALLER);                                            \
        return __atomic_compare_exchange_n(at, expected, value, false, ORDER, ORDER);              \
    }

#define ATOMICS(bits)                                                                              \
    typedef uint##bits##_t word##bits;                                                             \
    word##bits __tsan_atomic##bits##_load(const volatile word##bits *at) {                         \
        allocator_access(at, sizeof *at, false, CALLER);                                           \
        return __atomic_load_n(at, ORDER);                                                         \
    }                                                                                              \
    void __tsan_atomic##bits##_store(volatile word##bits *at, word##bits value) {                  \
        allocator_access(at, sizeof *at, true, CALLER);                                            \
        __atomic_store_n(at, value, ORDER);                                                        \
    }                                                                                              \
    word##bits __tsan_atomic##bits##_compare_exchange_val(volatile word##bits *at,                 \
                                                          word##bits expected, word##bits value) { \
        allocator_access(at, sizeof *at, true, CALLER);                                            \
        return __sync_val_compare_and_swap(at, expected, value);                                   \
    }                                                                                              \
    COMPARE(bits, strong)                                                                          \
    COMPARE(bits, weak)                                                                            \
    UPDATE(bits, exchange, __atomic_exchange_n)                                                    \
    UPDATE(bits, fetch_add, __atomic_fetch_add)                                                    \
    UPDATE(bits, fetch_sub, __atomic_fetch_sub)                                                    \
    UPDATE(bits, fetch_and, __atomic_fetch_and)                                                    \
    UPDATE(bits, fetch_or, __atomic_fetch_or)                                                      \
    UPDATE(bits, fetch_xor, __atomic_fetch_xor)

ATOMICS(8)
ATOMICS(16)
ATOMICS(32)
ATOMICS(64)

#define ACCESS(name, size, writes)                                                                 \
    void __tsan_##name##size(void *at) {                                                           \
        allocator_access(at, size, writes, CALLER);                                                \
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
    allocator_access(start, size, false, CALLER);
}

void __tsan_write_range(void *start, size_t size) {
    allocator_access(start, size, true, CALLER);
}

void __tsan_vptr_read(void **at) {
    allocator_access(at, sizeof *at, false, CALLER);
}

void __tsan_vptr_update(void **at) {
    allocator_access(at, sizeof *at, true, CALLER);
}

/* The compiler leaves memset and memcpy to the runtime. These two reach libc's code without a
 * look-up, which could itself copy or allocate. */
void *libc_memset(void *start, int byte, size_t size, size_t room) __asm__("__memset_chk");
void *libc_memmove(void *to, const void *from, size_t size, size_t room) __asm__("__memmove_chk");

/* Volatile, or clang would drop the check and turn those calls back into the functions below. */
static const volatile size_t any_room = SIZE_MAX;

void *memset(void *start, int byte, size_t size) {
    allocator_access(start, size, true, CALLER);
    return libc_memset(start, byte, size, any_room);
}

void *memmove(void *to, const void *from, size_t size) {
    allocator_access(from, size, false, CALLER);
    allocator_access(to, size, true, CALLER);
    return libc_memmove(to, from, size, any_room);
}

/* The last three are what clang calls from version 15. */
__typeof__(memmove) memcpy __attribute__((alias("memmove")));
__typeof__(memmove) __tsan_memcpy __attribute__((alias("memmove")));
__typeof__(memmove) __tsan_memmove __attribute__((alias("memmove")));
__typeof__(memset) __tsan_memset __attribute__((alias("memset")));

void __tsan_init(void) {}
void __tsan_func_entry(void) {}
void __tsan_func_exit(void) {}
void __tsan_atomic_signal_fence(void) {}
void __tsan_atomic_thread_fence(void) {}
