#include "base/memory.h"

#include "base/base.h"

static struct extent read_own(void *unused, uintptr_t address, size_t size) {
    (void)unused;
    return (struct extent){(const void *)address, size, false};
}

const struct memory_reader own_memory = {.read = read_own};

/* Sanitizers would check a call of memcpy. `volatile` keeps the compiler from turning these loops
 * into such a call. */
READS_ANYTHING static void copy_bytes(char *to, const char *from, size_t size) {
    size_t at = 0;
    for (; size - at >= sizeof(any_word); at += sizeof(any_word))
        *(any_word *)(to + at) = *(const volatile any_word *)(from + at);
    for (; at < size; at++) to[at] = ((const volatile char *)from)[at];
}

bool memory_copy(const struct memory_reader *memory, uintptr_t address, void *into, size_t size) {
    bool is_whole = address && size <= UINTPTR_MAX - address;
    for (size_t done = 0; done < size;) {
        struct extent extent = is_whole ? memory->read(memory->context, address + done, size - done)
                                        : (struct extent){NULL, size - done, true};
        if (extent.bytes)
            copy_bytes((char *)into + done, extent.bytes, extent.size);
        else
            __builtin_memset((char *)into + done, 0, extent.size);
        is_whole &= !extent.is_missing;
        done += extent.size;
    }
    return is_whole;
}

uintptr_t memory_word(const struct memory_reader *memory, uintptr_t address) {
    uintptr_t word;
    return MEMORY_GET(memory, address, &word) ? word : 0;
}

/* Reads a byte at a time, since this process's own memory may end right after the string. */
char *memory_text(const struct memory_reader *memory, const char *text, char *into, size_t size) {
    size_t length = 0;
    while (length + 1 < size && MEMORY_GET(memory, (uintptr_t)text + length, &into[length]) &&
           into[length])
        length++;
    into[length] = '\0';
    return into;
}

/* Brent's method: `marked` moves to the current node whenever `steps` is a power of two. Meeting
 * `marked` again proves a circle. */
bool list_goes_on(struct list_guard *guard, uintptr_t node) {
    if (!node || node == guard->marked) return false;
    if (is_power_of_two(++guard->steps)) guard->marked = node;
    return true;
}
