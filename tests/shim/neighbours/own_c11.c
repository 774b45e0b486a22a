/* A library that builds C11's threads on pthread_create, with result codes of its own, as
 * TinyCThread does. It uses them at once, and ends the process with the verdict. */
#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

enum { OWN_ERROR, OWN_SUCCESS };

int thrd_create(pthread_t *thread, void *(*run)(void *), void *argument);

int thrd_create(pthread_t *thread, void *(*run)(void *), void *argument) {
    return pthread_create(thread, NULL, run, argument) == 0 ? OWN_SUCCESS : OWN_ERROR;
}

static void *count_run(void *runs) {
    ++*(int *)runs;
    return NULL;
}

__attribute__((constructor)) static void use_a_thread(void) {
    __typeof__(thrd_create) *create = dlsym(RTLD_DEFAULT, "thrd_create");
    pthread_t thread;
    int runs = 0;
    if (create(&thread, count_run, &runs) != OWN_SUCCESS) _exit(1);
    _exit(pthread_join(thread, NULL) == 0 && runs == 1 ? 42 : 2);
}
