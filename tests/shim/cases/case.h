/* A case is something that programs do on glibc's malloc, and so must be able to do on Sumac.
 *
 * Cases use only libc's and C++'s names, and each runs in a process of its own: PROGRAM CASE. It
 * passes by exiting with 0. Every case also runs on glibc, to prove that the case is valid, except
 * where the program "kernel" asks more of Sumac than glibc gives. */
#pragma once

#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>
#include <unistd.h>

#ifdef __cplusplus
extern "C" {
#endif

#if !__GLIBC_PREREQ(2, 33)
#define mallinfo2 mallinfo
#endif

#define KB ((size_t)1 << 10)
#define MB ((size_t)1 << 20)
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

struct test_case {
    const char *name;
    void (*run)(void);
    void (*prepare)(void); /* runs before any constructor, and so before the first heap call */
};

#define PREPARED_CASE(name, prepare)                                                               \
    static void name(void);                                                                        \
    static const struct test_case name##_case = {#name, name, prepare};                            \
    __attribute__((used, section("cases"))) static const struct test_case *name##_entry =          \
        &name##_case;                                                                              \
    static void name(void)
#define CASE(name) PREPARED_CASE(name, NULL)

/* A failed check reports itself without using the heap, which may be damaged. */
#define CHECK(condition, ...) ((condition) ? (void)0 : fail(__FILE__, __LINE__, __VA_ARGS__))
#define MUST(condition) CHECK(condition, "not true: %s", #condition)
__attribute__((noreturn, format(printf, 3, 4))) void fail(const char *file, int line,
                                                          const char *format, ...);
/* Ends a case that this machine does not allow. CI accepts only the skips that it lists. */
__attribute__((noreturn)) void skip(const char *reason);

/* Fails if the process has another allocator than $CASE_HEAP says: glibc, fast or tracked. */
void check_heap_in_use(void);

/* The number after a name such as "Threads:" in /proc/self/status. It does not use the heap. */
long process_status(const char *field);
long resident_mb(void);
size_t os_page(void);

/* The number after a field of a thread's status, or -1 if there is no such field. It does not use
 * the heap, which would wake the background thread. */
long status_of(long thread, const char *field);
/* The id of a thread whose status has this line, or 0. */
long thread_with(const char *status_line);

/* A block with every byte set to `value`, and the test that it still is so. */
void *filled(size_t size, int value);
bool holds(const void *block, size_t size, int value);

/* Makes, resizes, checks and frees blocks from a few bytes to a megabyte. */
void exercise_heap(void);
void *exercise_as_thread(void *unused);

pthread_t start_thread(void *(*function)(void *), void *argument);
void run_in_thread(void *(*function)(void *), void *argument);
void expect_success_of(pid_t child);
/* For a measurement that needs a heap with no past. The case fails or is skipped with the child. */
void run_in_child(void (*function)(size_t), size_t argument);

/* Threads that allocate and free each other's blocks until they are stopped. */
void start_churn(void);
void stop_churn(void);
/* Frees the blocks that those threads have not freed yet. */
void free_churned_blocks(void);

/* Loads a plugin that was built beside the program. */
void *load_plugin(const char *name, int flags);
void *symbol_of(void *plugin, const char *name);

#ifdef __cplusplus
}
#endif
