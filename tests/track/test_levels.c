/* Changing the level in a process that started with tracking off. */
#include "fixture.h"
#include "os/residency.h"
#include "track/core/site.h"
#include "track/threads/numbers.h"

#include <pthread.h>
#include <semaphore.h>
#include <string.h>

enum { SLOTS = 400 };

static struct slot {
    unsigned char *bytes;
    size_t size;
    bool tracked, is_certain;
} slots[SLOTS];

static size_t random_size(uint64_t *random) {
    uint64_t rarity = next_random(random) % 64;
    return 1 + next_random(random) % (rarity == 0 ? 600 * KB : rarity < 4 ? 40 * KB : 600);
}

static void require_contents(const struct slot *slot, size_t size) {
    for (size_t at = 0; at < size; at += 1 + size / 16)
        cr_assert_eq(slot->bytes[at], (unsigned char)(slot - slots));
}

static void change(struct slot *slot, uint64_t *random) {
    size_t size = random_size(random);
    uint64_t how = next_random(random) % 4;
    require_contents(slot, slot->size);
    if (how == 0 && slot->bytes) {
        slot->bytes = sumac_realloc(slot->bytes, size);
        require_contents(slot, min_size(size, slot->size));
    } else {
        sumac_free(slot->bytes);
        slot->bytes = how == 1   ? sumac_calloc(1, size)
                      : how == 2 ? sumac_aligned_alloc(256, size)
                                 : sumac_malloc(size);
        cr_assert(how != 1 || !(slot->bytes[0] | slot->bytes[size - 1]));
        cr_assert(how != 2 || (uintptr_t)slot->bytes % 256 == 0);
    }
    slot->size = size;
    memset(slot->bytes, (int)(slot - slots), size);
    cr_assert_geq(sumac_usable_size(slot->bytes), size);

    struct sumac_block block = sumac_block_info(slot->bytes + size - 1);
    sumac_tracking level = sumac_get_tracking();
    slot->tracked = block.flags;
    slot->is_certain = level != SUMAC_TRACK_SAMPLE;
    cr_assert(!slot->is_certain || slot->tracked == (level != SUMAC_TRACK_OFF));
    cr_assert(!slot->tracked || (block.size == size && block.address == slot->bytes && block.site));
    cr_assert_eq(!!(block.flags & SUMAC_BLOCK_SAMPLED), slot->tracked && !slot->is_certain);
}

static void require_census(void) {
    size_t tracked = 0;
    for (const struct slot *slot = slots; slot < slots + SLOTS; slot++) {
        cr_assert_eq(slot->bytes && sumac_block_info(slot->bytes).flags, slot->tracked);
        tracked += slot->tracked;
    }
    struct seen seen = {0};
    sumac_visit_live_allocs(note_block, &seen);
    cr_assert(seen.count == tracked && sumac_count_unflagged_allocs() == tracked);
    cr_assert_eq(sumac_check_heap(), 0);
}

Test(levels, blocks_of_every_kind_are_freed_and_resized_at_every_level) {
    uint64_t random = 14;
    sumac_tag tag = sumac_tag_named("all");
    sumac_set_tag(tag);
    for (int round = 0; round < 120; round++) {
        cr_assert(sumac_set_tracking((sumac_tracking)(next_random(&random) % 4)));
        for (int i = 0; i < SLOTS / 2; i++) change(&slots[next_random(&random) % SLOTS], &random);
        require_census();
    }
    cr_assert_gt(stats_of(tag).live_bytes, 0);
    for (struct slot *slot = slots; slot < slots + SLOTS; slot++) sumac_free(slot->bytes);
    sumac_trim();
    cr_assert_eq(stats_of(tag).live_bytes + sumac_count_unflagged_allocs() + bytes_in_use(), 0);
}

Test(levels, leaks_adds_16_bytes_to_a_small_block_of_any_size) {
    for (size_t size = 0; size <= 32 * KB; size += 1 + size / 40) {
        size_t cost[2];
        for (int on = 0; on < 2; on++) {
            sumac_set_tracking(on ? SUMAC_TRACK_LEAKS : SUMAC_TRACK_OFF);
            void *block = sumac_malloc(size);
            cost[on] = bytes_in_use();
            sumac_free(block);
        }
        cr_assert_eq(cost[1] - cost[0], 16, "for %zu bytes", size);
    }
}

/* An untracked block may start where a slab of tracked ones ends. */
Test(levels, the_bytes_before_an_untracked_block_are_never_taken_for_a_header) {
    enum { ROUNDS = 100, TRACKED = 1100, SIZE = 48, HEADER = 16 };
    static char *untracked[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        cr_assert(sumac_set_tracking(SUMAC_TRACK_LEAKS));
        for (int i = 0; i < TRACKED; i++) {
            char *volatile block = sumac_malloc(SIZE);
            memcpy(block + SIZE - HEADER, block - HEADER, HEADER);
        }
        cr_assert(sumac_set_tracking(SUMAC_TRACK_OFF));
        untracked[round] = sumac_aligned_alloc(4 * KB, 68 * KB); /* it starts its span */
    }
    cr_assert(sumac_set_tracking(SUMAC_TRACK_LEAKS));
    struct sumac_heap_stats before, after;
    sumac_get_heap_stats(&before, sizeof before);
    for (int round = 0; round < ROUNDS; round++) sumac_free(untracked[round]);
    sumac_get_heap_stats(&after, sizeof after);
    cr_assert_eq(before.in_use - after.in_use, 68 * KB * ROUNDS);
}

Test(levels, a_bad_level_is_refused) {
    cr_assert(!sumac_set_tracking((sumac_tracking)4) && errno == EINVAL);
    cr_assert(sumac_get_tracking() == SUMAC_TRACK_OFF && !sumac_is_tracking());
    cr_assert(sumac_set_tracking(SUMAC_TRACK_SAMPLE) && sumac_is_tracking());
    cr_assert(sumac_set_tracking(SUMAC_TRACK_OFF) && !sumac_is_tracking());
}

static sem_t is_ready, may_go_on;

static void *allocate_before_and_after(void *unused) {
    (void)unused;
    for (int i = 0; i < 2; i++) sumac_free(sumac_malloc(40));
    sem_post(&is_ready);
    sem_wait(&may_go_on);
    return sumac_malloc(40);
}

Test(levels, a_thread_with_a_full_bin_is_tracked_from_its_next_call) {
    for (int from = SUMAC_TRACK_OFF; from <= SUMAC_TRACK_SAMPLE; from++) {
        pthread_t thread;
        void *block;
        sumac_set_tracking((sumac_tracking)from);
        pthread_create(&thread, NULL, allocate_before_and_after, NULL);
        sem_wait(&is_ready);
        sumac_set_tracking(SUMAC_TRACK_LEAKS);
        sem_post(&may_go_on);
        pthread_join(thread, &block);
        cr_assert_eq(sumac_block_info(block).size, 40);
    }
}

Test(levels, forever_and_internal_blocks_stay_so_through_a_resize_with_tracking_off) {
    sumac_set_tracking(SUMAC_TRACK_LEAKS);
    char *forever = sumac_malloc(10);
    cr_assert(sumac_mark_forever(forever));
    sumac_begin_internal();
    char *internal = sumac_malloc(10);
    sumac_end_internal();
    for (int on = 0; on < 2; on++) {
        sumac_set_tracking(on ? SUMAC_TRACK_LEAKS : SUMAC_TRACK_OFF);
        forever = sumac_realloc(forever, 100 + 100 * on);
        internal = sumac_realloc(internal, 100 + 100 * on);
    }
    cr_assert(sumac_block_info(forever).flags & SUMAC_BLOCK_FOREVER);
    cr_assert(!sumac_block_info(internal).flags && !sumac_count_unflagged_allocs());
}

static bool free_both_and_reuse(const struct sumac_block *block, void *context) {
    char **both = context;
    cr_assert_eq(block->address, both[0], "a freed block was visited");
    sumac_free(both[0]);
    sumac_free(both[1]);
    for (int i = 0; i < 1000; i++) sumac_free(memset(sumac_malloc(40), 0, 40));
    cr_assert_str_eq(both[0], "still here");
    return true;
}

Test(levels, at_leaks_a_block_that_is_freed_during_a_visit_stays_readable) {
    sumac_set_tracking(SUMAC_TRACK_LEAKS);
    char *both[2];
    for (int i = 0; i < 2; i++) both[i] = strcpy(sumac_malloc(40), "still here");
    cr_assert(sumac_visit_live_allocs(free_both_and_reuse, both));
    cr_assert_eq(bytes_in_use(), 0);
}

Test(levels, a_sparse_block_stays_sparse_as_it_becomes_tracked) {
    size_t size = 256 * MB;
    char *block = sumac_malloc(size);
    block[0] = block[size / 2] = block[size - 1] = 7;
    sumac_set_tracking(SUMAC_TRACK_LEAKS);
    block = sumac_realloc(block, size + 1);
    cr_assert_lt(os_resident_bytes(block, size), size / 16);
    cr_assert(block[0] == 7 && block[size / 2] == 7 && block[size - 1] == 7 && !block[size / 4]);
    cr_assert(sumac_block_info(block).flags & SUMAC_BLOCK_RESIZED);
}

enum { MANY = 100000, THREADS = 3 };

struct maker {
    uint32_t ordinals[MANY];
    size_t shared_writes;
};

static void *make_many(void *context) {
    struct maker *maker = context;
    sumac_set_tag(sumac_tag_named("shared"));
    for (size_t i = 0; i < MANY; i++) {
        void *bytes = sumac_malloc(8);
        struct sumac_block block = sumac_block_info(bytes);
        maker->ordinals[i] = (uint32_t)block.ordinal;
        maker->shared_writes += !counts_counter_for(this_thread, site_get(block.site)->stack)->left;
        sumac_free(bytes);
    }
    return NULL;
}

Test(levels, threads_on_one_stack_get_distinct_ordinals_and_seldom_write_its_counter) {
    static struct maker makers[THREADS];
    static bool is_taken[2 * THREADS * MANY];
    pthread_t threads[THREADS];
    sumac_set_tracking(SUMAC_TRACK_LEAKS);
    for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, make_many, &makers[i]);
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        size_t repeats = 0;
        for (size_t at = 0; at < MANY; at++) {
            repeats += is_taken[makers[i].ordinals[at]];
            is_taken[makers[i].ordinals[at]] = true;
        }
        cr_assert(!repeats && makers[i].shared_writes < MANY / 200);
    }
    cr_assert_eq(stats_of(sumac_tag_named("shared")).live_bytes, 0);
}

Test(levels, one_thread_s_ordinals_have_no_gaps_when_its_counters_are_displaced) {
    sumac_set_tracking(SUMAC_TRACK_LEAKS);
    for (uint64_t ordinal = 1; ordinal < 5000; ordinal++) {
        void *bytes = sumac_malloc(8);
        struct sumac_block block = sumac_block_info(bytes);
        cr_assert_eq(block.ordinal, ordinal);
        sumac_free(bytes);
        if (ordinal % 700 == 0)
            counts_reserve_ordinals(counts_counter_for(this_thread, site_get(block.site)->stack),
                                    STACK_EMPTY);
    }
}

Test(levels, a_block_whose_number_does_not_fit_a_compact_header_gets_a_full_one) {
    uint64_t first = (UINT64_C(1) << 42) - 3;
    sumac_set_tracking(SUMAC_TRACK_LEAKS);
    sumac_free(sumac_malloc(8));
    /* A real game passes through the last short numbers on its way, and the tracker notices. */
    numbers.reserved = first - 1000;
    sumac_free(sumac_malloc(8));
    numbers.reserved = first;
    for (uint64_t i = 0, last = first; i < 6; i++) {
        uint64_t number = sumac_block_info(sumac_malloc(8)).number;
        cr_assert(number > last && number <= last + 2);
        last = number;
    }
    cr_assert_eq(sumac_count_unflagged_allocs(), 6);
}
