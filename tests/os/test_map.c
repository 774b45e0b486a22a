/* Mappings, with the kernel as the judge. */
#include "kit/pattern.h"
#include "os/map.h"
#include "os/private_map.h"
#include "os/residency.h"

#include <criterion/criterion.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

static const struct pattern pattern = {.seed = 1, .size = MB, .dense = true};

static bool is_mapped(void *address) {
    return mincore(address, 1, &(unsigned char){0}) == 0;
}

/* A megabyte with contents, which cannot grow where it is. */
static char *hemmed_in(void) {
    char *start = os_map(2 * MB);
    cr_assert(os_protect(start + MB, MB, false));
    pattern_write(start, pattern);
    return start;
}

Test(map, aligned_mappings_are_whole_and_keep_no_slack) {
    for (size_t alignment = 1 * KB; alignment <= 256 * MB; alignment *= 4) {
        char *start = os_map_aligned(MB, alignment);
        cr_assert(start && (uintptr_t)start % alignment == 0);
        start[0] = start[MB - 1] = 1;
        cr_assert(os_unmap(start, MB));
        cr_assert_not(is_mapped(start));
    }
    /* This much slack would lie on both sides. */
    char *start = os_map_aligned(MB, 256 * MB);
    cr_assert(!is_mapped(start - os_page_size()) || !is_mapped(start + MB));
}

Test(map, failure_leaves_errno_alone) {
    char *start = hemmed_in();
    size_t vast = SIZE_MAX - 4 * MB + 1;
    errno = EDOM;
    bool any = os_map(vast) || os_map_aligned(vast, 8 * MB) || os_map_private(SIZE_MAX) ||
               os_unmap(start + 1, MB) || os_purge(start + 1, MB) || !os_extend(start, MB, 4 * MB);
    int error = errno;
    cr_assert(!any && error == EDOM);
}

Test(map, extending_tells_no_room_from_never) {
    char *start = hemmed_in();
    cr_assert_eq(os_extend(start, MB, 2 * MB), ENOMEM);
    int error = os_extend(start, 2 * MB, 4 * MB);
    cr_assert(error && error != ENOMEM);
    cr_assert(pattern_holds(start, pattern, MB));
}

Test(map, purged_memory_is_not_resident_and_reads_as_zero) {
    char *start = os_map(4 * MB);
    os_use_huge_pages(start, 4 * MB, false);
    cr_assert_eq(os_resident_bytes(start, 4 * MB), 0);
    os_prefault(start, 3 * MB);
    cr_assert_eq(os_resident_bytes(start, 4 * MB), 3 * MB);
    memset(start, 1, 2 * MB);
    cr_assert(os_purge(start, MB));
    cr_assert_eq(os_resident_bytes(start, 4 * MB), 2 * MB);
    cr_assert(start[MB - 1] == 0 && start[MB] == 1);
}

Test(map, only_an_os_page_that_was_written_counts_as_written) {
    size_t unit = os_page_size();
    char *start = os_map(4 * unit);
    start[0] = 7;
    cr_assert_eq(*(volatile char *)(start + unit), 0);
    cr_assert(os_protect(start + 3 * unit, unit, false));
    os_was_written(start); /* the first call may fault on its own code or stack */
    cr_assert(os_was_written(start) && start[0] == 7);
    cr_assert_not(os_was_written(start + unit), "it was only read");
    cr_assert_not(os_was_written(start + 2 * unit), "it was never touched");
    cr_assert_not(os_was_written(start + 3 * unit), "it is protected");
    cr_assert(is_all_zero(start + unit, 2 * unit));
}

Test(map, mapping_at_an_address_never_replaces_what_is_there) {
    char *start = os_map(2 * MB);
    start[0] = 7;
    cr_assert(os_unmap(start + MB, MB));
    cr_assert_not(os_map_at(start, MB));
    cr_assert(os_map_at(start + MB, MB));
    cr_assert(start[0] == 7 && is_all_zero(start + MB, MB));
}

Test(map, residency_is_the_same_under_a_seccomp_filter) {
    char *start = os_map(4 * MB);
    os_use_huge_pages(start, 4 * MB, false);
    os_prefault(start + MB, 2 * MB);
    struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    cr_assert(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
              prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){1, &allow}) == 0);
    cr_assert_eq(os_resident_bytes(start, 4 * MB), 2 * MB);
    cr_assert_not(os_ask_resident((uintptr_t)start, 1, &(unsigned char){0}));
}

Test(map, moving_keeps_the_contents_and_adds_zeroes) {
    char *start = hemmed_in(), *target = os_map(4 * MB);
    cr_assert(os_move(start, MB, target, 4 * MB));
    cr_assert(pattern_holds(target, pattern, MB) && is_all_zero(target + MB, 3 * MB));
    cr_assert_not(is_mapped(start));
}

Test(map, remapping_slides_the_contents_into_alignment) {
    for (size_t alignment = 16 * KB; alignment <= 16 * MB; alignment *= 2) {
        char *moved = os_remap(hemmed_in(), MB, 3 * MB, alignment);
        cr_assert(moved && (uintptr_t)moved % alignment == 0);
        cr_assert(pattern_holds(moved, pattern, MB) && is_all_zero(moved + MB, 2 * MB));
    }
}

Test(map, an_address_limit_is_noticed) {
    struct rlimit limit;
    getrlimit(RLIMIT_AS, &limit);
    if (limit.rlim_cur == RLIM_INFINITY) limit.rlim_cur--;
    setrlimit(RLIMIT_AS, &limit);
    cr_assert(os_address_space_is_scarce());
}

struct piece {
    char *start;
    size_t size;
};

static bool is_listed(struct piece piece) {
    static struct range ranges[4096];
    size_t count = os_list_private(ranges, COUNT_OF(ranges));
    cr_assert_leq(count, COUNT_OF(ranges));
    for (size_t i = 0; i < count; i++)
        if (ranges[i].start == (uintptr_t)piece.start)
            return ranges[i].end - ranges[i].start >= piece.size;
    return false;
}

Test(map, private_mappings_are_listed_until_they_are_unmapped) {
    struct piece pieces[] = {{.size = 1}, {.size = 4096}, {.size = 4095}, {.size = MB}};
    for (struct piece *piece = pieces; piece < pieces + 4; piece++) {
        piece->start = os_map_private(piece->size);
        cr_assert(is_all_zero(piece->start, piece->size));
        memset(piece->start, 0xff, piece->size);
    }
    const int order[] = {1, 3, 0, 2};
    for (int gone = 0; gone < 4; gone++) {
        os_unmap_private(pieces[order[gone]].start, pieces[order[gone]].size);
        for (int i = 0; i < 4; i++) cr_assert_eq(is_listed(pieces[order[i]]), i > gone);
    }
}
