#include "support.h"

#include <glob.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sumac/assets.h>
#include <sumac/ref.h>

struct actor {
    const char *name;
    struct actor *left, *right;
    bool is_busy;
};

static const struct sumac_gc_field actor_fields[] = {
    SUMAC_GC_REF(struct actor, left), SUMAC_GC_REF(struct actor, right), SUMAC_GC_END};
static const sumac_gc_class *plain_class, *actor_class;

static void begin_actor(void *object) {
    log_event("begin:", ((struct actor *)object)->name);
}

static bool is_actor_ready(void *object) {
    return !((struct actor *)object)->is_busy;
}

static void finish_actor(void *object) {
    struct actor *actor = object;
    log_event("finish:", actor->name);
    if (actor->left) log_event("saw:", actor->left->name);
}

static void free_actor(void *object) {
    log_event("free:", ((struct actor *)object)->name);
}

static void set_up(void) {
    plain_class = DEFINE("plain", sizeof(struct actor), .fields = actor_fields);
    actor_class = DEFINE("actor", sizeof(struct actor), plain_class, NULL, begin_actor,
                         is_actor_ready, finish_actor, free_actor);
    CONFIGURE(interval_ns, SUMAC_GC_UNLIMITED);
    CONFIGURE(sweep_budget_ns, SUMAC_GC_UNLIMITED);
}

TestSuite(gc, .init = set_up);

static struct actor *new_actor(const char *name) {
    struct actor *actor = sumac_gc_new(name ? actor_class : plain_class);
    actor->name = name;
    return actor;
}

Test(gc, objects_that_die_together_go_through_each_step_together) {
    struct actor *a = new_actor("a"), *b = new_actor("b");
    a->left = b;
    b->left = a;
    cr_assert_eq(sumac_gc_collect(), 2);
    EXPECT_EVENTS("");
    cr_assert(!sumac_gc_is_valid(a) && gc_stats().dying == 2);
    sumac_end_frame(0);
    EXPECT_EVENTS("begin:a begin:b finish:a saw:b finish:b saw:a free:a free:b");
    cr_assert(!gc_stats().live && !gc_stats().dying);
}

Test(gc, nothing_is_freed_until_all_are_ready_even_across_collections) {
    struct actor *busy = new_actor("busy"), *later = new_actor("later");
    busy->is_busy = true;
    busy->left = later;
    sumac_gc_add_root(later);
    sumac_gc_collect();
    cr_assert(!sumac_gc_sweep(SUMAC_GC_UNLIMITED));
    sumac_gc_remove_root(later);
    sumac_gc_collect();
    sumac_end_frame(0);
    EXPECT_EVENTS("begin:busy begin:later finish:later");
    busy->is_busy = false;
    sumac_end_frame(0);
    EXPECT_EVENTS("finish:busy saw:later free:busy free:later");
}

Test(gc, a_spent_budget_spreads_destruction_over_frames_one_step_at_a_time) {
    CONFIGURE(sweep_budget_ns, 0);
    new_actor("a");
    new_actor("b");
    sumac_gc_request();
    const char *steps[] = {"begin:a", "begin:b", "finish:a", "finish:b", "", "free:a", "free:b"};
    for (size_t frame = 0; frame < sizeof steps / sizeof *steps; frame++) {
        sumac_end_frame(0);
        EXPECT_EVENTS(steps[frame]);
    }
}

Test(gc, the_frame_collects_when_the_interval_has_passed) {
    new_actor(NULL);
    sumac_end_frame(0);
    cr_assert_eq(gc_stats().collections, 0);
    CONFIGURE(interval_ns, 1000000);
    nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
    sumac_end_frame(0);
    cr_assert(gc_stats().collections == 1 && !gc_stats().live);
}

Test(gc, a_destroyed_object_is_invalid_at_once_and_nulled_by_the_next_collection) {
    struct actor *root = new_actor(NULL), *victim = root->left = root->right = new_actor(NULL);
    victim->left = new_actor(NULL);
    sumac_gc_add_root(root);
    sumac_gc_add_root(victim);
    sumac_gc_weak weak = sumac_gc_weak_of(victim);
    sumac_gc_destroy(victim);
    cr_assert(!sumac_gc_is_valid(victim) && !sumac_gc_weak_get(weak) && root->left == victim);
    cr_assert_eq(collect_and_sweep(), 2);
    cr_assert(!root->left && !root->right);
}

Test(gc, a_weak_handle_is_not_fooled_by_a_reused_slot_or_a_restart) {
    struct actor *first = new_actor(NULL);
    sumac_gc_weak weak = sumac_gc_weak_of(first);
    cr_assert(sumac_gc_weak_get(weak) == first && !sumac_gc_weak_get((sumac_gc_weak){0}));
    sumac_gc_collect();
    cr_assert_null(sumac_gc_weak_get(weak));
    sumac_gc_sweep(SUMAC_GC_UNLIMITED);
    sumac_gc_weak second = sumac_gc_weak_of(new_actor(NULL));
    cr_assert(second.index == weak.index && !sumac_gc_weak_get(weak));
    sumac_gc_shutdown();
    cr_assert_eq(sumac_gc_weak_of(new_actor(NULL)).index, weak.index);
    cr_assert(!sumac_gc_weak_get(weak) && !sumac_gc_weak_get(second));
    cr_assert_null(sumac_gc_weak_get((sumac_gc_weak){UINT32_MAX, 1}));
}

Test(gc, keep_flags_count_only_while_the_configuration_has_them) {
    struct actor *editor = new_actor(NULL), *standalone = new_actor(NULL);
    sumac_gc_set_flags(editor, 1);
    sumac_gc_set_flags(standalone, 3);
    cr_assert_eq(collect_and_sweep(), 0);
    CONFIGURE(keep_flags, 2);
    cr_assert_eq(collect_and_sweep(), 1);
    cr_assert_eq(sumac_gc_flags(standalone), 3);
}

static void begin_boss(void *object) {
    log_event("boss:", ((struct actor *)object)->name);
}

Test(gc, a_class_is_destroyed_before_its_parent) {
    const sumac_gc_class *boss_class =
        DEFINE("boss", sizeof(struct actor), actor_class, .begin_destroy = begin_boss);
    struct actor *boss = sumac_gc_new(boss_class);
    boss->name = "a";
    cr_assert(sumac_gc_is_a(boss, plain_class) && !sumac_gc_is_a(new_actor(NULL), boss_class));
    collect_and_sweep();
    EXPECT_EVENTS("boss:a begin:a finish:a free:a");
}

Test(gc, the_chain_is_the_shortest_and_names_its_fields) {
    struct actor globals = {.left = new_actor(NULL)}, *goal = new_actor("goal");
    globals.left->left = new_actor(NULL);
    globals.left->left->left = globals.left->right = goal;
    sumac_gc_holder *holder = sumac_gc_add_holder(&globals, plain_class);
    char expected[200];
    sprintf(expected, "holder: plain %p .left\n  -> plain %p .right\n  -> actor %p\n",
            (void *)&globals, (void *)globals.left, (void *)goal);
    EXPECT_PRINTED(sumac_gc_print_chain(goal, stream), expected);
    sumac_gc_remove_holder(holder);
    EXPECT_PRINTED(sumac_gc_print_chain(goal, stream), "nothing keeps the object alive\n");
}

static void *collect_a_chain(void *unused) {
    CONFIGURE(mark_threads, 3);
    struct actor *tail = new_actor(NULL), *head = tail;
    for (size_t i = 1; i < a_million(); i++) {
        struct actor *actor = new_actor(NULL);
        actor->right = head;
        head = actor;
    }
    sumac_gc_add_root(head);
    REQUIRE(!collect_and_sweep() && sumac_gc_chain(tail, NULL, 0) == a_million());
    sumac_gc_remove_root(head);
    REQUIRE(collect_and_sweep() == a_million());
    sumac_gc_shutdown();
    return unused;
}

Test(gc, a_chain_a_million_deep_needs_no_recursion) {
    sumac_gc_shutdown();
    on_a_small_stack(collect_a_chain);
}

static bool is_a_marker(const char *comm_path) {
    char name[32] = "";
    FILE *file = fopen(comm_path, "r");
    bool is_read = file && fgets(name, sizeof name, file);
    if (file) fclose(file);
    return is_read && strcmp(name, "sumac-marker\n") == 0;
}

Test(gc, markers_are_not_pinned_with_the_thread_that_starts_them) {
    cpu_set_t all, one, theirs;
    sched_getaffinity(0, sizeof all, &all);
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    CONFIGURE(mark_threads, 2);
    for (int i = 0; i < 20000; i++) sumac_gc_add_root(new_actor(NULL));
    collect_and_sweep();

    glob_t tasks;
    int markers = 0;
    cr_assert_eq(glob("/proc/self/task/*/comm", 0, NULL, &tasks), 0);
    for (char **path = tasks.gl_pathv; *path; path++) {
        if (!is_a_marker(*path)) continue;
        markers++;
        pid_t id = (pid_t)strtol(*path + strlen("/proc/self/task/"), NULL, 10);
        cr_assert(sched_getaffinity(id, sizeof theirs, &theirs) == 0 && CPU_EQUAL(&theirs, &all));
    }
    globfree(&tasks);
    cr_assert_eq(markers, 1);
}

static sumac_assets *cache;
static sumac_ref counted;
static sumac_asset loaded;

static void do_everything(void *object) {
    (void)object;
    sumac_gc_add_root(new_actor("successor"));
    for (int i = 0; i < 20000; i++) new_actor(NULL); /* so that the table grows */
    sumac_release(&counted);
    sumac_asset_release(cache, loaded);
    loaded = sumac_asset_load(cache, NULL, "next");
    sumac_gc_request();
    sumac_end_frame(0);
}

static void log_release(sumac_ref *ref) {
    (void)ref;
    log_event("released", "");
}

Test(gc, destructors_may_allocate_release_and_load_even_during_shutdown) {
    const sumac_gc_class *type = DEFINE("reentrant", 1, .finish_destroy = do_everything);
    sumac_flag_current_allocs();
    cache = sumac_assets_create(0);
    sumac_assets_add_loader(cache, "", &(struct sumac_loader){0}, sizeof(struct sumac_loader));
    loaded = sumac_asset_load(cache, NULL, "first");
    sumac_ref_init(&counted, log_release);
    sumac_retain(&counted);
    sumac_gc_add_root(sumac_gc_new(type));
    sumac_gc_new(type);
    cr_assert_eq(collect_and_sweep(), 1);
    sumac_end_frame(0);
    cr_assert(gc_stats().live == 2 && sumac_assets_list(cache, NULL, 0) == 1);
    cr_assert_str_eq(sumac_asset_key(cache, loaded), "next");
    sumac_gc_shutdown();
    sumac_assets_destroy(cache);
    size_t unflagged = sumac_count_unflagged_allocs();
    EXPECT_EVENTS("begin:successor finish:successor released free:successor begin:successor "
                  "finish:successor free:successor");
    cr_assert_eq(unflagged, 0);
}

static pthread_t frame_thread;
static atomic_int freed_elsewhere;

static void note_thread(void *object) {
    (void)object;
    freed_elsewhere += !pthread_equal(pthread_self(), frame_thread);
}

Test(gc, freeing_can_be_left_to_a_background_thread) {
    const sumac_gc_class *type = DEFINE("buffer", 64, .free_members = note_thread);
    frame_thread = pthread_self();
    sumac_flag_current_allocs();
    CONFIGURE(free_in_background, true);
    for (int i = 0; i < 5000; i++) sumac_gc_new(type);
    collect_and_sweep();
    cr_assert(!sumac_count_unflagged_allocs() && freed_elsewhere == 5000);
    sumac_gc_shutdown();
}

static sem_t has_entered, may_leave;

static void *build_slowly(void *unused) {
    sumac_gc_enter();
    struct actor *actor = new_actor("unfinished");
    sem_post(&has_entered);
    sem_wait(&may_leave);
    sumac_gc_add_root(actor);
    sumac_gc_leave();
    return unused;
}

Test(gc, a_guarded_thread_puts_off_ten_frames_of_collection) {
    pthread_t thread;
    sem_init(&has_entered, 0, 0);
    sem_init(&may_leave, 0, 0);
    pthread_create(&thread, NULL, build_slowly, NULL);
    sem_wait(&has_entered);
    sumac_gc_request();
    for (int frame = 0; frame < 10; frame++) sumac_end_frame(0);
    cr_assert_eq(gc_stats().collections, 0);
    sem_post(&may_leave);
    sumac_end_frame(0);
    cr_assert(gc_stats().collections == 1 && gc_stats().live == 1);
    pthread_join(thread, NULL);
}

static atomic_int builders;

static void *build_lists(void *unused) {
    sumac_gc_weak kept = {0}, dropped = {0};
    for (int round = 0; round < 100; round++) {
        sumac_gc_enter();
        struct actor *old = sumac_gc_weak_get(kept), *head = NULL;
        struct actor *stale = sumac_gc_weak_get(dropped);
        REQUIRE(!round || (old && sumac_gc_is_valid(old->left)));
        REQUIRE(!stale || stale->is_busy);
        sumac_gc_remove_root(old);
        if (old) old->is_busy = true;
        for (int i = 0; i < 100; i++) {
            struct actor *actor = new_actor(NULL);
            actor->left = head;
            head = actor;
        }
        sumac_gc_add_root(head);
        dropped = kept;
        kept = sumac_gc_weak_of(head);
        sumac_gc_leave();
        usleep(50);
    }
    builders--;
    return unused;
}

Test(gc, guarded_threads_create_objects_while_frames_collect) {
    pthread_t threads[2];
    builders = 2;
    for (int i = 0; i < 2; i++) pthread_create(&threads[i], NULL, build_lists, NULL);
    while (builders) {
        collect_and_sweep();
        usleep(50);
    }
    for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
    collect_and_sweep();
    cr_assert_eq(gc_stats().live, 200);
}
