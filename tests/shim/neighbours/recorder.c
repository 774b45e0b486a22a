/* Wraps the calls that a heap would make, and allocates in each, as a tracer that keeps notes does.
 * It ends the process if one of them is entered again from inside that allocation. */
#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

static __thread __attribute__((tls_model("initial-exec"))) bool is_recording;

static void record(void) {
    if (is_recording) _exit(42);
    is_recording = true;
    static __thread __attribute__((tls_model("initial-exec"))) void *volatile notes[8];
    for (size_t i = 0; i < sizeof notes / sizeof *notes; i++) notes[i] = calloc(1, 3 << 20);
    for (size_t i = 0; i < sizeof notes / sizeof *notes; i++) free(notes[i]);
    is_recording = false;
}

/* All take up to seven words and return one. */
#define WRAP(name)                                                                                 \
    long wrapped_##name(long, long, long, long, long, long, long) __asm__(#name);                  \
    long wrapped_##name(long a, long b, long c, long d, long e, long f, long g) {                  \
        record();                                                                                  \
        return ((__typeof__(wrapped_##name) *)dlsym(RTLD_NEXT, #name))(a, b, c, d, e, f, g);       \
    }

WRAP(mmap64)
WRAP(munmap)
WRAP(mremap)
WRAP(madvise)
WRAP(mincore)
WRAP(mprotect)
WRAP(syscall)
WRAP(clock_gettime)
WRAP(getrlimit64)
WRAP(sched_getaffinity)
WRAP(getpid)
WRAP(getpagesize)
WRAP(readlink)
