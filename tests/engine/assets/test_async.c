#include "support.h"

static pthread_t frame_thread;

static void done(sumac_assets *from, sumac_asset asset, void *name) {
    static const char *const verbs[] = {"gone:", "loading:", "ready:", "failed:"};
    REQUIRE(from == cache && pthread_equal(pthread_self(), frame_thread));
    log_event(verbs[STATUS(asset)], name);
}

static sumac_asset start(const char *key) {
    return sumac_asset_load_async(cache, NULL, key, done, (void *)key);
}

static void run_frames_until(const char *word) {
    for (sumac_end_frame(0); !strstr(events, word); sumac_end_frame(0)) usleep(200);
}

static void set_up(void) {
    frame_thread = pthread_self();
    open_cache(2);
}

TestSuite(async, .init = set_up);

Test(async, requests_share_a_load_that_is_under_way_and_complete_on_the_frame_thread) {
    NEEDS("level", "slow");
    sumac_asset first = start("slow"), level = start("level");
    sem_wait(&slow_has_started);
    cr_assert_eq(start("slow").serial, first.serial);
    start("quick");
    run_frames_until("ready:quick");
    EXPECT_EVENTS("+quick ready:quick");
    cr_assert(STATUS(level) == SUMAC_ASSET_LOADING && !sumac_asset_data(cache, first));
    sem_post(&slow_may_go_on);
    run_frames_until("ready:level");
    cr_assert(!strncmp(events, "+slow ", 6) && !strstr(events + 1, "+slow"), "%s", events);
    cr_assert(strstr(strstr(events, "ready:slow") + 1, "ready:slow"), "%s", events);
}

Test(async, a_synchronous_request_waits_for_the_read_that_is_under_way) {
    sumac_asset first = start("slow");
    sem_wait(&slow_has_started);
    sem_post(&slow_may_go_on);
    cr_assert_eq(LOAD("slow").serial, first.serial);
    EXPECT_EVENTS("+slow");
    sumac_end_frame(0);
    EXPECT_EVENTS("ready:slow");
}

Test(async, completion_is_never_inside_the_request) {
    LOAD("a");
    start("a");
    EXPECT_EVENTS("+a");
    sumac_end_frame(0);
    EXPECT_EVENTS("ready:a");
}

Test(async, a_failure_reaches_the_completion) {
    NEEDS("level", "unreadable");
    start("level");
    run_frames_until("failed:level");
    EXPECT_EVENTS("-unreadable -level failed:level");
}

Test(async, releasing_cancels_and_what_was_read_is_still_unloaded) {
    sumac_asset slow = start("slow");
    sem_wait(&slow_has_started);
    RELEASE(slow);
    sumac_end_frame(0);
    EXPECT_EVENTS("gone:slow");
    sem_post(&slow_may_go_on);
    run_frames_until("-slow");
    EXPECT_EVENTS("-slow");
}

Test(async, forcing_a_dependency_fails_the_load_that_waits_for_it) {
    NEEDS("level", "slow");
    sumac_asset level = start("level");
    while (sem_trywait(&slow_has_started)) sumac_end_frame(0), usleep(200);
    sumac_asset_force_release(cache, FIND("slow"));
    cr_assert_str_eq(sumac_asset_error(cache, level), "needs slow, which was released by force");
    sem_post(&slow_may_go_on);
    sumac_assets_destroy(cache);
    EXPECT_EVENTS("-level -slow gone:level");
}

Test(async, a_preload_stays_until_it_or_its_holder_is_taken) {
    NEEDS("a", "b", "b", "a", "b", "c");
    sumac_asset a = sumac_asset_preload(cache, NULL, "a");
    sumac_asset_preload(cache, NULL, "c");
    sumac_asset spare = sumac_asset_preload(cache, NULL, "spare");
    while (STATUS(a) != SUMAC_ASSET_READY || STATUS(spare) != SUMAC_ASSET_READY)
        sumac_end_frame(0), usleep(200);
    sumac_end_frame(0);
    cr_assert_eq(sumac_asset_why(cache, FIND("b"), NULL, NULL), SUMAC_ASSET_PRELOADED);
    *events = '\0';
    RELEASE(LOAD("a"));
    sumac_end_frame(0);
    cr_assert(COUNT() == 1 && !strchr(events, '+'));
    cr_assert_eq(sumac_assets_release_unused(cache), 1);
}

static void *release_elsewhere(void *asset) {
    RELEASE(*(sumac_asset *)asset);
    return NULL;
}

Test(async, any_thread_may_release) {
    sumac_asset a = LOAD("a");
    for (int takes = 1; takes < 4; takes++) sumac_asset_retain(cache, a);
    on_threads(4, release_elsewhere, &a);
    sumac_end_frame(0);
    EXPECT_EVENTS("+a -a");
}

static void *end_a_frame(void *unused) {
    sumac_end_frame(0);
    return unused;
}

Test(async, only_the_owners_frames_update_a_cache) {
    RELEASE(LOAD("a"));
    on_threads(1, end_a_frame, NULL);
    EXPECT_EVENTS("+a");
}
