/* Running a job on another thread while this one waits. */
#pragma once

#include <pthread.h>
#include <semaphore.h>

typedef void job_fn(void *context);

/* The thread has ended by the time this returns. */
void on_new_thread(job_fn *job, void *context);

/* A thread that sleeps between jobs. Zero is one that has not started yet. */
struct idler {
    pthread_t thread;
    sem_t asked, done;
    job_fn *job;
    void *context;
};

void on_idler(struct idler *idler, job_fn *job, void *context);
void idler_end(struct idler *idler);
