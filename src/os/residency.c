#include "os/residency.h"

#include "os/files/file.h"
#include "os/map.h"
#include "os/syscall.h"
#include "os/thread.h"

#include <linux/futex.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/prctl.h>

/* Whether the process has a seccomp filter. A filter is never removed, but one may be added at any
 * time. */
static bool is_filtered(void) {
    static _Atomic bool filtered; /* relaxed: it guards no data */
    if (!LOAD_RELAXED(filtered) && os_syscall(SYS_prctl, PR_GET_SECCOMP) > 0)
        STORE_RELAXED(filtered, true);
    return LOAD_RELAXED(filtered);
}

/* Bits of an entry of the page map. */
#define IS_PRESENT (UINT64_C(1) << 63)
#define IS_SWAPPED (UINT64_C(1) << 62)

int os_open_page_map(void) {
    KEEP_ERRNO();
    return file_open("/proc/thread-self/pagemap", O_RDONLY);
}

/* Sets found[i] for each OS page whose entry has any of `bits`. It reads a few entries at a time,
 * since it may be running on a fiber's small stack. */
static bool read_page_map(int file, uintptr_t start, size_t pages, uint64_t bits,
                          unsigned char *found) {
    uint64_t entries[64];
    bool known = file >= 0 &&
                 file_seek(file, (off_t)(start / os_page_size() * sizeof *entries), SEEK_SET) >= 0;
    for (size_t done = 0; known && done < pages; done += COUNT_OF(entries)) {
        size_t count = min_size(pages - done, COUNT_OF(entries)), size = count * sizeof *entries;
        known = file_read(file, entries, size) == (ssize_t)size;
        for (size_t i = 0; known && i < count; i++) found[done + i] = (entries[i] & bits) != 0;
    }
    return known;
}

bool os_ask_resident(uintptr_t start, size_t pages, unsigned char *present) {
    KEEP_ERRNO();
    return !is_filtered() && os_syscall(SYS_mincore, start, pages * os_page_size(), present) == 0;
}

bool os_find_resident(uintptr_t start, size_t pages, bool shared, unsigned char *present) {
    KEEP_ERRNO();
    if (!is_filtered()) return os_ask_resident(start, pages, present);
    if (shared) return false;
    int file = os_open_page_map();
    bool known = read_page_map(file, start, pages, IS_PRESENT, present);
    file_close(file);
    return known;
}

void os_find_touched(int page_map, uintptr_t start, size_t pages, bool shared,
                     unsigned char *touched) {
    KEEP_ERRNO();
    bool known = shared ? os_find_resident(start, pages, true, touched)
                        : read_page_map(page_map, start, pages, IS_PRESENT | IS_SWAPPED, touched);
    if (!known) memset(touched, 1, pages);
}

size_t os_resident_bytes(void *start, size_t size) {
    unsigned char present[OS_PAGES_AT_A_TIME] = {0};
    size_t unit = os_page_size(), pages = align_up(size, unit) / unit, resident = 0;
    uintptr_t first = align_down((uintptr_t)start, unit);
    for (size_t done = 0; done < pages; done += sizeof present) {
        size_t count = min_size(pages - done, sizeof present);
        if (!os_find_resident(first + done * unit, count, false, present)) break;
        for (size_t i = 0; i < count; i++) resident += present[i] & 1;
    }
    return resident * unit;
}

/* The kernel is asked to OR a word with 0, atomically. That causes a page fault unless the OS page
 * is resident and the process's own. An OS page that was only read is the kernel's shared page of
 * zeros, and so faults. The call's comparison is false for every value of the word but one, so it
 * wakes nobody. */
bool os_was_written(void *os_page) {
    KEEP_ERRNO();
    uint32_t nobody = 0;
    long before = os_thread_usage().page_faults;
    long result = os_syscall(SYS_futex, &nobody, FUTEX_WAKE_OP_PRIVATE, 0, 0, os_page,
                             FUTEX_OP(FUTEX_OP_OR, 0, FUTEX_OP_CMP_EQ, 0x7ed));
    return result >= 0 && before && os_thread_usage().page_faults == before;
}
