#include "snapshot/scan/thread_memory.h"

enum { PTHREAD_SIZE = 2560 }; /* at least glibc's struct pthread; too much is harmless */

/* How much of struct pthread lies below the thread pointer. */
#if defined(__x86_64__) || defined(__i386__)
enum { PTHREAD_BELOW = 0 };
#else
enum { PTHREAD_BELOW = PTHREAD_SIZE };
#endif

static size_t tls_size_of(const struct subject *subject) {
    return memory_word(subject_memory(subject), (uintptr_t)subject->root->tls_size);
}

struct stack_fields {
    uintptr_t start, size, guard_size;
};

/* glibc's struct pthread has the 3 members of stack_fields side by side, at an offset that changes
 * between releases. They are recognised because no other start and size in the struct describe a
 * range that ends just above the thread pointer. */
static struct stack_fields find_stack_fields(const struct subject *subject,
                                             uintptr_t thread_pointer) {
    enum { MOST_PADDING = 128 * KB, LEAST_STACK = 8 * KB };
    size_t most_above = MOST_PADDING + tls_size_of(subject);
    struct stack_fields fields;
    for (size_t offset = 0; offset + sizeof fields <= PTHREAD_SIZE; offset += sizeof(uintptr_t)) {
        MEMORY_GET(subject_memory(subject), thread_pointer - PTHREAD_BELOW + offset, &fields);
        if (fields.size < fields.start && fields.start < thread_pointer - LEAST_STACK &&
            fields.size <= UINTPTR_MAX - fields.start &&
            fields.start + fields.size - thread_pointer - 1 < most_above)
            return fields;
    }
    return (struct stack_fields){0};
}

struct range thread_stack_of(const struct subject *subject, uintptr_t thread_pointer) {
    struct stack_fields fields = find_stack_fields(subject, thread_pointer);
    return (struct range){fields.start, fields.start + fields.size};
}

enum { RECORD_ALIGNMENT = 32 };

/* Searches the extent, which is at `address`, for a struct pthread. On x86, that struct's words 0
 * and 2 point to the struct itself. Returns its offset, or the extent's size if there is none. */
READS_ANYTHING static size_t find_record(struct extent extent, uintptr_t address) {
    for (size_t offset = -address % RECORD_ALIGNMENT;
         extent.bytes && offset + RECORD_ALIGNMENT <= extent.size; offset += RECORD_ALIGNMENT) {
        const any_word *words = (const any_word *)((const char *)extent.bytes + offset);
        if (words[0] == address + offset && words[2] == address + offset) return offset;
    }
    return extent.size;
}

/* A stack with no guard may be memory that the game supplied, and has since put to another use. */
struct range thread_stack_find(const struct subject *subject, struct range *within) {
    const struct memory_reader *memory = subject_memory(subject);
    while (!PTHREAD_BELOW && within->start < within->end) {
        struct extent extent =
            memory->read(memory->context, within->start, within->end - within->start);
        size_t offset = find_record(extent, within->start);
        uintptr_t record = within->start += offset;
        if (offset == extent.size) continue;
        within->start += RECORD_ALIGNMENT;
        struct stack_fields fields = find_stack_fields(subject, record);
        if (fields.guard_size) return (struct range){fields.start, record};
    }
    return (struct range){0};
}

struct range thread_tls_of(const struct subject *subject, uintptr_t thread_pointer) {
    if (PTHREAD_BELOW)
        return (struct range){thread_pointer - PTHREAD_SIZE, thread_pointer + tls_size_of(subject)};
    return (struct range){thread_pointer - tls_size_of(subject), thread_pointer + PTHREAD_SIZE};
}

uintptr_t thread_tls_table(const struct subject *subject, uintptr_t thread_pointer) {
    return memory_word(subject_memory(subject),
                       thread_pointer + (PTHREAD_BELOW ? 0 : sizeof(void *)));
}
