#include "other_thread.h"

#include "require.h"

static void await(sem_t *semaphore) {
    while (sem_wait(semaphore) != 0) continue;
}

static void *serve(void *argument) {
    struct idler *idler = argument;
    for (await(&idler->asked); idler->job; await(&idler->asked)) {
        idler->job(idler->context);
        sem_post(&idler->done);
    }
    return NULL;
}

void on_idler(struct idler *idler, job_fn *job, void *context) {
    if (!idler->job) {
        sem_init(&idler->asked, 0, 0);
        sem_init(&idler->done, 0, 0);
        REQUIRE(pthread_create(&idler->thread, NULL, serve, idler) == 0, "cannot start a thread");
    }
    idler->job = job;
    idler->context = context;
    sem_post(&idler->asked);
    await(&idler->done);
}

void idler_end(struct idler *idler) {
    if (!idler->job) return;
    idler->job = NULL;
    sem_post(&idler->asked);
    pthread_join(idler->thread, NULL);
}

void on_new_thread(job_fn *job, void *context) {
    struct idler idler = {0};
    on_idler(&idler, job, context);
    idler_end(&idler);
}
