/* Which record a thread gets, as other threads come and go. */
#include "os/thread.h"
#include "os/threads/thread_registry.h"

#include <criterion/criterion.h>
#include <pthread.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

static struct thread_record records[8];
static size_t created, most_records = COUNT_OF(records);

static struct thread_record *create(unsigned kind) {
    (void)kind;
    return created < most_records ? &records[created++] : NULL;
}

static struct thread_registry registry = {.create = create, .owners_checked = 1};

static struct thread_record *attach_to(unsigned kind) {
    return thread_registry_attach(&registry, kind, thread_registry_self());
}

static void *attach(void *id) {
    *(struct os_thread_id *)id = os_this_thread();
    return attach_to(0);
}

/* The record of a thread that has ended without abandoning it. */
static struct thread_record *attach_and_end(void) {
    pthread_t thread;
    struct os_thread_id id;
    void *record;
    cr_assert_eq(pthread_create(&thread, NULL, attach, &id), 0);
    pthread_join(thread, &record);
    while (!os_thread_is_gone(id)) sched_yield();
    return record;
}

Test(thread_registry, a_living_owner_keeps_its_record_until_it_abandons_it) {
    struct thread_record *own = attach_to(0);
    thread_registry_check_owner(&registry, own);
    cr_assert_neq(attach_and_end(), own);
    thread_registry_abandon(&registry, own);
    cr_assert_eq(attach_and_end(), own);
}

Test(thread_registry, records_of_threads_that_ended_unnoticed_are_used_again) {
    for (int i = 0; i < 20; i++) cr_assert_eq(attach_and_end(), &records[0]);
}

Test(thread_registry, with_no_memory_every_owner_is_checked_and_no_shared_record_is_taken) {
    struct thread_record shared[4] = {0};
    struct thread_record *left = attach_and_end();
    for (size_t i = 0; i < COUNT_OF(shared); i++)
        thread_registry_add(&registry, &shared[i], 0, OWNER_EVERYONE);
    most_records = 0;
    cr_assert_eq(attach_to(0), left);
    cr_assert_null(attach_and_end());
}

Test(thread_registry, a_forked_child_keeps_only_its_own_record) {
    struct thread_record *own = attach_to(0), *other = attach_and_end();
    pid_t child = fork();
    if (child == 0) {
        thread_registry_after_fork(&registry, &own);
        _exit(own->owner == thread_registry_self() && attach_to(0) == other ? 0 : 1);
    }
    int status;
    waitpid(child, &status, 0);
    cr_assert_eq(status, 0);
}

Test(thread_registry, an_abandoned_record_goes_only_to_a_thread_that_wants_its_kind) {
    struct thread_record *first = attach_to(1);
    thread_registry_abandon(&registry, first);
    cr_assert_neq(attach_to(0), first);
    cr_assert_eq(attach_to(1), first);
}
