/* Threads, the environment and symbols. */
#include "kit/other_thread.h"
#include "os/elf/symbols.h"
#include "os/process/environment.h"
#include "os/process/helper.h"
#include "os/thread.h"

#include <criterion/criterion.h>
#include <dlfcn.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

static void mark_ended(void *id) {
    ((struct os_thread_id *)id)[1] = os_this_thread();
}

static void introduce(void *id) {
    *(struct os_thread_id *)id = os_this_thread();
    os_watch_thread(id);
}

static cpu_set_t own_processors(void) {
    cpu_set_t allowed = {0};
    sched_getaffinity(0, sizeof allowed, &allowed);
    return allowed;
}

/* Returns the processors that the thread had before. */
static cpu_set_t start_and_pin(void) {
    cpu_set_t at_start = own_processors(), one = {0};
    os_note_processors();
    os_note_priority();
    CPU_SET(sched_getcpu(), &one);
    cr_assert_eq(sched_setaffinity(0, sizeof one, &one), 0);
    return at_start;
}

Test(thread, processors_can_be_counted_before_start_up) {
    cpu_set_t allowed = own_processors();
    cr_assert_eq(os_processor_count(), (unsigned)CPU_COUNT(&allowed));
}

Test(thread, pinning_does_not_change_the_count_of_processors) {
    cpu_set_t at_start = start_and_pin();
    cr_assert_eq(os_processor_count(), (unsigned)CPU_COUNT(&at_start));
}

static int expect_usual_scheduling(void *processors) {
    cpu_set_t allowed = own_processors();
    bool is_usual =
        CPU_EQUAL(&allowed, (cpu_set_t *)processors) && sched_getscheduler(0) != SCHED_BATCH;
    return is_usual ? 0 : EINVAL;
}

Test(thread, helper_processes_are_not_scheduled_like_their_caller) {
    cpu_set_t at_start = start_and_pin();
    cr_assert_eq(sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0}), 0);
    cr_assert_eq(helper_run(expect_usual_scheduling, &at_start, -1), 0);
    cr_assert_eq(helper_wait(helper_start_copy(expect_usual_scheduling, &at_start, -1)), 0);
    cr_assert_eq(expect_usual_scheduling(&at_start), EINVAL, "the caller is left as it was");
}

Test(thread, its_end_is_announced_and_can_be_asked_about) {
    struct os_thread_id id[2] = {0};
    struct idler idler = {0};
    os_on_thread_exit(mark_ended);
    on_idler(&idler, introduce, id);
    cr_assert(!os_thread_is_gone(id[0]) && !id[1].thread);
    idler_end(&idler);
    cr_assert_eq(id[1].thread, id[0].thread);
    for (int i = 0; i < 10000 && !os_thread_is_gone(id[0]); i++) usleep(1000);
    cr_assert(os_thread_is_gone(id[0]));
    /* As seen from a child that was forked without handlers, where it may be the survivor. */
    cr_assert_not(os_thread_is_gone((struct os_thread_id){getppid(), id[0].thread}));
}

/* "" if it is not set. */
static const char *read_early(const char *name) {
    static char value[64 * KB];
    struct text text = text_in(value, sizeof value);
    char **saved = environ;
    environ = NULL;
    os_environment(name, &text);
    environ = saved;
    return value;
}

Test(environment, is_read_from_the_kernel_before_libc_has_it) {
    cr_assert_not_null(getenv("PATH"));
    cr_assert_str_eq(read_early("PATH"), getenv("PATH"));
    cr_assert_str_eq(read_early("PAT"), "");
    cr_assert_str_eq(read_early("ATH"), "");
    cr_assert_str_eq(read_early("PATH_"), "");
}

Test(environment, only_the_whole_name_matches) {
    char value[8];
    struct text text = text_in(value, sizeof value);
    setenv("SUMAC_TEST_NAME_LONGER", "no", 1);
    cr_assert_not(os_environment("SUMAC_TEST_NAME", &text));
    setenv("SUMAC_TEST_NAME", "a=%s", 1);
    cr_assert(os_environment("SUMAC_TEST_NAME", &text));
    cr_assert_str_eq(value, "a=%s");
}

Test(symbols, agree_with_dlsym) {
    void *libc = dlopen("libc.so.6", RTLD_NOW);
    const char *names[] = {"malloc", "free", "mallinfo", "malloc_usable_size", "puts"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        cr_assert_eq(os_libc_definition(names[i]), dlsym(libc, names[i]), "%s", names[i]);
        cr_assert_eq(os_first_definition(names[i]), dlsym(RTLD_DEFAULT, names[i]), "%s", names[i]);
    }
    cr_assert_null(os_first_definition("no_such_function"));
    cr_assert_null(os_definition_beside("malloc", "no_such_function"));
}

Test(symbols, static_data_is_in_a_module_and_the_stack_is_not) {
    static int data = 1;
    cr_assert(image_at((uintptr_t)&data, &(struct image){0}) &&
              image_at((uintptr_t) "text", &(struct image){0}) &&
              image_at((uintptr_t)&environ, &(struct image){0}));
    cr_assert_not(image_at((uintptr_t)__builtin_frame_address(0), &(struct image){0}));
}

Test(environment, a_prefix_reaches_a_variable_whether_it_was_set_or_not) {
    setenv("SUMAC_TEST_SET", "old", 1);
    os_environment_prepend("SUMAC_TEST_SET", "new,");
    os_environment_prepend("SUMAC_TEST_UNSET", "new,");
    cr_assert_str_eq(getenv("SUMAC_TEST_SET"), "new,old");
    cr_assert_str_eq(getenv("SUMAC_TEST_UNSET"), "new,");
    cr_assert_not_null(getenv("PATH"));
    clearenv();
    os_environment_prepend("SUMAC_TEST_SET", "alone");
    cr_assert_str_eq(environ[0], "SUMAC_TEST_SET=alone");
    cr_assert_null(environ[1]);
}
