/* Tags, budgets and hooks. */
#include "fixture.h"

#include <criterion/redirect.h>
#include <errno.h>
#include <pthread.h>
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
