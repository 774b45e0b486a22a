#include "os/map.h"

#include "os/syscall.h"

#include <linux/futex.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif
#ifndef MADV_COLD
#define MADV_COLD 20
#endif

size_t os_page_size(void) {
    return getauxval(AT_PAGESZ);
}

/* ThreadSanitizer must see that addresses are reused. So under it, map_near and os_unmap call libc,
 * where it intercepts them. */
static void *map_near(void *hint, size_t size) {
    KEEP_ERRNO();
    int access = PROT_READ | PROT_WRITE, flags = MAP_PRIVATE | MAP_ANONYMOUS;
    void *start = UNDER_TSAN ? mmap(hint, size, access, flags, -1, 0)
                             : (void *)os_syscall(CALL_MMAP, hint, size, access, flags, -1, 0);
    return start == MAP_FAILED ? NULL : start;
}

bool os_unmap(void *start, size_t size) {
    KEEP_ERRNO();
    return (UNDER_TSAN ? munmap(start, size) : os_syscall(SYS_munmap, start, size)) == 0;
}

void *os_map(size_t size) {
    return map_near(NULL, size);
}

void *os_map_shared(size_t size) {
    KEEP_ERRNO();
    void *start = (void *)os_syscall(CALL_MMAP, NULL, size, PROT_READ | PROT_WRITE,
                                     MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return start == MAP_FAILED ? NULL : start;
}

bool os_map_at(void *start, size_t size) {
    void *mapped = map_near(start, size);
    if (mapped && mapped != start) os_unmap(mapped, size);
    return mapped == start;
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

static bool advise(void *start, size_t size, int advice) {
    KEEP_ERRNO();
    return os_syscall(SYS_madvise, start, size, advice) == 0;
}

static bool purging_is_ignored; /* constant once there are threads */

void os_check_purging(void) {
    static char room[2 * 64 * KB]; /* it holds a whole OS page of any size */
    volatile char *trial = (char *)align_up((uintptr_t)room, os_page_size());
    *trial = 1;
    purging_is_ignored = advise((char *)trial, os_page_size(), MADV_DONTNEED) && *trial;
}

bool os_purge(void *start, size_t size) {
    return !purging_is_ignored && advise(start, size, MADV_DONTNEED);
}

bool os_protect(void *start, size_t size, bool accessible) {
    KEEP_ERRNO();
    return os_syscall(SYS_mprotect, start, size, accessible ? PROT_READ | PROT_WRITE : PROT_NONE) ==
           0;
}

void os_populate(void *start, size_t size) {
    char *first = (char *)align_down((uintptr_t)start, os_page_size());
    advise(first, (char *)start + size - first, MADV_POPULATE_WRITE);
}

/* Touching each OS page locks only this mapping in the kernel, whereas MADV_POPULATE_WRITE locks
 * every mapping. */
void os_prefault(void *start, size_t size) {
    for (size_t at = 0, unit = os_page_size(); at < size; at += unit)
        ((volatile char *)start)[at] = 0;
}

void os_use_huge_pages(void *start, size_t size, bool use) {
    advise(start, size, use ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}

/* Splitting is a side effect of this advice, from Linux 5.4 on. */
void os_split_huge_page(void *start, size_t size) {
    advise(start, size, MADV_COLD);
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

/* Asks the kernel to compare a word in the OS page, and then to wake 0 waiters and move 0. That
 * call changes nothing, needs no descriptor, and is allowed by every sandbox and emulator that
 * allows threads. Valgrind's memcheck may report the call as a bad read, if it runs a game in which
 * Sumac has kept the heap. */
bool os_is_readable(uintptr_t os_page) {
    KEEP_ERRNO();
    return os_syscall(SYS_futex, os_page, FUTEX_CMP_REQUEUE_PRIVATE, 0L, 0L, os_page, 0L) >= 0 ||
           errno == EAGAIN;
}
