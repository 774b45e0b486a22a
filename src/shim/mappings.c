/* The calls that map memory. All are passed through, and the tracker is told what they did. This is
 * compiled without _FILE_OFFSET_BITS, which would give mmap the name of mmap64.
 *
 * A raw system call does not come through here, and nor does a mapping that libc makes for itself.
 * Such a mapping has no site, and a report can only count it among the other mappings. */
#include "track/blocks/mappings.h"
#include "api/calls.h"
#include "shim/next.h"

#include <stdarg.h>
#include <sys/mman.h>

#ifndef MREMAP_DONTUNMAP
#define MREMAP_DONTUNMAP 4
#endif

FIND_NEXT(mmap)
FIND_NEXT(mmap64)
FIND_NEXT(munmap)
FIND_NEXT(mremap)

/* These must not start Sumac: another allocator's first call may come before anything is set up. */
ALWAYS_INLINE void *note(void *start, size_t size, bool is_wanted, bool resized) {
    if (start == MAP_FAILED) return start;
    if (is_wanted && level_now() != LEVEL_OFF)
        mappings_add((uintptr_t)start, size, resized, CALLER);
    else
        mappings_remove((uintptr_t)start, size, mappings_serial());
    return start;
}

EXPORT WEAK void *mmap(void *addr, size_t len, int prot, int flags, int fd, __off_t offset) {
    return note(NEXT(mmap)(addr, len, prot, flags, fd, offset), len, flags & MAP_ANONYMOUS, false);
}

EXPORT WEAK void *mmap64(void *addr, size_t len, int prot, int flags, int fd, __off64_t offset) {
    return note(NEXT(mmap64)(addr, len, prot, flags, fd, offset), len, flags & MAP_ANONYMOUS,
                false);
}

EXPORT WEAK int munmap(void *addr, size_t len) {
    uint64_t serial = mappings_serial();
    int result = NEXT(munmap)(addr, len);
    if (result == 0) mappings_remove((uintptr_t)addr, len, serial);
    return result;
}

/* The mapping may be a file's. It is recorded anyway, and a snapshot finds that out. */
EXPORT WEAK void *mremap(void *addr, size_t old_len, size_t new_len, int flags, ...) {
    va_list arguments;
    va_start(arguments, flags);
    void *target = flags & (MREMAP_FIXED | MREMAP_DONTUNMAP) ? va_arg(arguments, void *) : NULL;
    va_end(arguments);
    uint64_t serial = mappings_serial();
    void *moved = NEXT(mremap)(addr, old_len, new_len, flags, target);
    if (moved != MAP_FAILED && !(flags & MREMAP_DONTUNMAP))
        mappings_remove((uintptr_t)addr, old_len, serial);
    return note(moved, new_len, true, true);
}
