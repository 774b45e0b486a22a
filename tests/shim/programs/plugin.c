/* A plugin in C, which the cases in cases/plugins.c load. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static __thread char scratch[4096]; /* the loader allocates this for each thread */

void *plugin_make(size_t size) {
    void *block = malloc(size);
    scratch[size % sizeof scratch]++;
    return block ? memset(block, 'p', size) : NULL;
}

void *plugin_resize(void *block, size_t size) {
    return realloc(block, size);
}

void plugin_free(void *block) {
    free(block);
}

/* The block comes from inside libc. */
void plugin_use_libc(void) {
    free(strdup("text"));
}

static void *allocate(void *unused) {
    free(malloc(100)); /* not plugin_make: in glibc 2.31, thread-local data takes that lock */
    pthread_atfork(NULL, NULL, NULL);
    return unused;
}

/* The loader's lock is held meanwhile, so neither of the thread's calls may need it. */
static void wait_for_a_thread(void) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, allocate, NULL) || pthread_join(thread, NULL)) abort();
}

__attribute__((constructor)) static void load(void) {
    wait_for_a_thread();
}

__attribute__((destructor)) static void unload(void) {
    wait_for_a_thread();
}
