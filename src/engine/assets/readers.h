/* The threads that run loaders' `read` for one cache, and the releases that other threads post. One
 * lock guards both. Nothing is allocated under it, and the game is never called. Unless they say
 * otherwise, these functions are for the cache's thread. */
#pragma once

#include "../common/worker.h"
#include "load.h"

struct readers {
    pthread_mutex_t lock;
    pthread_cond_t has_work, has_read;
    struct link queued, returned; /* loads */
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

/* The next load that has been read, or NULL. If no thread is running, it reads one itself. */
sumac_load *readers_collect(struct readers *readers);

/* Reads this load here, or waits for the thread that is reading it. */
void readers_read_now(struct readers *readers, sumac_load *load);

/* Takes a load back. False if it is being read: readers_collect then returns it later. */
bool readers_withdraw(struct readers *readers, sumac_load *load);

/* From any thread: passes a release to the cache's thread, which collects them one by one. */
void readers_post_release(struct readers *readers, sumac_asset asset);
bool readers_collect_release(struct readers *readers, sumac_asset *asset);
