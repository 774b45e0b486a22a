#include "case.h"

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/wait.h>

enum { SKIPPED = 77 };

void fail(const char *file, int line, const char *format, ...) {
    char message[512];
    int length = snprintf(message, sizeof message, "%s:%d: ", file, line);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message + length, sizeof message - length, format, arguments);
    va_end(arguments);
    _exit(write(STDERR_FILENO, message, strlen(message)) < 0 ? 2 : 1);
}

void skip(const char *reason) {
    _exit(write(STDERR_FILENO, reason, strlen(reason)) < 0 ? 2 : SKIPPED);
}

size_t os_page(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

long process_status(const char *field) {
    char text[4096] = "";
    int file = open("/proc/self/status", O_RDONLY);
    MUST(file >= 0 && read(file, text, sizeof text - 1) > 0);
    close(file);
    const char *line = strstr(text, field);
    MUST(line);
    return strtol(line + strlen(field), NULL, 10);
}

/* statm would be shorter, but under an emulator it counts in the host's OS pages. */
long resident_mb(void) {
    return process_status("VmRSS:") / 1024;
}

long status_of(long thread, const char *field) {
    char path[60], text[4096] = "";
    snprintf(path, sizeof path, "/proc/self/task/%ld/status", thread);
    int file = open(path, O_RDONLY);
    const char *line = read(file, text, sizeof text - 1) > 0 ? strstr(text, field) : NULL;
    close(file);
    return line ? strtol(line + strlen(field), NULL, 10) : -1;
}

long thread_with(const char *status_line) {
    long found = 0;
    DIR *threads = opendir("/proc/self/task");
    MUST(threads);
    for (struct dirent *entry; (entry = readdir(threads));) {
        long thread = strtol(entry->d_name, NULL, 10);
        if (status_of(thread, status_line) == 0) found = thread;
    }
    closedir(threads);
    return found;
}

void *filled(size_t size, int value) {
    void *block = malloc(size);
    CHECK(block, "malloc(%zu) failed", size);
    return memset(block, value, size);
}

bool holds(const void *block, size_t size, int value) {
    const unsigned char *bytes = block;
    return !size || (bytes[0] == (unsigned char)value && memcmp(bytes, bytes + 1, size - 1) == 0);
}

void exercise_heap(void) {
    for (size_t size = 2; size <= MB / 2; size *= 8) {
        void *zeroed = calloc(1, size), *grown = realloc(filled(size, 'g'), 2 * size);
        CHECK(zeroed && holds(zeroed, size, 0), "calloc of %zu bytes failed", size);
        CHECK(grown && holds(grown, size, 'g'), "realloc of %zu bytes failed", size);
        free(zeroed);
        free(grown);
    }
}

void *exercise_as_thread(void *unused) {
    exercise_heap();
    return unused;
}

pthread_t start_thread(void *(*function)(void *), void *argument) {
    pthread_t thread;
    MUST(pthread_create(&thread, NULL, function, argument) == 0);
    return thread;
}

void run_in_thread(void *(*function)(void *), void *argument) {
    MUST(pthread_join(start_thread(function, argument), NULL) == 0);
}

void expect_success_of(pid_t child) {
    int status = 0;
    MUST(child > 0 && waitpid(child, &status, 0) == child);
    CHECK(status == 0, "a child ended with status %#x", status);
}

void run_in_child(void (*function)(size_t), size_t argument) {
    pid_t child = fork();
    if (!child) {
        function(argument);
        _exit(0);
    }
    int status = 0;
    MUST(child > 0 && waitpid(child, &status, 0) == child);
    CHECK(WIFEXITED(status), "a child ended with status %#x", status);
    if (status) _exit(WEXITSTATUS(status));
}

static pthread_t churners[2];
static void *_Atomic churned[128]; /* each exchange pairs with the one before it */
static atomic_bool churn_stopped;  /* guards no data */

static void *churn(void *thread) {
    unsigned seed = (unsigned)(uintptr_t)thread;
    while (!churn_stopped) {
        void *block = malloc((size_t)24 << rand_r(&seed) % 16);
        MUST(block);
        free(atomic_exchange(&churned[rand_r(&seed) % COUNT_OF(churned)], block));
    }
    return NULL;
}

void start_churn(void) {
    for (size_t i = 0; i < COUNT_OF(churners); i++) churners[i] = start_thread(churn, &churners[i]);
}

void stop_churn(void) {
    churn_stopped = true;
    for (size_t i = 0; i < COUNT_OF(churners); i++) pthread_join(churners[i], NULL);
    free_churned_blocks();
}

void free_churned_blocks(void) {
    for (size_t i = 0; i < COUNT_OF(churned); i++) free(atomic_exchange(&churned[i], NULL));
}

void *load_plugin(const char *name, int flags) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "$ORIGIN/lib%s.so", name);
    void *plugin = dlopen(path, RTLD_NOW | flags);
    CHECK(plugin, "%s", dlerror());
    return plugin;
}

void *symbol_of(void *plugin, const char *name) {
    void *symbol = dlsym(plugin, name);
    CHECK(symbol, "%s", dlerror());
    return symbol;
}
