/* Limits on address space, mappings, locked memory and descriptors. */
#include "case.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>

static void set_limit(int resource, rlim_t most) {
    MUST(setrlimit(resource, &(struct rlimit){most, most}) == 0);
}

/* The pointers are kept outside the heap, so that the blocks need not be touched. */
static void *blocks[200000];

static size_t fill_heap(size_t size) {
    size_t count = 0;
    for (errno = 0; (blocks[count] = malloc(size)); errno = 0) MUST(++count < COUNT_OF(blocks));
    CHECK(errno == ENOMEM, "malloc(%zu) failed with errno %d", size, errno);
    return count;
}

static void free_blocks(size_t count) {
    while (count) free(blocks[--count]);
}

enum { LIMIT_MB = 256 };

static void use_half_the_limit_in_each_size(void) {
    static const size_t sizes[] = {MB, 3000, 16 * MB, 40000, 130 * MB};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        size_t count = fill_heap(sizes[i]);
        CHECK(count * sizes[i] >= LIMIT_MB * MB / 2, "only %zu blocks of %zu", count, sizes[i]);
        free_blocks(count);
    }
}

static void limit_address_space(void) {
    set_limit(RLIMIT_AS, LIMIT_MB * MB);
}

static void limit_data(void) {
    set_limit(RLIMIT_DATA, LIMIT_MB * MB);
}

PREPARED_CASE(an_address_space_limit_can_be_used, limit_address_space) {
    use_half_the_limit_in_each_size();
}

PREPARED_CASE(a_data_limit_can_be_used, limit_data) {
    use_half_the_limit_in_each_size();
}

static void limit_address_space_tightly(void) {
    set_limit(RLIMIT_AS, 64 * MB);
}

PREPARED_CASE(a_small_program_fits_a_small_limit, limit_address_space_tightly) {
    exercise_heap();
}

static pthread_barrier_t heap_is_full;

static void *free_then_allocate(void *count) {
    pthread_barrier_wait(&heap_is_full);
    free_blocks(*(size_t *)count);
    exercise_heap();
    return NULL;
}

CASE(a_threads_first_call_frees_a_full_heap) {
    size_t count = 0;
    limit_address_space();
    pthread_barrier_init(&heap_is_full, NULL, 2);
    pthread_t thread = start_thread(free_then_allocate, &count);
    count = fill_heap(256 * KB);
    while (mmap(NULL, os_page(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED)
        continue;
    pthread_barrier_wait(&heap_is_full);
    pthread_join(thread, NULL);
}

CASE(realloc_shrinks_in_a_full_heap) {
    static const size_t sizes[] = {1000, 20000, MB, 20 * MB};
    void *shrinking[COUNT_OF(sizes)];
    limit_address_space();
    for (size_t i = 0; i < COUNT_OF(sizes); i++) shrinking[i] = filled(sizes[i], 's');
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        for (size_t size = MB; size >= 16; size /= 2) fill_heap(size);
        void *shrunk = realloc(shrinking[i], sizes[i] / 4);
        CHECK(shrunk && holds(shrunk, sizes[i] / 4, 's'), "%zu bytes did not shrink", sizes[i]);
    }
}

static int count_mappings(void) {
    FILE *maps = fopen("/proc/self/maps", "r");
    int count = 0;
    MUST(maps);
    for (int byte; (byte = getc_unlocked(maps)) != EOF;) count += byte == '\n';
    fclose(maps);
    return count;
}

/* A process may have only about 65,000 mappings. */
CASE(holes_in_the_heap_do_not_use_up_mappings) {
    enum { COUNT = 4000 };
    for (int i = 0; i < COUNT; i++) MUST((blocks[i] = malloc(40 * KB)));
    for (int i = 0; i < COUNT; i += 2) free(blocks[i]);
    malloc_trim(0);
    CHECK(count_mappings() < COUNT / 10, "there are %d mappings", count_mappings());
}

/* Protects every other OS page of a range, until the kernel has no mapping left to split it. */
static void *use_up_mappings(size_t *length) {
    *length = 140000 * os_page();
    char *range = mmap(NULL, *length, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    MUST(range != MAP_FAILED);
    for (size_t at = 0; at < *length; at += 2 * os_page())
        if (mprotect(range + at, os_page(), PROT_READ) != 0) return range;
    skip("vm.max_map_count is too high to reach");
}

CASE(the_heap_survives_running_out_of_mappings) {
    enum { COUNT = 6 };
    for (int i = 0; i < COUNT; i++) blocks[i] = filled(10 * MB, i);
    size_t length;
    void *range = use_up_mappings(&length);
    for (int i = 1; i < COUNT; i += 2) {
        errno = EDOM;
        free(blocks[i]);
        MUST(errno == EDOM);
        void *grown = realloc(blocks[i - 1], 30 * MB);
        if (grown) blocks[i - 1] = grown;
        blocks[i] = calloc(1, 10 * MB);
        MUST(blocks[i] ? holds(blocks[i], 10 * MB, 0) : errno == ENOMEM);
    }
    malloc_trim(0);
    MUST(munmap(range, length) == 0);
    exercise_heap();
    for (int i = 0; i < COUNT; i += 2) MUST(holds(blocks[i], 10 * MB, i));
    free_blocks(COUNT);
}

/* The kernel refuses to drop locked memory, which then keeps its contents. */
static void expect_zeros_after_trim(size_t size) {
    malloc_trim(0);
    for (int i = 0; i < 3; i++) {
        blocks[i] = calloc(1, size);
        CHECK(blocks[i] && holds(blocks[i], size, 0), "calloc(%zu) is not zero", size);
    }
    free_blocks(3);
}

/* Asks without using the heap, so that a fault of the heap's cannot cause a skip. */
static bool may_lock(size_t size) {
    void *range = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_LOCKED, -1, 0);
    return range != MAP_FAILED && munmap(range, size) == 0;
}

CASE(all_memory_can_be_locked) {
    if (!may_lock(1024 * MB)) skip("this user may not lock that much memory");
    MUST(mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
    CHECK(resident_mb() < 100, "locking made %ld MB resident", resident_mb());
    for (size_t size = 1000; size < 20 * MB; size *= 10) {
        void *dirty = filled(size, 'l'), *neighbour = filled(size, 'n');
        free(dirty);
        expect_zeros_after_trim(size);
        free(neighbour);
    }
}

CASE(a_block_can_be_freed_while_locked) {
    void *block = filled(2 * MB, 'l');
    MUST(mlock((char *)block + MB, 16 * KB) == 0);
    free(block);
    expect_zeros_after_trim(2 * MB);
}

/* mremap refuses a range that has come to be several mappings. */
CASE(a_block_with_its_own_advice_can_grow) {
    char *block = valloc(20 * MB);
    MUST(block && madvise(block + MB, MB, MADV_DONTDUMP) == 0);
    block = realloc(memset(block, 'a', 20 * MB), 80 * MB);
    MUST(block && holds(block, 20 * MB, 'a'));
    free(block);
}

/* Engines make guard pages and generated code out of aligned blocks. */
CASE(a_block_can_be_protected) {
    for (size_t size = os_page(); size <= 16 * MB; size *= 8) {
        char *block = valloc(size);
        MUST(block && mprotect(block, size, PROT_NONE) == 0);
        exercise_heap();
        malloc_trim(0);
        MUST(mallinfo2().arena > 0 && mprotect(block, size, PROT_READ | PROT_WRITE) == 0);
        free(block);
    }
    MUST(mprotect(valloc(os_page()), os_page(), PROT_NONE) == 0); /* and left so at exit */
}

CASE(the_program_may_move_the_break) {
    char *own = sbrk(MB);
    MUST(own != (void *)-1);
    memset(own, 'b', MB);
    exercise_heap();
    malloc_trim(0);
    MUST(holds(own, MB, 'b'));
}

CASE(the_heap_needs_no_descriptors_or_files) {
    set_limit(RLIMIT_NOFILE, 0);
    set_limit(RLIMIT_FSIZE, 0);
    run_in_thread(exercise_as_thread, NULL);
    free(filled(20 * MB, 1));
    malloc_trim(0);
}
