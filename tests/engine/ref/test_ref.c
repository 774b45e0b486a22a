#include "../support.h"

#include <stdatomic.h>
#include <sumac/ref.h>
#include <sys/wait.h>
#include <unistd.h>

struct thing {
    const char *name;
    sumac_ref ref;
    struct thing *next; /* released by the destructor */
    void (*on_destroy)(struct thing *thing);
    int touches[4];
};

static atomic_size_t alive;

static void destroy_thing(sumac_ref *ref) {
    struct thing *thing = SUMAC_REF_OBJECT(ref, struct thing, ref);
    if (thing->name) log_event("", thing->name);
    if (thing->on_destroy) thing->on_destroy(thing);
    if (thing->next) sumac_release(&thing->next->ref);
    sumac_free(thing);
    alive--;
}

static struct thing *new_thing(const char *name) {
    struct thing *thing = sumac_calloc(1, sizeof *thing);
    thing->name = name;
    sumac_ref_init(&thing->ref, destroy_thing);
    alive++;
    return thing;
}

static struct thing *autoreleased(const char *name) {
    struct thing *thing = new_thing(name);
    REQUIRE(sumac_autorelease(&thing->ref));
    return thing;
}

Test(ref, starts_at_one_and_dies_at_the_last_release) {
    sumac_ref *ref = &new_thing("a")->ref;
    cr_assert_eq(sumac_ref_count(ref), 1);
    sumac_retain(ref);
    cr_assert_eq(sumac_ref_count(ref), 2);
    sumac_release(ref);
    EXPECT_EVENTS("");
    sumac_release(ref);
    EXPECT_EVENTS("a");
}

Test(ref, every_call_accepts_null) {
    sumac_ref_init(NULL, NULL);
    sumac_retain(NULL);
    sumac_release(NULL);
    sumac_ref_discard(NULL);
    sumac_weak_free(NULL);
    cr_assert(sumac_autorelease(NULL) && !sumac_ref_count(NULL));
    cr_assert(!sumac_weak_create(NULL) && !sumac_weak_copy(NULL) && !sumac_weak_lock(NULL));
    cr_assert_null(SUMAC_REF_OBJECT(NULL, struct thing, ref));
}

static void *release_a_chain(void *unused) {
    struct thing *head = NULL;
    for (size_t i = 0, length = a_million(); i < length; i++) {
        struct thing *thing = new_thing(NULL);
        thing->next = head;
        head = thing;
    }
    sumac_release(head ? &head->ref : NULL);
    return unused;
}

Test(ref, a_chain_a_million_deep_is_released_without_recursion) {
    on_a_small_stack(release_a_chain);
    cr_assert_eq(alive, 0);
}

static struct thing *shared;

/* Under ThreadSanitizer, the destructor's read shows that releases order the writes. */
static void *share(void *next_index) {
    int index = (*(atomic_int *)next_index)++;
    for (int i = 0; i < 20000; i++) {
        sumac_retain(&shared->ref);
        shared->touches[index]++;
        sumac_release(&shared->ref);
    }
    sumac_release(&shared->ref);
    return NULL;
}

static void expect_all_touches(struct thing *thing) {
    for (int i = 0; i < 4; i++) REQUIRE(thing->touches[i] == 20000);
}

Test(ref, threads_share_one_count) {
    atomic_int next_index = 0;
    shared = new_thing("shared");
    shared->on_destroy = expect_all_touches;
    for (int i = 1; i < 4; i++) sumac_retain(&shared->ref);
    on_threads(4, share, &next_index);
    EXPECT_EVENTS("shared");
}

Test(pool, the_frame_drains_oldest_first_and_spares_what_was_retained) {
    autoreleased("a");
    struct thing *kept = autoreleased("kept");
    autoreleased("b");
    sumac_retain(&kept->ref);
    sumac_end_frame(0);
    EXPECT_EVENTS("a b");
    sumac_end_frame(0);
    cr_assert_eq(sumac_ref_count(&kept->ref), 1);
}

Test(pool, pools_nest_and_the_frame_drains_only_the_outermost) {
    autoreleased("outer");
    sumac_pool middle = sumac_pool_push();
    autoreleased("middle");
    sumac_pool inner = sumac_pool_push();
    autoreleased("inner");
    sumac_end_frame(0);
    EXPECT_EVENTS("outer");
    sumac_pool_drain();
    EXPECT_EVENTS("inner");
    autoreleased("again");
    sumac_pool_pop(inner);
    EXPECT_EVENTS("again");
    sumac_pool_push();
    autoreleased("forgotten");
    sumac_pool_pop(middle);
    EXPECT_EVENTS("middle forgotten");
}

static void autorelease_a_successor(struct thing *thing) {
    (void)thing;
    sumac_pool pool = sumac_pool_push();
    autoreleased("temporary");
    sumac_pool_pop(pool);
    autoreleased("successor");
}

Test(pool, what_a_drain_autoreleases_waits_for_the_next) {
    autoreleased("a")->on_destroy = autorelease_a_successor;
    autoreleased("b");
    sumac_end_frame(0);
    EXPECT_EVENTS("a temporary b");
    sumac_end_frame(0);
    EXPECT_EVENTS("successor");

    sumac_pool pool = sumac_pool_push();
    autoreleased("c")->on_destroy = autorelease_a_successor;
    sumac_pool_pop(pool);
    EXPECT_EVENTS("c temporary");
    sumac_end_frame(0);
    EXPECT_EVENTS("successor");
}

Test(pool, holds_many_and_leaves_nothing_unflagged) {
    sumac_flag_current_allocs();
    for (int i = 0; i < 10000; i++) autoreleased(NULL);
    cr_assert_eq(sumac_count_unflagged_allocs(), sumac_is_tracking() ? 10000 : 0);
    sumac_end_frame(0);
    cr_assert_eq(sumac_count_unflagged_allocs(), 0);
    cr_assert_eq(alive, 0);
}

static void *leave_pools_open(void *unused) {
    autoreleased("a")->on_destroy = autorelease_a_successor;
    sumac_pool_push();
    autoreleased("b");
    return unused;
}

Test(pool, a_thread_has_its_own_and_drains_them_when_it_ends) {
    autoreleased("mine");
    on_threads(1, leave_pools_open, NULL);
    EXPECT_EVENTS("a temporary b successor");
}

static sumac_weak *weak;

static void expect_weak_to_be_null(struct thing *thing) {
    REQUIRE(!sumac_weak_lock(weak) && !sumac_ref_count(&thing->ref));
}

Test(weak, reads_as_null_from_the_last_release) {
    struct thing *thing = new_thing("a");
    thing->on_destroy = expect_weak_to_be_null;
    weak = sumac_weak_create(&thing->ref);
    sumac_weak *other = sumac_weak_create(&thing->ref);
    cr_assert_eq(sumac_weak_lock(weak), &thing->ref);
    cr_assert_eq(sumac_ref_count(&thing->ref), 2);
    sumac_release(&thing->ref);
    sumac_release(&thing->ref);
    EXPECT_EVENTS("a");
    sumac_weak_free(weak);
    new_thing("perhaps at the same address");
    cr_assert_null(sumac_weak_lock(other));
}

Test(weak, reads_as_null_between_the_last_release_and_death) {
    struct thing *thing = new_thing("a");
    weak = sumac_weak_create(&thing->ref);
    thing->ref.sumac_count = 0; /* as another thread's release leaves it for a moment */
    cr_assert_null(sumac_weak_lock(weak));
    thing->ref.sumac_count = 1;
    sumac_release(&thing->ref);
    EXPECT_EVENTS("a");
}

Test(weak, discarding_clears_it_without_the_destructor) {
    struct thing *thing = new_thing("a");
    weak = sumac_weak_create(&thing->ref);
    sumac_ref_discard(&thing->ref);
    cr_assert_null(sumac_weak_lock(weak));
    EXPECT_EVENTS("");
}

enum { RACES = 3000 };
static struct thing *racers[RACES];

static void *lock_while_others_release(void *unused) {
    for (int i = 0; i < RACES; i++) {
        sumac_weak *mine = sumac_weak_create(&racers[i]->ref);
        sumac_release(&racers[i]->ref);
        for (int attempt = 0; attempt < 10; attempt++) {
            sumac_ref *ref = sumac_weak_lock(mine);
            if (ref) REQUIRE(SUMAC_REF_OBJECT(ref, struct thing, ref)->touches[0] == i);
            sumac_release(ref);
        }
        sumac_weak_free(mine);
    }
    return unused;
}

Test(weak, locking_races_with_death) {
    for (int i = 0; i < RACES; i++) {
        racers[i] = new_thing(NULL);
        racers[i]->touches[0] = i;
        for (int owners = 1; owners < 3; owners++) sumac_retain(&racers[i]->ref);
    }
    on_threads(3, lock_while_others_release, NULL);
    cr_assert_eq(alive, 0);
}

static atomic_bool forks_are_done; /* guards no data */

static void use_references(sumac_weak *watcher) {
    for (int i = 0; i < 64; i++) {
        sumac_release(sumac_weak_lock(watcher));
        sumac_release(&new_thing(NULL)->ref);
    }
}

static void *use_references_until_done(void *watcher) {
    while (!forks_are_done) use_references(watcher);
    return NULL;
}

Test(ref, a_forked_child_can_use_references_that_another_thread_was_using) {
    sumac_ref *target = &new_thing(NULL)->ref;
    sumac_weak *watcher = sumac_weak_create(target);
    pthread_t thread;
    cr_assert_eq(pthread_create(&thread, NULL, use_references_until_done, watcher), 0);
    for (int i = 0, status = 0; i < 100; i++) {
        pid_t child = fork();
        if (!child) {
            alarm(30);
            use_references(watcher);
            _exit(0);
        }
        cr_assert(waitpid(child, &status, 0) == child && status == 0, "child %d hung", i);
    }
    forks_are_done = true;
    pthread_join(thread, NULL);
    sumac_weak_free(watcher);
    sumac_release(target);
}
