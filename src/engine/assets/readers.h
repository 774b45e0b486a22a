/* The threads that run the loaders' `read` step for one cache, and the releases that other threads
 * post to it. One lock guards both. Nothing is allocated under the lock, and the game is never
 * called under it. These functions are for the cache's thread, unless they say otherwise. */
#pragma once

#include "../common/worker.h"
#include "load.h"

struct readers {
    pthread_mutex_t lock;
    pthread_cond_t has_work, has_read;
    struct link queued, returned; /* the loads that wait to be read, and those that have been */
    struct remote_release *releases;
    bool stopping;

    /* Only for the cache's thread. The threads start with the first asynchronous load. */
    unsigned wanted, running;
    pthread_t *threads;
};

void readers_init(struct readers *readers, unsigned threads);

/* Waits for the reads that are under way. Their loads are then in `returned`. */
void readers_stop(struct readers *readers);
void readers_destroy(struct readers *readers);

/* Does nothing if the load has been queued before. */
void readers_submit(struct readers *readers, sumac_load *load);

/* Returns the next load that has been read, or NULL. If no reader thread is running, the calling
 * thread reads a queued load itself. */
sumac_load *readers_collect(struct readers *readers);

/* Reads this load on the calling thread, or waits for the thread that is already reading it. */
void readers_read_now(struct readers *readers, sumac_load *load);

/* Takes a load out of the queues. Returns false if a thread is reading it, in which case
 * readers_collect returns the load later. */
bool readers_withdraw(struct readers *readers, sumac_load *load);

/* Any thread may post a release. The cache's thread collects the releases one by one. */
void readers_post_release(struct readers *readers, sumac_asset asset);
bool readers_collect_release(struct readers *readers, sumac_asset *asset);
