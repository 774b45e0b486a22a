/* Heaps that a game creates: their limits, their misuse, and what destroying one leaves. */
#include "../fixture.h"
#include "heap/inspect.h"
#include "heap/local/lodger.h"
#include "kit/death.h"
#include "kit/model.h"
#include "kit/other_thread.h"
#include "os/output.h"

#include <criterion/redirect.h>
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

TestSuite(heaps, .fini = require_valid_heap, .timeout = 300);

#define EACH_LEVEL(level)                                                                          \
    for (int(level) = SUMAC_TRACK_OFF; (level) <= SUMAC_TRACK_FULL && sumac_set_tracking(level);   \
         (level)++)

static sumac_heap *level_heap;

static struct sumac_heap_usage usage_of(const sumac_heap *heap) {
    struct sumac_heap_usage usage;
    sumac_heap_get_usage(heap, &usage, sizeof usage);
    return usage;
}

static void load_level(void *unused) {
    (void)unused;
    for (size_t i = 0; i < 20000; i++)
        cr_assert(sumac_heap_alloc(level_heap, i % 1000 ? i % 300 : 100 * KB));
}

static void count_event(const struct sumac_block *block, sumac_site where, void *count) {
    (void)where;
    cr_assert_eq(sumac_heap_of(block->address), level_heap);
    ++*(size_t *)count;
}

Test(heaps, destroying_one_frees_its_blocks_and_no_others) {
    EACH_LEVEL (level) {
        char *survivor = strcpy(sumac_malloc(10), "survivor");
        size_t before = bytes_in_use(), unflagged = sumac_count_unflagged_allocs(), frees = 0;
        if (level) sumac_add_hooks(NULL, count_event, &frees);
        level_heap = sumac_heap_create("level");
        load_level(NULL);
        on_new_thread(load_level, NULL);
        size_t tracked = sumac_count_unflagged_allocs() - unflagged;
        cr_assert_gt(usage_of(level_heap).in_use, 8 * MB);
        sumac_heap_destroy(level_heap);
        cr_assert(frees == tracked && sumac_count_unflagged_allocs() == unflagged);
        cr_assert(level < SUMAC_TRACK_LEAKS || frees == 40000);
        sumac_trim();
        cr_assert(bytes_in_use() == before && !strcmp(survivor, "survivor"));
        sumac_remove_hooks(NULL, count_event, &frees);
    }
}

Test(heaps, one_can_be_destroyed_with_no_memory_to_spare) {
    sumac_set_tracking(SUMAC_TRACK_LEAKS);
    level_heap = sumac_heap_create("level");
    load_level(NULL);
    struct rlimit usual;
    getrlimit(RLIMIT_AS, &usual);
    setrlimit(RLIMIT_AS, &(struct rlimit){MB, usual.rlim_max});
    sumac_heap_destroy(level_heap);
    setrlimit(RLIMIT_AS, &usual);
    cr_assert_eq(sumac_count_unflagged_allocs(), 0);
}

static void free_a_block_of_the_level(void *unused) {
    (void)unused;
    sumac_free(sumac_heap_alloc(level_heap, 48));
}

static void allocate_in_the_default_heap(void *unused) {
    (void)unused;
    for (int i = 0; i < 1000; i++) cr_assert_null(sumac_heap_of(sumac_malloc(48)));
}

static void allocate_in_the_level(void *unused) {
    (void)unused;
    for (int i = 0; i < 1000; i++)
        cr_assert_eq(sumac_heap_of(sumac_heap_alloc(level_heap, 48)), level_heap);
}

Test(heaps, another_threads_cache_does_not_hand_out_a_destroyed_heaps_memory) {
    struct idler idler = {0};
    level_heap = sumac_heap_create("first");
    on_idler(&idler, free_a_block_of_the_level, NULL);
    sumac_heap_destroy(level_heap);
    allocate_in_the_default_heap(NULL);
    level_heap = sumac_heap_create("second");
    on_idler(&idler, allocate_in_the_level, NULL);
    on_idler(&idler, allocate_in_the_default_heap, NULL);
    cr_assert_eq(usage_of(level_heap).in_use, 48 * 1000);
    idler_end(&idler);
}

Test(heaps, freed_blocks_are_not_in_use_while_the_quarantine_holds_them) {
    sumac_set_tracking(SUMAC_TRACK_FULL);
    level_heap = sumac_heap_create("level");
    for (size_t size = 1; size < MB; size *= 2) sumac_free(sumac_heap_alloc(level_heap, size));
    cr_assert(usage_of(level_heap).in_use == 0 && usage_of(level_heap).in_spans > MB);
}

static size_t fill_to_the_limit(void **blocks, size_t size) {
    size_t count = 0;
    while ((blocks[count] = sumac_heap_alloc(level_heap, size))) count++;
    cr_assert(errno == ENOMEM && usage_of(level_heap).peak_in_spans <= 2 * MB);
    return count;
}

Test(heaps, a_limit_holds_and_what_is_freed_can_be_had_again) {
    static void *blocks[2 * MB / 256 + 1];
    EACH_LEVEL (level) {
        level_heap = sumac_heap_create("level");
        sumac_heap_set_limit(level_heap, 2 * MB);
        for (size_t size = 256; size < 200 * KB; size *= 5) {
            size_t count = fill_to_the_limit(blocks, size);
            cr_assert_gt(count * size, MB + MB / 4, "level %d, size %zu", level, size);
            sumac_free(sumac_malloc(4 * MB));
            while (count) sumac_free(blocks[--count]);
        }
        char *block = strcpy(sumac_heap_alloc(level_heap, MB), "kept");
        cr_assert(!sumac_realloc(block, 3 * MB) && !strcmp(block, "kept"));
        cr_assert_leq(usage_of(level_heap).peak_in_spans, 2 * MB);
        sumac_heap_set_limit(level_heap, 0);
        cr_assert_eq(sumac_heap_of(sumac_realloc(block, 3 * MB)), level_heap);
        sumac_heap_destroy(level_heap);
    }
}

Test(heaps, impossible_requests_fail) {
    level_heap = sumac_heap_create("level");
    for (int tagged = 0; tagged < 2; tagged++) {
        sumac_set_tag(tagged ? sumac_tag_named("tag") : SUMAC_NO_TAG);
        sumac_free(sumac_heap_alloc(level_heap, 1));
        for (volatile size_t size = SIZE_MAX - 20; size; size++)
            cr_assert(!sumac_heap_alloc(level_heap, size) && !sumac_malloc(size) &&
                      !sumac_heap_calloc(level_heap, 2, size) && errno == ENOMEM);
        cr_assert(!sumac_heap_aligned_alloc(level_heap, SIZE_MAX, 1) && errno == EINVAL);
    }
}

Test(heaps, there_can_be_16383_and_their_numbers_are_used_again) {
    static sumac_heap *heaps[HEAPS_MAX];
    size_t count = 0;
    while ((heaps[count] = sumac_heap_create(count ? "many" : NULL))) count++;
    cr_assert(count == 16383 && errno == ENOMEM);
    cr_assert_str_eq(sumac_heap_name(heaps[0]), "unnamed");
    for (size_t i = 0; i < count; i += 64) {
        void *block = sumac_heap_alloc(heaps[i], 8);
        cr_assert(sumac_heap_of(block) == heaps[i] && usage_of(heaps[i]).in_use == 16);
    }
    sumac_heap_destroy(heaps[7]);
    sumac_heap *next = sumac_heap_create("next");
    cr_assert(next && next != heaps[7]);
}

Test(heaps, cycles_of_creating_and_destroying_take_no_more_memory) {
    struct heap_stats early = {0}, late;
    for (int cycle = 0; cycle < 5000; cycle++) {
        if (cycle == 100) heap_get_stats(&early);
        level_heap = sumac_heap_create("cycle");
        for (size_t size = 8; size < MB; size *= 8) cr_assert(sumac_heap_alloc(level_heap, size));
        sumac_heap_destroy(level_heap);
    }
    heap_get_stats(&late);
    cr_assert(late.metadata == early.metadata && late.mapped <= early.mapped && !late.in_use);
}

static void set_the_level(void *unused) {
    (void)unused;
    sumac_set_heap(level_heap);
}

static void destroy_twice(void) {
    sumac_heap_destroy(level_heap);
    sumac_heap_create("has the same number");
    sumac_heap_destroy(level_heap);
}

static void allocate_after_destroying(void) {
    free_a_block_of_the_level(NULL);
    sumac_heap_destroy(level_heap);
    sumac_free(sumac_heap_alloc(sumac_heap_create("has the same number"), 48));
    free_a_block_of_the_level(NULL);
}

static void set_after_destroying(void) {
    sumac_heap_destroy(level_heap);
    set_the_level(NULL);
}

static void destroy_while_set(void) {
    set_the_level(NULL);
    sumac_heap_destroy(level_heap);
}

static void destroy_while_set_elsewhere(void) {
    on_idler(&(struct idler){0}, set_the_level, NULL);
    sumac_heap_destroy(level_heap);
}

static void destroy_a_block(void) {
    sumac_heap_destroy(sumac_malloc(1));
}

Test(heaps, misuse_is_named_at_every_level) {
    static const struct {
        void (*action)(void);
        const char *message;
    } cases[] = {
        {destroy_twice, "sumac_heap_destroy: the heap 0x4001 has been destroyed"},
        {allocate_after_destroying, "sumac_heap_alloc: the heap 0x4001 has been destroyed"},
        {set_after_destroying, "sumac_set_heap: the heap 0x4001 has been destroyed"},
        {destroy_while_set, "the heap 'level?' is still set on this thread"},
        {destroy_while_set_elsewhere, "the heap 'level?' is still set on another thread"},
        {destroy_a_block, "is not a heap"},
    };
    level_heap = sumac_heap_create("level\033");
    EACH_LEVEL (level) {
        for (size_t i = 0; i < COUNT_OF(cases); i++) {
            struct death death = death_of(cases[i].action);
            cr_assert(death.signal == SIGABRT && strstr(death.said, cases[i].message), "%zu: %s", i,
                      death.said);
        }
    }
}

Test(heaps, a_heap_is_no_longer_set_once_its_thread_is_gone) {
    struct idler idler = {0};
    level_heap = sumac_heap_create("level");
    on_idler(&idler, set_the_level, NULL);
    pid_t child = fork();
    if (!child) {
        sumac_heap_destroy(level_heap);
        _exit(0);
    }
    int status = -1;
    cr_assert(waitpid(child, &status, 0) == child && status == 0);
    idler_end(&idler);
    on_new_thread(allocate_in_the_default_heap, NULL);
    sumac_heap_destroy(level_heap);
}

static void lock_the_lodger(void *lodger) {
    os_lock(&((struct thread_heap *)lodger)->lock);
}

static void unlock_the_lodger(void *lodger) {
    os_unlock(&((struct thread_heap *)lodger)->lock);
}

Test(heaps, no_call_waits_for_a_thread_that_has_stopped_inside_the_heap) {
    struct idler stopped = {0};
    level_heap = sumac_heap_create("level");
    void *large = sumac_heap_alloc(level_heap, MB);
    struct thread_heap *lodger = heap_numbered(1)->lodgers;
    on_idler(&stopped, lock_the_lodger, lodger);
    sumac_free(large);
    load_level(NULL);
    sumac_heap_destroy(level_heap);
    cr_assert_eq(usage_of(sumac_heap_create("next")).in_spans, 0);
    on_idler(&stopped, unlock_the_lodger, lodger);
    sumac_trim();
    cr_assert_eq(usage_of(NULL).in_spans, 0);
    idler_end(&stopped);
}

/* It is one caller, so the fast paths come to know it. */
static NOINLINE void *allocate_ten_bytes(void) {
    return strcpy(sumac_malloc(10), "ten bytes");
}

Test(heaps, a_tools_own_blocks_have_neither_the_heap_nor_the_tag) {
    sumac_tag tag = sumac_tag_named("tag");
    EACH_LEVEL (level) {
        sumac_set_heap(level_heap = sumac_heap_create("level"));
        for (int turn = 0; turn < 8; turn++) {
            bool is_internal = turn % 2, is_tagged = turn >= 4;
            sumac_set_tag(is_tagged ? tag : SUMAC_NO_TAG);
            if (is_internal) sumac_begin_internal();
            void *block = allocate_ten_bytes();
            cr_assert_eq(sumac_heap_of(block), is_internal ? NULL : level_heap);
            cr_assert_eq(stats_of(tag).live_bytes, is_tagged && !is_internal ? 10 : 0);
            if (is_internal) sumac_end_internal();
            sumac_free(block);
        }
    }
}

Test(heaps, an_overrun_of_a_tagged_block_is_named, .init = cr_redirect_stderr) {
    os_remember_stderr();
    sumac_set_tag(sumac_tag_named("tag"));
    char *volatile block = sumac_malloc(12);
    memset(block, 0, 13);
    sumac_free(block);
    cr_assert_eq(stats_of(sumac_current_tag()).live_bytes, 0);
    block = sumac_malloc(12);
    memset(block, 0, 16);
    sumac_free(block);
    char said[256] = "";
    cr_assert(fgets(said, sizeof said, cr_get_redirected_stderr()) && strstr(said, "was overrun"));
}
