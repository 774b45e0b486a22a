/* libc's names for tuning and inspecting the heap. */
#include "api/mode.h"
#include "os/thread.h"

#include <limits.h>
#include <malloc.h>
#include <stdio.h>
#include <sumac/heap.h>

#if !__GLIBC_PREREQ(2, 33)
struct mallinfo2 {
    size_t arena, ordblks, smblks, hblks, hblkhd, usmblks, fsmblks, uordblks, fordblks, keepcost;
};
#endif

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's are reserved names */

static struct sumac_heap_stats current_stats(void) {
    struct sumac_heap_stats stats;
    sumac_get_heap_stats(&stats, sizeof stats);
    return stats;
}

/* glibc's parameters tune things that this heap does not have. Like glibc, this accepts any
 * parameter. Two copies of Sumac in one process find each other through MALLOPT_IDENTIFY. */
EXPORT int mallopt(int parameter, int value) {
    (void)value;
    return parameter == MALLOPT_IDENTIFY ? api_identity() : 1;
}

EXPORT int malloc_trim(size_t padding) {
    (void)padding;
    return sumac_trim();
}

EXPORT struct mallinfo2 mallinfo2(void) {
    struct sumac_heap_stats stats = current_stats();
    return (struct mallinfo2){.arena = stats.mapped,
                              .ordblks = stats.free_spans,
                              .uordblks = stats.in_use,
                              .fordblks = stats.mapped - stats.in_use,
                              .keepcost = stats.free_resident};
}

/* The fields wrap around, as glibc's do. */
EXPORT struct mallinfo mallinfo(void) {
    struct mallinfo2 info = mallinfo2();
    return (struct mallinfo){.arena = (int)info.arena,
                             .ordblks = (int)info.ordblks,
                             .uordblks = (int)info.uordblks,
                             .fordblks = (int)info.fordblks,
                             .keepcost = (int)info.keepcost};
}

/* This uses glibc's labels, which scripts look for. */
EXPORT void malloc_stats(void) {
    HOLD_OFF_CANCELLATION();
    struct sumac_heap_stats stats = current_stats();
    fprintf(stderr,
            "Sumac %s, total:\nsystem bytes     = %10zu\nin use bytes     = %10zu\n"
            "free resident    = %10zu\npages            = %10zu\nthread heaps     = %10zu\n",
            sumac_version(), stats.mapped, stats.in_use, stats.free_resident, stats.pages,
            stats.thread_heaps);
}

EXPORT int malloc_info(int flags, FILE *stream) {
    if (flags) return EINVAL;
    struct sumac_heap_stats stats = current_stats();
    fprintf(stream,
            "<malloc version=\"1\">\n"
            "<total type=\"fast\" count=\"0\" size=\"0\"/>\n"
            "<total type=\"rest\" count=\"%zu\" size=\"%zu\"/>\n"
            "<total type=\"mmap\" count=\"0\" size=\"0\"/>\n"
            "<system type=\"current\" size=\"%zu\"/>\n"
            "<aspace type=\"total\" size=\"%zu\"/>\n"
            "</malloc>\n",
            stats.free_spans, stats.mapped - stats.in_use, stats.mapped, stats.mapped);
    return 0;
}

EXPORT int __libc_mallopt(int parameter, int value) __THROW __attribute__((alias("mallopt")));
EXPORT struct mallinfo __libc_mallinfo(void) __THROW __attribute__((alias("mallinfo")));

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
