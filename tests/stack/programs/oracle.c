/* Preloaded into any program, this captures the stack of each allocation as the tracker would, and
 * compares it with backtrace(). The blocks themselves come from glibc. At exit it adds a line of
 * counts to the file named by ORACLE_REPORT.
 *
 * ORACLE_EVERY=N compares only every N-th stack, since backtrace() is slow. */
#include "agree.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);

static unsigned long every; /* 0 until the constructor has run */
static _Atomic unsigned long captures, frames, verdicts[DIFFERS + 1];
static _Thread_local struct stack_thread thread;
static _Thread_local bool is_comparing;

static NOINLINE void observe(const void *caller) {
    if (!every || is_comparing) return;
    KEEP_ERRNO();
    uint32_t stack = stack_capture(&thread, caller);
    if (captures++ % every) return;
    is_comparing = true;
    verdicts[agree_with_backtrace(stack, caller)]++;
    frames += depth_of(stack);
    is_comparing = false;
}

EXPORT void *malloc(size_t size) {
    observe(__builtin_return_address(0));
    return __libc_malloc(size);
}

EXPORT void *calloc(size_t nmemb, size_t size) {
    observe(__builtin_return_address(0));
    return __libc_calloc(nmemb, size);
}

EXPORT void *realloc(void *ptr, size_t size) {
    observe(__builtin_return_address(0));
    return __libc_realloc(ptr, size);
}

__attribute__((constructor)) static void start(void) {
    agree_start();
    stack_start(1024 * MB);
    pthread_atfork(NULL, NULL, stack_after_fork);
    const char *setting = getenv("ORACLE_EVERY");
    every = setting ? strtoul(setting, NULL, 10) : 1;
}

__attribute__((destructor)) static void report(void) {
    every = 0;
    const char *path = getenv("ORACLE_REPORT");
    FILE *file = path ? fopen(path, "a") : NULL;
    if (!file) return;
    fprintf(file, "captures=%lu agree=%lu further=%lu differ=%lu frames=%lu depot=%u\n", captures,
            verdicts[AGREES], verdicts[GOES_FURTHER], verdicts[DIFFERS], frames, stack_count());
    fclose(file);
}
