/* quitter HOW LEAKS [STATUS] loses LEAKS blocks, and ends in one of many ways. It is built without
 * optimisation, so that the blocks' addresses stay in frames that have returned. */
#include <err.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_LEAKS = 200, RACERS = 4 };

static void *freed_by_handler;
static int status;

static void leak(int count) {
    void *blocks[MOST_LEAKS];
    while (count) blocks[MOST_LEAKS - count--] = malloc(100);
    (void)blocks;
} /* NOLINT(clang-analyzer-unix.Malloc): they are meant to be lost */

static void tidy(void) {
    free(freed_by_handler);
}

static void end_now(void) {
    _exit(status);
}

static void on_signal(int number) {
    (void)number;
    end_now();
}

/* The main thread may be in pthread_create when another ends the game. Those frames are live, so
 * old addresses in their unused words would hold blocks. */
static void erase_stack(void) {
    volatile char bytes[32768];
    for (size_t i = 0; i < sizeof bytes; i++) bytes[i] = 0;
    (void)bytes[0];
}

static void *race(void *unused) {
    end_now();
    return unused;
}

static void end_children(void) {
    for (int is_vfork = 0; is_vfork < 2; is_vfork++) {
        int result;
        pid_t child = is_vfork ? vfork() : fork(); /* NOLINT: vfork is what is tested */
        if (!child) _exit(0);
        if (waitpid(child, &result, 0) != child || result != 0) abort();
    }
}

/* The block is held by nothing but this frame, which is still alive. */
static void hold_and_end(int by_libc) {
    void *volatile held = malloc(55);
    if (by_libc) errx(status, "%s", held ? "over" : "no memory");
    exit(status);
}

int main(int count, char **arguments) {
    if (count < 3) return 2;
    const char *how = arguments[1];
    status = count > 3 ? (int)strtol(arguments[3], NULL, 10) : 0;
    fputs("never flushed by _exit", stdout);
    leak((int)strtol(arguments[2], NULL, 10));
    if (!strcmp(how, "exit")) exit(status);
    if (!strcmp(how, "_Exit")) _Exit(status);
    if (!strcmp(how, "hold-exit") || !strcmp(how, "hold-errx")) hold_and_end(!!strstr(how, "errx"));
    if (!strcmp(how, "quick_exit")) {
        freed_by_handler = malloc(10);
        at_quick_exit(tidy);
        quick_exit(status);
    }
    if (!strcmp(how, "atexit")) atexit(end_now);
    if (!strcmp(how, "signal")) signal(SIGTERM, on_signal), raise(SIGTERM);
    if (!strcmp(how, "children")) end_children();
    if (!strcmp(how, "threads")) erase_stack();
    for (int i = 0; !strcmp(how, "threads") && i < RACERS; i++)
        pthread_create(&(pthread_t){0}, NULL, race, NULL);
    if (!strcmp(how, "return") || !strcmp(how, "atexit")) return status;
    _exit(status);
}
