#include "os/map.h"

#include "os/syscall.h"

#include <linux/futex.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_READ 22
#define MADV_POPULATE_WRITE 23
#endif

size_t os_page_size(void) {
    return getauxval(AT_PAGESZ);
}

/* ThreadSanitizer must see that addresses are reused, so it gets this call and the next by name. */
void *os_map(size_t size) {
    KEEP_ERRNO();
    int access = PROT_READ | PROT_WRITE, flags = MAP_PRIVATE | MAP_ANONYMOUS;
    void *start = UNDER_TSAN ? mmap(NULL, size, access, flags, -1, 0)
                             : (void *)os_syscall(CALL_MMAP, NULL, size, access, flags, -1, 0);
    return start == MAP_FAILED ? NULL : start;
}

bool os_unmap(void *start, size_t size) {
    KEEP_ERRNO();
    return (UNDER_TSAN ? munmap(start, size) : os_syscall(SYS_munmap, start, size)) == 0;
}

bool os_could_map(size_t size) {
    void *start = os_map(size);
    if (start) os_unmap(start, size);
    return start;
}

/* Unmaps what lies around the part to keep. If the kernel refuses, only addresses are lost. */
static void keep_only(char *start, size_t size, char *part, size_t part_size) {
    if (part > start) os_unmap(start, part - start);
    if (part + part_size < start + size)
        os_unmap(part + part_size, start + size - part - part_size);
}

static size_t slack_for(size_t alignment) {
    return alignment > os_page_size() ? alignment - os_page_size() : 0;
}

void *os_map_aligned(size_t size, size_t alignment) {
    size_t padded;
    if (__builtin_add_overflow(size, slack_for(alignment), &padded)) return NULL;
    char *start = os_map(padded);
    if (!start) return NULL;
    char *aligned = (char *)align_up((uintptr_t)start, alignment);
    keep_only(start, padded, aligned, size);
    return aligned;
}

int os_extend(void *start, size_t size, size_t new_size) {
    KEEP_ERRNO();
    return os_syscall(SYS_mremap, start, size, new_size, 0) == -1 ? errno : 0;
}

bool os_move(void *start, size_t size, void *target, size_t target_size) {
    KEEP_ERRNO();
    return os_syscall(SYS_mremap, start, size, target_size, MREMAP_MAYMOVE | MREMAP_FIXED,
                      target) != -1;
}

void *os_remap(void *start, size_t size, size_t new_size, size_t alignment) {
    KEEP_ERRNO();
    size_t padded = new_size + slack_for(alignment);
    char *moved = (char *)os_syscall(SYS_mremap, start, size, padded, MREMAP_MAYMOVE);
    if (moved == MAP_FAILED) return NULL;
    char *aligned = (char *)align_up((uintptr_t)moved, alignment);
    if (aligned != moved) memmove(aligned, moved, size);
    keep_only(moved, padded, aligned, new_size);
    return aligned;
}

bool os_purge(void *start, size_t size) {
    KEEP_ERRNO();
    return os_syscall(SYS_madvise, start, size, MADV_DONTNEED) == 0;
}

bool os_protect(void *start, size_t size, bool accessible) {
    KEEP_ERRNO();
    return os_syscall(SYS_mprotect, start, size, accessible ? PROT_READ | PROT_WRITE : PROT_NONE) ==
           0;
}

bool os_populate(void *start, size_t size) {
    KEEP_ERRNO();
    char *first = (char *)align_down((uintptr_t)start, os_page_size());
    return os_syscall(SYS_madvise, first, (char *)start + size - first, MADV_POPULATE_WRITE) == 0 ||
           errno != EINVAL;
}

void os_populate_for_reading(void *start, size_t size) {
    KEEP_ERRNO();
    os_syscall(SYS_madvise, start, size, MADV_POPULATE_READ);
}

void os_prefault(void *start, size_t size) {
    if (os_populate(start, size)) return;
    /* Before Linux 5.14. */
    volatile char *bytes = start;
    for (size_t at = 0; at < size; at += os_page_size()) bytes[at] = bytes[at];
}

void os_use_huge_pages(void *start, size_t size, bool use) {
    KEEP_ERRNO();
    os_syscall(SYS_madvise, start, size, use ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}

static bool is_limited(int resource) {
    struct rlimit64 limit = {0};
    return os_syscall(SYS_prlimit64, 0, resource, NULL, &limit) == 0 &&
           limit.rlim_cur != RLIM64_INFINITY;
}

bool os_address_space_is_scarce(void) {
    KEEP_ERRNO();
    return sizeof(void *) < 8 || is_limited(RLIMIT_AS) || is_limited(RLIMIT_DATA);
}

bool os_locks_new_mappings(void) {
    void *probe = os_map(os_page_size());
    if (!probe) return false;
    bool locked = !os_purge(probe, os_page_size());
    os_unmap(probe, os_page_size());
    return locked;
}

/* Asks the kernel to compare a word, and then to wake and to move no waiters. That changes nothing,
 * needs no descriptor, and is allowed by every sandbox and emulator that allows threads. */
bool os_is_readable(uintptr_t os_page) {
    KEEP_ERRNO();
    return os_syscall(SYS_futex, os_page, FUTEX_CMP_REQUEUE_PRIVATE, 0L, 0L, os_page, 0L) >= 0 ||
           errno == EAGAIN;
}
