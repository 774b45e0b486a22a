#include "support.h"

#include <signal.h>
#include <stdarg.h>
#include <string.h>
#include <time.h>

enum { MOST_SITES = 4 };

void *bookkeeping_alloc(size_t count, size_t size) {
    sumac_begin_internal();
    void *block = sumac_calloc(count, size);
    sumac_end_internal();
    return block;
}

void *bookkeeping_resize(void *block, size_t count, size_t size) {
    if (count > SIZE_MAX / size) return NULL;
    sumac_begin_internal();
    block = sumac_realloc(block, count * size);
    sumac_end_internal();
    return block;
}

bool helper_thread_start(pthread_t *thread, const char *name, void *(*work)(void *),
                         void *argument) {
    sigset_t all, before;
    sigfillset(&all);
    /* These threads run the game's callbacks, so its crash handler must still work on them. */
    static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS};
    for (size_t i = 0; i < ARRAY_LENGTH(faults); i++) sigdelset(&all, faults[i]);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    sumac_begin_internal();
    bool started = pthread_create(thread, NULL, work, argument) == 0;
    sumac_end_internal();
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (started) pthread_setname_np(*thread, name);
    return started;
}

uint64_t monotonic_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000u + (uint64_t)now.tv_nsec;
}

void misuse_report(const struct sumac_labelled_site *sites, size_t count, const char *format, ...) {
    struct sumac_labelled_site all[MOST_SITES];
    for (size_t i = 0; i < count; i++) all[i] = sites[i];
    all[count].label = "noticed at";
    all[count].site = sumac_capture_site(SUMAC_CALLER, NULL, 0);
    va_list arguments;
    va_start(arguments, format);
    checks_complain(all, count + 1, format, arguments);
    va_end(arguments);
}

void versioned_write(void *into, size_t into_size, const void *from, size_t from_size) {
    memset(into, 0, into_size);
    if (from) memcpy(into, from, smaller(into_size, from_size));
}

bool versioned_read(void *into, size_t into_size, const void *from, size_t from_size) {
    versioned_write(into, into_size, from, from_size);
    for (size_t i = into_size; from && i < from_size; i++)
        if (((const char *)from)[i]) return false;
    return true;
}

void print_escaped(const char *text, FILE *stream) {
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        bool is_c1_control = at[0] == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0;
        if (is_c1_control)
            fprintf(stream, "\\u%04x", *++at);
        else if (*at < ' ' || *at == 0x7f)
            fprintf(stream, "\\x%02x", *at);
        else
            fputc(*at, stream);
    }
}
