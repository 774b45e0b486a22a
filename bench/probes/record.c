/* Preloaded, this writes a program's heap calls to $BENCH_TRACE and passes them on to glibc.
 *
 * A header before each block holds its slot. One lock guards all the state here, and so puts the
 * calls of all threads in one order. Children are not recorded. */
#include "trace.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void *__libc_memalign(size_t alignment, size_t size);
void __libc_free(void *block);

struct header {
    uint32_t slot;
    uint32_t offset; /* from the start of glibc's block to the program's */
    uint64_t size;
};

enum { BUFFERED = 1 << 16 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct trace_event events[BUFFERED];
static uint32_t free_slots[TRACE_SLOTS];
static uint32_t event_count, free_count, slot_count;
static int file = -1;
static bool stopped;

static void flush(void) {
    if (file < 0) {
        const char *path = getenv("BENCH_TRACE");
        if (path) file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    }
    ssize_t length = (ssize_t)(event_count * sizeof *events);
    if (write(file, events, length) != length) abort();
    event_count = 0;
}

/* Returns the block's slot. A new block gets the slot that was freed last. */
static uint32_t note(enum trace_call call, uint32_t slot, size_t size, size_t alignment) {
    if (stopped) return 0;
    pthread_mutex_lock(&lock);
    if (call == TRACE_FREE)
        free_slots[free_count++] = slot;
    else if (call != TRACE_REALLOC)
        slot = free_count ? free_slots[--free_count] : slot_count++;
    if (slot_count == TRACE_SLOTS || size > UINT32_MAX) abort();
    events[event_count++] = (struct trace_event){slot, call, __builtin_ctzl(alignment), size};
    if (event_count == BUFFERED) flush();
    pthread_mutex_unlock(&lock);
    return slot;
}

static void stop(void) {
    stopped = true;
}

__attribute__((constructor)) static void start(void) {
    flush();
    unsetenv("LD_PRELOAD");
    pthread_atfork(NULL, NULL, stop);
}

__attribute__((destructor)) static void finish(void) {
    if (stopped) return;
    pthread_mutex_lock(&lock);
    flush();
    pthread_mutex_unlock(&lock);
}

static struct header *header_of(void *block) {
    return (struct header *)block - 1;
}

static void *make(enum trace_call call, uint32_t slot, size_t size, size_t alignment) {
    size_t offset = alignment > sizeof(struct header) ? alignment : sizeof(struct header);
    char *start = size <= PTRDIFF_MAX ? __libc_memalign(offset, offset + size) : NULL;
    if (!start) return errno = ENOMEM, NULL;
    *header_of(start + offset) = (struct header){note(call, slot, size, offset), offset, size};
    return start + offset;
}

static void release(void *block) {
    __libc_free((char *)block - header_of(block)->offset);
}

void *malloc(size_t size) {
    return make(TRACE_MALLOC, 0, size, 0);
}

void *calloc(size_t nmemb, size_t size) {
    if (__builtin_mul_overflow(nmemb, size, &size)) return errno = ENOMEM, NULL;
    void *block = make(TRACE_CALLOC, 0, size, 0);
    return block ? memset(block, 0, size) : NULL;
}

void free(void *ptr) {
    if (!ptr) return;
    note(TRACE_FREE, header_of(ptr)->slot, 0, 1);
    release(ptr);
}

void *realloc(void *ptr, size_t size) {
    if (!ptr) return malloc(size);
    if (!size) return free(ptr), NULL;
    struct header *old = header_of(ptr);
    void *block = make(TRACE_REALLOC, old->slot, size, 0);
    if (!block) return NULL;
    memcpy(block, ptr, size < old->size ? size : old->size);
    release(ptr);
    return block;
}

void *memalign(size_t alignment, size_t size) {
    return make(TRACE_ALIGNED, 0, size, alignment);
}

void *aligned_alloc(size_t alignment, size_t size) {
    return memalign(alignment, size);
}

void *valloc(size_t size) {
    return memalign((size_t)sysconf(_SC_PAGESIZE), size);
}

int posix_memalign(void **memptr, size_t alignment, size_t size) {
    *memptr = memalign(alignment, size);
    return *memptr ? 0 : ENOMEM;
}

size_t malloc_usable_size(void *block) {
    return block ? header_of(block)->size : 0;
}
