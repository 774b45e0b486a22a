/* The bad frees that are caught with tracking off, and damage that the validator must notice. */
#include "fixture.h"
#include "kit/death.h"
#include "kit/other_thread.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

static void start_plain(void) {
    start("");
}

TestSuite(misuse, .init = start_plain, .timeout = 300);
TestSuite(validator, .init = start_plain, .timeout = 300);

static char *target, *neighbour;

/* A small block's free is looked at when the thread's cache is emptied. */
static void free_target(void) {
    heap_free_fast(PARTITION_PLAIN, target);
    heap_trim();
}

static void free_target_twice(void) {
    heap_free_fast(PARTITION_PLAIN, target);
    heap_free_fast(PARTITION_PLAIN, target);
}

static void free_target_twice_with_another_between(void) {
    heap_free_fast(PARTITION_PLAIN, target);
    heap_free_fast(PARTITION_PLAIN, neighbour);
    free_target();
}

/* Each free reaches the owner's slab before the owner looks. */
static void send_target_twice(void) {
    heap_free_fast(PARTITION_PLAIN, target);
    heap_collect_thread();
    free_target();
}

static void resize_target(void) {
    heap_resize(target, 2 * MB, true);
}

static void require_caught(void (*action)(void), const char *words) {
    struct death death = death_of(action);
    char address[32];
    snprintf(address, sizeof address, "%p", (void *)target);
    cr_assert_eq(death.signal, SIGABRT, "%s", death.said);
    cr_assert(strstr(death.said, words) && strstr(death.said, address) &&
                  strstr(death.said, "track=1"),
              "%s", death.said);
}

static void allocate_target(void *size) {
    heap_alloc(*(size_t *)size); /* keeps the slab and the page alive */
    target = heap_alloc(*(size_t *)size);
    neighbour = heap_alloc(*(size_t *)size);
}

static size_t sizes[] = {48, 5000, 100 * KB, 2 * MB};

Test(misuse, a_second_free_straight_after_the_first) {
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        allocate_target(&sizes[i]);
        require_caught(free_target_twice, "double free");
    }
}

Test(misuse, a_second_free_soon_after_the_first) {
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        allocate_target(&sizes[i]);
        require_caught(free_target_twice_with_another_between, "double free");
    }
}

Test(misuse, a_second_free_long_after_the_first) {
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        allocate_target(&sizes[i]);
        free_target();
        require_caught(free_target, "double free");
    }
}

Test(misuse, a_second_free_of_another_threads_block) {
    heap_alloc(1);
    on_new_thread(allocate_target, &sizes[0]);
    require_caught(free_target_twice, "double free");
    require_caught(free_target_twice_with_another_between, "double free");
    /* Here only the slab is known. */
    struct death death = death_of(send_target_twice);
    cr_assert(death.signal == SIGABRT && strstr(death.said, "double free"), "%s", death.said);
    free_target();
    require_caught(free_target, "double free");
}

Test(misuse, a_second_free_after_the_slab_has_gone) {
    heap_alloc(MB);
    target = heap_alloc(48);
    free_target();
    require_caught(free_target, "double free");
}

Test(misuse, a_free_of_the_middle_of_a_block) {
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        const size_t offsets[] = {1, 16, sizes[i] / 2, sizes[i] - 1};
        for (size_t j = 0; j < COUNT_OF(offsets); j++) {
            allocate_target(&sizes[i]);
            target += offsets[j];
            require_caught(free_target, "invalid free");
        }
    }
}

Test(misuse, a_free_of_the_middle_of_another_threads_block) {
    heap_alloc(1);
    on_new_thread(allocate_target, &sizes[0]);
    target += 16;
    require_caught(free_target, "invalid free");
}

Test(misuse, a_resize_of_a_freed_large_block) {
    allocate_target(&sizes[3]);
    free_target();
    require_caught(resize_target, "already free");
}

/* Flips a bit of the heap's own data, asks the validator, and flips it back. */
#define REQUIRE_NOTICED(field) require_noticed(&(field), #field)

static void require_noticed(void *field, const char *name) {
    *(unsigned char *)field ^= 1;
    const char *fault = heap_validate();
    *(unsigned char *)field ^= 1;
    cr_assert_not_null(fault, "damage to %s went unnoticed", name);
    cr_assert_null(heap_validate());
}

Test(validator, notices_damage_to_any_kind_of_span) {
    char *small = heap_alloc(48), *large = heap_alloc(MB), *freed = heap_alloc(MB);
    heap_alloc(MB);
    heap_free(freed);
    heap_collect_thread();
    char *blocks[] = {small, large, freed};
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        struct span *span = address_map_span(blocks[i]);
        REQUIRE_NOTICED(span->start);
        REQUIRE_NOTICED(span->granules);
        REQUIRE_NOTICED(span->page);
    }
    REQUIRE_NOTICED(address_map_span(small)->use);
    REQUIRE_NOTICED(address_map_span(freed)->use);
    REQUIRE_NOTICED(address_map_span(freed)->node.major);
    REQUIRE_NOTICED(address_map_span(freed)->node.red);
    REQUIRE_NOTICED(address_map_span(small)->block_size);
    REQUIRE_NOTICED(address_map_span(small)->available);
}

Test(validator, notices_a_stray_entry_in_the_address_map) {
    char *block = heap_alloc(MB);
    address_map_set_span(block + 2 * MB, address_map_span(block));
    cr_assert_not_null(heap_validate());
}
