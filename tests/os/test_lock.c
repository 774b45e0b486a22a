#include "kit/other_thread.h"
#include "os/clock.h"
#include "os/lock.h"
#include "os/threads/mutex.h"
#include "os/threads/pause.h"

#include <criterion/criterion.h>
#include <signal.h>
#include <unistd.h>

TestSuite(lock, .timeout = 120);

enum { CONTENDERS = 4, TURNS = 20000 };
static struct os_lock lock;
static volatile long turns_taken;

static void *contend(void *unused) {
    errno = EDOM;
    for (int i = 0; i < TURNS; i++) {
        if (i % 2 || !os_try_lock(&lock)) os_lock(&lock);
        long seen = turns_taken;
        if (i % 1000 == 0) usleep(100); /* so that the others go to sleep */
        turns_taken = seen + 1;
        os_unlock(&lock);
    }
    return errno == EDOM && !os_in_locked_section() ? unused : &lock;
}

Test(lock, admits_one_thread_wakes_every_sleeper_and_leaves_errno_alone) {
    pthread_t threads[CONTENDERS];
    for (int i = 0; i < CONTENDERS; i++) pthread_create(&threads[i], NULL, contend, NULL);
    for (int i = 0; i < CONTENDERS; i++) {
        void *fault;
        pthread_join(threads[i], &fault);
        cr_assert_null(fault);
    }
    cr_assert_eq(turns_taken, CONTENDERS * TURNS);
}

Test(lock, the_forking_thread_passes_through_the_locks_that_it_holds) {
    os_lock(&lock);
    cr_assert(os_in_locked_section() && !os_try_lock(&lock));
    os_set_holds_every_lock(true);
    cr_assert_not(os_in_locked_section());
    os_lock(&lock);
    os_unlock(&lock);
    os_set_holds_every_lock(false);
    cr_assert_not(os_try_lock(&lock));
    os_unlock(&lock);
    cr_assert(!os_in_locked_section() && os_try_lock(&lock));
}

static void take(void *unused) {
    (void)unused;
    os_lock(&lock);
}

static void release(void *unused) {
    (void)unused;
    os_unlock(&lock);
}

Test(lock, a_bounded_wait_ends_while_the_holder_sleeps) {
    static struct idler holder;
    on_idler(&holder, take, NULL);
    cr_assert_not(os_lock_briefly(&lock));
    cr_assert_not(os_lock_by(&lock, os_now_ns() + 20000000));
    cr_assert_not(os_in_locked_section());
    on_idler(&holder, release, NULL);
    cr_assert(os_lock_by(&lock, os_now_ns() + 20000000) && os_in_locked_section());
    os_unlock(&lock);
    idler_end(&holder);
}

Test(lock, a_stalled_holder_is_waited_for_only_once) {
    static struct idler holder;
    for (int round = 0; round < 2; round++) {
        on_idler(&holder, take, NULL);
        cr_assert_not(os_lock_unless_stalled(&lock));
        cr_assert_eq(lock.state, LOCK_STALLED);
        on_idler(&holder, release, NULL);
        cr_assert(os_lock_unless_stalled(&lock));
        os_unlock(&lock);
    }
    idler_end(&holder);
}

static uint64_t limits[8];
static size_t attempts, releases;

static bool is_blocked(int signal) {
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    return sigismember(&mask, signal);
}

static bool take_at_the_fourth_attempt(uint64_t limit_ns) {
    limits[attempts++] = limit_ns;
    return attempts == 4;
}

static void count_release(void) {
    releases++;
}

Test(lock, a_pause_grows_more_patient_and_blocks_signals_only_while_it_lasts) {
    cr_assert_not(os_begin_pause(take_at_the_fourth_attempt, 1) || is_blocked(SIGPWR));
    cr_assert(os_begin_pause(take_at_the_fourth_attempt, PAUSE_UNTIL_DONE));
    cr_assert(limits[0] == limits[1] && limits[1] < limits[2] && limits[2] < limits[3]);
    cr_assert(os_begin_pause(take_at_the_fourth_attempt, 1) && attempts == 4);
    os_end_pause(count_release);
    cr_assert(os_holds_every_lock() && is_blocked(SIGPWR) && !is_blocked(SIGSEGV) && !releases);
    os_end_pause(count_release);
    cr_assert(!os_holds_every_lock() && !is_blocked(SIGPWR) && releases == 1);
}

static int cancel_state(void) {
    int state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    pthread_setcancelstate(state, NULL);
    return state;
}

Test(lock, a_mutex_refuses_its_holder_who_cannot_be_cancelled) {
    static struct os_mutex mutex = OS_MUTEX_FREE;
    cr_assert(os_mutex_lock(&mutex));
    cr_assert_not(os_mutex_lock(&mutex));
    cr_assert_eq(cancel_state(), PTHREAD_CANCEL_DISABLE);
    os_mutex_unlock(&mutex);
    cr_assert_eq(cancel_state(), PTHREAD_CANCEL_ENABLE);
}
