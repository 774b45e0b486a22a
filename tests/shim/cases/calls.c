/* What each of glibc's allocating calls promises. */
#include "case.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <stdio.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
void *__libc_valloc(size_t size);
void *__libc_pvalloc(size_t size);
void __libc_free(void *block);

static void *posix_aligned(size_t alignment, size_t size) {
    void *block;
    return posix_memalign(&block, alignment, size) == 0 ? block : NULL;
}

static char *printed(int number) {
    char *text;
    return asprintf(&text, "%d", number) < 0 ? NULL : text;
}

static char *first_line(const char *text) {
    FILE *stream = fmemopen((void *)text, strlen(text), "r");
    char *line = NULL;
    MUST(stream && getline(&line, &(size_t){0}, stream) > 0 && fclose(stream) == 0);
    return line;
}

static void check_block(const char *call, void *block, size_t size, size_t alignment) {
    CHECK(block && (uintptr_t)block % alignment == 0, "%s gave %p", call, block);
    size_t usable = malloc_usable_size(block);
    CHECK(usable >= size, "%s gave only %zu bytes", call, usable);
    void *grown = realloc(memset(block, 'u', usable), usable + 70000);
    CHECK(grown && holds(grown, usable, 'u'), "realloc lost the contents of %s", call);
    free(grown);
}
#define CHECK_BLOCK(call, size, alignment) check_block(#call, call, size, alignment)

CASE(every_entry_point_serves_one_heap) {
    CHECK_BLOCK(malloc(100), 100, 16);
    CHECK_BLOCK(calloc(10, 10), 100, 16);
    CHECK_BLOCK(realloc(NULL, 100), 100, 16);
    CHECK_BLOCK(reallocarray(NULL, 10, 10), 100, 16);
    CHECK_BLOCK(reallocarray(malloc(1), 10, 10), 100, 16);
    CHECK_BLOCK(aligned_alloc(64, 128), 128, 64);
    CHECK_BLOCK(memalign(256, 100), 100, 256);
    CHECK_BLOCK(posix_aligned(128, 100), 100, 128);
    CHECK_BLOCK(valloc(100), 100, os_page());
    CHECK_BLOCK(pvalloc(os_page() + 1), 2 * os_page(), os_page());
    CHECK_BLOCK(__libc_malloc(100), 100, 16);
    CHECK_BLOCK(__libc_calloc(10, 10), 100, 16);
    CHECK_BLOCK(__libc_realloc(malloc(10), 100), 100, 16);
    CHECK_BLOCK(__libc_memalign(64, 100), 100, 64);
    CHECK_BLOCK(__libc_valloc(100), 100, os_page());
    CHECK_BLOCK(__libc_pvalloc(100), os_page(), os_page());
    CHECK_BLOCK(strdup("abc"), 4, 16);
    CHECK_BLOCK(realpath("/", NULL), 2, 16);
    CHECK_BLOCK(printed(1234), 5, 16);
    CHECK_BLOCK(first_line("a line\n"), 8, 16);
    MUST(malloc_usable_size(NULL) == 0);
}

static size_t bytes_in_use(void) {
    struct mallinfo2 info = mallinfo2();
    return info.uordblks + info.hblkhd;
}

/* cfree is for old binaries only, and the sized frees are newer than some versions of glibc. */
CASE(every_way_to_free_frees) {
    void (*old_free)(void *) = dlsym(RTLD_DEFAULT, "cfree");
    void (*sized)(void *, size_t) = dlsym(RTLD_DEFAULT, "free_sized");
    void (*aligned_sized)(void *, size_t, size_t) = dlsym(RTLD_DEFAULT, "free_aligned_sized");
    size_t before = bytes_in_use();
    for (int i = 0; i < 64; i++) {
        __libc_free(malloc(MB));
        MUST(!realloc(malloc(MB), 0)); /* NOLINT(clang-analyzer-optin.portability.UnixAPI) */
        MUST(!reallocarray(malloc(MB), 0, 8));
        if (old_free) old_free(malloc(MB));
        if (sized) sized(malloc(MB), MB), sized(NULL, 0);
        if (aligned_sized) aligned_sized(aligned_alloc(64, MB), 64, MB), aligned_sized(NULL, 64, 0);
    }
    CHECK(bytes_in_use() < before + 32 * MB, "%zu MB is still in use", bytes_in_use() / MB);
}

CASE(zero_bytes_give_distinct_blocks) {
    /* NOLINTBEGIN(clang-analyzer-optin.portability.UnixAPI) */
    void *blocks[] = {malloc(0),
                      malloc(0),
                      calloc(0, 8),
                      calloc(8, 0),
                      valloc(0),
                      realloc(NULL, 0),
                      pvalloc(0),
                      memalign(MB, 0),
                      memalign(64, 0),
                      memalign(64, 0),
                      posix_aligned(64, 0),
                      aligned_alloc(64, 0),
                      reallocarray(NULL, 0, 8)};
    /* NOLINTEND(clang-analyzer-optin.portability.UnixAPI) */
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        CHECK(blocks[i], "request %zu gave NULL", i);
        for (size_t j = 0; j < i; j++) CHECK(blocks[i] != blocks[j], "%zu is also %zu", i, j);
    }
    for (size_t i = 0; i < COUNT_OF(blocks); i++) free(i % 2 ? blocks[i] : realloc(blocks[i], 40));
}

/* Programs do use all that malloc_usable_size grants, so neighbours must not overlap in it. */
CASE(blocks_of_every_size_are_aligned_and_apart) {
    enum { NEIGHBOURS = 4 };
    for (size_t size = 1; size < 2 * MB; size += 1 + size / 64) {
        void *blocks[NEIGHBOURS];
        for (int i = 0; i < NEIGHBOURS; i++) {
            blocks[i] = malloc(size);
            CHECK(blocks[i] && (uintptr_t)blocks[i] % 16 == 0, "%zu bytes at %p", size, blocks[i]);
            MUST(malloc_usable_size(blocks[i]) >= size);
            memset(blocks[i], i, malloc_usable_size(blocks[i]));
        }
        for (int i = 0; i < NEIGHBOURS; i++) {
            CHECK(holds(blocks[i], malloc_usable_size(blocks[i]), i), "%zu bytes overlap", size);
            free(blocks[i]);
        }
    }
}

CASE(every_power_of_two_is_an_alignment) {
    void *(*const calls[])(size_t, size_t) = {aligned_alloc, memalign, posix_aligned};
    for (size_t alignment = 1; alignment <= 64 * MB; alignment *= 2) {
        const size_t sizes[] = {1, 24, alignment, alignment + 1, alignment / 2 * 3 + 7};
        size_t call_count = alignment < sizeof(void *) ? 2 : 3;
        for (size_t i = 0; i < COUNT_OF(sizes); i++) {
            char *blocks[COUNT_OF(calls)];
            for (size_t call = 0; call < call_count; call++) {
                char *block = blocks[call] = calls[call](alignment, sizes[i]);
                CHECK(block && (uintptr_t)block % alignment == 0 && (uintptr_t)block % 16 == 0 &&
                          malloc_usable_size(block) >= sizes[i],
                      "call %zu (%zu, %zu) gave %p", call, alignment, sizes[i], block);
                block[0] = block[sizes[i] - 1] = 1;
            }
            for (size_t call = 0; call < call_count; call++) free(blocks[call]);
        }
    }
}

CASE(bad_alignments_are_refused_or_rounded_up) {
    static const volatile size_t bad[] = {0, 1, 2, 3, 24, 4097, SIZE_MAX};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        void *untouched = &untouched;
        CHECK(posix_memalign(&untouched, bad[i], 64) == EINVAL && untouched == &untouched,
              "posix_memalign accepted %zu", bad[i]);
    }
    void *odd = aligned_alloc(bad[4], 96);
    if (strverscmp(gnu_get_libc_version(), "2.38") >= 0)
        MUST(!odd && errno == EINVAL);
    else
        CHECK_BLOCK(odd, 96, 32);
    CHECK_BLOCK(memalign(bad[0], 100), 100, 16);
    CHECK_BLOCK(memalign(bad[4], 100), 100, 32);
    CHECK_BLOCK(memalign(bad[5], 100), 100, 8192);
    errno = 0;
    MUST(!memalign(bad[6], 100) && errno == EINVAL);
    errno = 0;
    MUST(!memalign(bad[6] / 2 + 1, 100) && errno == ENOMEM);
}

#define REFUSED(call)                                                                              \
    (errno = 0, CHECK(!(call) && errno == ENOMEM, "%s, of %#zx, left errno %d", #call, size, errno))

CASE(impossible_requests_fail_with_enomem) {
    static const volatile size_t sizes[] = {
        SIZE_MAX,
        SIZE_MAX - 15,
        SIZE_MAX - 47,
        SIZE_MAX - 4095,
        SIZE_MAX - 4 * MB,
        SIZE_MAX / 2 + 1,
#if SIZE_MAX > UINT32_MAX /* a 32-bit process can have this much */
        SIZE_MAX / 2,
        SIZE_MAX / 2 - 4095,
        SIZE_MAX / 256,
#endif
    };
    static const size_t old_sizes[] = {8, 100 * KB, 20 * MB};
    for (size_t old = 0; old < COUNT_OF(old_sizes); old++) {
        void *volatile block = filled(old_sizes[old], 'k');
        for (size_t i = 0; i < COUNT_OF(sizes); i++) {
            size_t size = sizes[i];
            void *untouched = &untouched;
            MUST(posix_memalign(&untouched, 64, size) == ENOMEM && untouched == &untouched);
            REFUSED(malloc(size));
            REFUSED(calloc(1, size));
            REFUSED(calloc(size / 2 + 2, 4));
            REFUSED(memalign(4096, size));
            REFUSED(aligned_alloc(64 * MB, size));
            REFUSED(valloc(size));
            REFUSED(pvalloc(size));
            REFUSED(reallocarray(block, size / 2 + 2, 4));
            REFUSED(realloc(block, size));
        }
        CHECK(holds(block, old_sizes[old], 'k'), "a failed realloc damaged the block");
        free(block);
    }
}

static void *keep_errno(void *unused) {
    for (size_t size = 1; size <= 64 * MB; size *= 4) {
        errno = EDOM;
        void *block = realloc(malloc(size), 3 * size);
        CHECK(block && errno == EDOM, "making %zu bytes set errno to %d", size, errno);
        free(block);
        free(NULL);
        free(calloc(1, size));
        CHECK(errno == EDOM, "freeing %zu bytes set errno to %d", size, errno);
    }
    return unused;
}

CASE(calls_that_succeed_keep_errno) {
    keep_errno(NULL);
    run_in_thread(keep_errno, NULL);
}

CASE(calloc_clears_memory_that_was_used) {
    for (size_t size = 1; size <= 32 * MB; size = size * 3 + 1) {
        for (int trimmed = 0; trimmed < 2; trimmed++) {
            void *before = filled(size, 1), *dirty = filled(size, 2), *after = filled(size, 3);
            free(realloc(dirty, size / 2 + 1));
            if (trimmed) malloc_trim(0);
            void *zeroed = calloc(size, 1);
            CHECK(zeroed && holds(zeroed, size, 0), "%zu bytes are not zero", size);
            MUST(holds(before, size, 1) && holds(after, size, 3));
            free(before), free(zeroed), free(after);
        }
    }
}

/* Each step fills only what it adds, so the end result depends on every copy made on the way. */
CASE(realloc_keeps_contents_growing_and_shrinking) {
    size_t sizes[64] = {0}, steps = 0;
    char *block = NULL;
    for (; sizes[steps] < 48 * MB; steps++) {
        sizes[steps + 1] = sizes[steps] + sizes[steps] / 2 + 1;
        block = realloc(block, sizes[steps + 1]);
        MUST(block);
        memset(block + sizes[steps], (int)steps, sizes[steps + 1] - sizes[steps]);
    }
    for (; steps > 0; steps--) {
        block = realloc(block, sizes[steps]);
        CHECK(block && holds(block + sizes[steps - 1], sizes[steps] - sizes[steps - 1], steps - 1),
              "the bytes before %zu were lost", sizes[steps]);
    }
    free(block);
}
