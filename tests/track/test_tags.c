/* Tags, budgets and hooks. */
#include "fixture.h"

#include <criterion/redirect.h>
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>

Test(tags, a_tag_counts_live_bytes_and_a_peak) {
    start_tracking("");
    sumac_tag audio = sumac_tag_named("audio");
    cr_assert_eq(sumac_tag_named("audio"), audio);
    cr_assert_str_eq(sumac_tag_name(audio), "audio");
    cr_assert_eq(sumac_set_tag(audio), SUMAC_NO_TAG);
    void *small = sumac_malloc(100), *large = sumac_calloc(1, 100000);
    sumac_register_resource("buffer", 1, 7);
    cr_assert_eq(sumac_set_tag(SUMAC_NO_TAG), audio);
    cr_assert_eq(sumac_block_info(sumac_malloc(1)).tag, SUMAC_NO_TAG);
    cr_assert_eq(sumac_block_info(small).tag, audio);
    cr_assert_eq(stats_of(audio).live_bytes, 100107);
    sumac_free(small);
    sumac_free(large);
    sumac_unregister_resource("buffer", 1);
    cr_assert(stats_of(audio).live_bytes == 0 && stats_of(audio).peak_bytes == 100107);
}

Test(tags, a_resized_block_keeps_its_tag_unless_the_thread_has_one) {
    start_tracking("");
    sumac_tag first = sumac_tag_named("first"), second = sumac_tag_named("second");
    sumac_set_tag(first);
    void *block = sumac_malloc(10);
    sumac_set_tag(SUMAC_NO_TAG);
    block = sumac_realloc(block, 500);
    cr_assert(stats_of(first).live_bytes == 500 && stats_of(first).peak_bytes == 500);
    sumac_set_tag(second);
    cr_assert(sumac_realloc(block, 600));
    cr_assert(stats_of(first).live_bytes == 0 && stats_of(second).live_bytes == 600);
}

static void *swap_for_new_block(void *block) {
    sumac_free(block);
    return sumac_malloc(10);
}

Test(tags, a_scope_is_one_threads_but_any_thread_may_free) {
    start_tracking("");
    sumac_set_tag(sumac_tag_named("main"));
    pthread_t thread;
    void *block = sumac_malloc(10);
    cr_assert_eq(pthread_create(&thread, NULL, swap_for_new_block, block), 0);
    pthread_join(thread, &block);
    cr_assert_eq(sumac_block_info(block).tag, SUMAC_NO_TAG);
    cr_assert_eq(stats_of(sumac_tag_named("main")).live_bytes, 0);
}

Test(tags, misuse_is_explained_and_harmless, .init = cr_redirect_stderr) {
    start_tracking("");
    for (unsigned i = 1; i <= 300; i++) {
        char name[16];
        snprintf(name, sizeof name, "tag %u", i);
        cr_assert_eq(sumac_tag_named(name), i <= 255 ? i : SUMAC_NO_TAG);
    }
    sumac_set_tag(255);
    sumac_set_tag(256);
    sumac_end_forever();
    cr_assert_eq(sumac_block_info(sumac_malloc(1)).tag, 255);
    cr_assert_eq(sumac_count_unflagged_allocs(), 1);
    cr_assert_null(sumac_tag_name(256));
    cr_assert_eq(sumac_tag_named(NULL) | sumac_tag_named(""), SUMAC_NO_TAG);
    cr_assert_stderr_eq_str(
        "sumac: there are 255 tags already, so 'tag 256' and any later ones go untagged\n"
        "sumac: sumac_set_tag: 256 is not a tag; get one from sumac_tag_named\n"
        "sumac: sumac_end_forever: this thread has no sumac_begin_forever open; ignoring it\n");
}

Test(tags, a_long_name_is_cut_between_characters) {
    start_tracking("");
    char name[81] = {0};
    for (size_t i = 0; i < 40; i++) memcpy(name + 2 * i, "\xc3\xa9", 3);
    cr_assert_eq(strlen(sumac_tag_name(sumac_tag_named(name))), 62);
}

struct excess {
    int calls;
    uint64_t live_bytes;
    void *victim;
};

static void free_a_victim(sumac_tag tag, uint64_t live_bytes, uint64_t budget, void *context) {
    struct excess *excess = context;
    cr_assert(tag == sumac_tag_named("cache") && budget == 1000);
    excess->calls++;
    excess->live_bytes = live_bytes;
    sumac_free(excess->victim);
    excess->victim = NULL;
    cr_assert_eq(sumac_block_info(sumac_malloc(5000)).tag, SUMAC_NO_TAG);
}

Test(budgets, the_callback_runs_each_time_the_budget_is_passed) {
    start_tracking("");
    struct excess excess = {0};
    sumac_tag cache = sumac_tag_named("cache");
    sumac_set_tag_budget(cache, 1000, free_a_victim, &excess);
    sumac_set_tag(cache);
    excess.victim = sumac_malloc(1000);
    cr_assert_eq(excess.calls, 0);
    void *block = sumac_malloc(1);
    cr_assert(excess.calls == 1 && excess.live_bytes == 1001 && stats_of(cache).live_bytes == 1);
    block = sumac_realloc(block, 2000);
    cr_assert(sumac_realloc(block, 3000) && sumac_malloc(10));
    cr_assert(excess.calls == 2 && excess.live_bytes == 2000 && sumac_current_tag() == cache);
}

Test(budgets, without_a_callback_there_is_one_warning, .init = cr_redirect_stderr) {
    start_tracking("");
    sumac_set_tag_budget(sumac_tag_named("ui"), 10, NULL, NULL);
    sumac_set_tag(sumac_tag_named("ui"));
    for (int i = 0; i < 3; i++) sumac_free(sumac_malloc(11));
    cr_assert_stderr_eq_str("sumac: warning: the tag 'ui' holds 11 bytes, over its budget of 10\n");
}

static void note_event(const struct sumac_block *block, sumac_site where, void *seen) {
    cr_assert_neq(where, SUMAC_NO_SITE);
    note_block(block, seen);
    sumac_free(sumac_malloc(99));
    errno = EDOM;
}

static void note_free(const struct sumac_block *block, sumac_site where, void *seen) {
    struct sumac_block freed = *block;
    freed.flags = 0;
    note_event(&freed, where, seen);
}

Test(hooks, they_hear_of_each_event_in_order_and_may_allocate) {
    start_tracking("");
    struct seen seen = {0};
    cr_assert(sumac_add_hooks(note_event, note_free, &seen));
    errno = 0;
    sumac_free(sumac_realloc(sumac_malloc(10), 2000));
    sumac_register_resource("texture", 5, 30);
    sumac_unregister_resource("texture", 5);
    cr_assert_eq(errno, 0);
    sumac_remove_hooks(note_event, note_free, &seen);
    sumac_free(sumac_malloc(10));

    const uint64_t sizes[] = {10, 2000, 30};
    cr_assert_eq(seen.count, 6);
    for (size_t i = 0; i < seen.count; i++) {
        cr_assert(seen.blocks[i].number == i / 2 + 1 && seen.blocks[i].size == sizes[i / 2]);
        cr_assert_eq(seen.blocks[i].flags == 0, i % 2);
    }
}

Test(hooks, there_is_room_for_eight_pairs) {
    start_tracking("");
    static struct seen seen[9];
    for (size_t i = 0; i < 9; i++) cr_assert_eq(sumac_add_hooks(note_event, NULL, &seen[i]), i < 8);
    sumac_free(sumac_malloc(1));
    for (size_t i = 0; i < 9; i++) cr_assert_eq(seen[i].count, i < 8);
}

/* What a profiler knows: the blocks that it has been told of, and that are still alive. */
struct profiler {
    struct sumac_block live[64];
    size_t count, frees, strays;
};

static pthread_mutex_t profilers_lock = PTHREAD_MUTEX_INITIALIZER;

static struct sumac_block *find_live(struct profiler *profiler, const struct sumac_block *block) {
    for (struct sumac_block *at = profiler->live; at < profiler->live + profiler->count; at++)
        if (at->address == block->address && at->handle == block->handle) return at;
    return NULL;
}

static void profile_alloc(const struct sumac_block *block, sumac_site where, void *context) {
    (void)where;
    struct profiler *profiler = context;
    pthread_mutex_lock(&profilers_lock);
    if (find_live(profiler, block))
        profiler->strays++;
    else if (profiler->count < sizeof profiler->live / sizeof *block)
        profiler->live[profiler->count++] = *block;
    pthread_mutex_unlock(&profilers_lock);
}

static void profile_free(const struct sumac_block *block, sumac_site where, void *context) {
    (void)where;
    struct profiler *profiler = context;
    pthread_mutex_lock(&profilers_lock);
    struct sumac_block *known = find_live(profiler, block);
    if (known && known->number == block->number)
        *known = profiler->live[--profiler->count];
    else
        profiler->strays++;
    profiler->frees++;
    pthread_mutex_unlock(&profilers_lock);
}

enum { PLACES = 8 };

struct churn {
    uint64_t seed;
    void *blocks[PLACES];
    char pool[PLACES];
};

/* One random call. It keeps at most 3 * PLACES blocks alive. */
static void churn_once(struct churn *churn) {
    size_t place = next_random(&churn->seed) % PLACES;
    size_t size = 1 + next_random(&churn->seed) % (next_random(&churn->seed) % 8 ? 64 : 100000);
    char *pooled = &churn->pool[place];
    uint64_t choice = next_random(&churn->seed) % 8;
    if (choice == 0) sumac_register_block(pooled, 1);
    if (choice == 1) sumac_unregister_range(pooled, PLACES - place);
    if (choice == 2) sumac_register_resource("texture", (uintptr_t)pooled, size);
    if (choice == 3) sumac_unregister_resource("texture", (uintptr_t)pooled);
    if (choice == 4 || choice == 5) sumac_free(churn->blocks[place]);
    if (choice == 4) churn->blocks[place] = NULL;
    if (choice == 5) churn->blocks[place] = sumac_malloc(size);
    if (choice > 5) churn->blocks[place] = sumac_realloc(churn->blocks[place], size);
}

static void free_churned(struct churn *churn) {
    for (size_t i = 0; i < PLACES; i++) {
        sumac_free(churn->blocks[i]);
        sumac_unregister_resource("texture", (uintptr_t)&churn->pool[i]);
    }
    sumac_unregister_range(churn->pool, PLACES);
}

Test(hooks, each_pair_hears_of_the_frees_of_just_the_blocks_that_it_saw_made) {
    start_tracking("sample_interval=4K");
    static struct profiler profilers[8];
    struct churn churn = {.seed = 1};
    for (size_t i = 0; i < 8; i++) {
        for (size_t step = 0; step < 2000; step++) {
            if (step % 100 == 0) sumac_set_tracking(next_random(&churn.seed) % 4);
            if (step == 1950) sumac_set_tracking(SUMAC_TRACK_LEAKS + i % 2);
            if (step == 1990)
                cr_assert(sumac_add_hooks(profile_alloc, profile_free, &profilers[i]));
            churn_once(&churn);
        }
    }
    free_churned(&churn);
    for (size_t i = 0; i < 8; i++) {
        cr_assert_gt(profilers[i].frees, 0);
        cr_assert(profilers[i].strays == 0 && profilers[i].count == 0, "pair %zu", i);
    }
}

static _Atomic bool churn_is_over;

static void *churn_until_over(void *churn) {
    while (!churn_is_over) churn_once(churn);
    free_churned(churn);
    return NULL;
}

static size_t frees_seen_by(const struct profiler *profiler) {
    pthread_mutex_lock(&profilers_lock);
    size_t frees = profiler->frees;
    pthread_mutex_unlock(&profilers_lock);
    return frees;
}

Test(hooks, pairs_that_come_and_go_while_other_threads_allocate_hear_of_no_stray) {
    start_tracking("quarantine=0");
    enum { ROUNDS = 100 };
    static struct profiler profilers[ROUNDS];
    struct churn churns[2] = {{.seed = 1}, {.seed = 2}};
    pthread_t threads[2];
    for (size_t i = 0; i < 2; i++) pthread_create(&threads[i], NULL, churn_until_over, &churns[i]);
    for (struct profiler *profiler = profilers; profiler < profilers + ROUNDS; profiler++) {
        cr_assert(sumac_add_hooks(profile_alloc, profile_free, profiler));
        while (frees_seen_by(profiler) < 50) sched_yield();
        sumac_remove_hooks(profile_alloc, profile_free, profiler);
    }
    churn_is_over = true;
    for (size_t i = 0; i < 2; i++) pthread_join(threads[i], NULL);
    for (size_t i = 0; i < ROUNDS; i++) cr_assert_eq(profilers[i].strays, 0, "round %zu", i);
}
