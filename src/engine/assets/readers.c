#include "readers.h"

enum { MOST_READERS = 64 };

struct remote_release {
    struct remote_release *next;
    sumac_asset asset;
};

void readers_init(struct readers *readers, unsigned threads) {
    *readers = (struct readers){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .has_work = PTHREAD_COND_INITIALIZER,
        .has_read = PTHREAD_COND_INITIALIZER,
        .wanted = smaller(threads, MOST_READERS),
    };
    link_init(&readers->queued);
    link_init(&readers->returned);
}

/* The caller holds the lock, which is dropped while the loader runs. */
static void read_one(struct readers *readers, sumac_load *load) {
    link_remove(&load->link);
    load->queue_state = LOAD_WITH_READER;
    pthread_mutex_unlock(&readers->lock);
    load_run(load, LOAD_READING);
    pthread_mutex_lock(&readers->lock);
    load->queue_state = LOAD_RETURNED;
    list_append(&readers->returned, &load->link);
}

static void *run_reader(void *argument) {
    struct readers *readers = argument;
    pthread_mutex_lock(&readers->lock);
    while (!readers->stopping) {
        if (list_is_empty(&readers->queued)) {
            pthread_cond_wait(&readers->has_work, &readers->lock);
            continue;
        }
        read_one(readers, LOAD_OF(readers->queued.next));
        pthread_cond_signal(&readers->has_read);
    }
    pthread_mutex_unlock(&readers->lock);
    return NULL;
}

/* If no thread can be started, the cache's thread does the reading. */
static void start(struct readers *readers) {
    readers->threads = bookkeeping_alloc(readers->wanted, sizeof *readers->threads);
    while (readers->threads && readers->running < readers->wanted &&
           worker_start(&readers->threads[readers->running], "sumac-reader", run_reader, readers))
        readers->running++;
}

void readers_stop(struct readers *readers) {
    pthread_mutex_lock(&readers->lock);
    readers->stopping = true;
    pthread_cond_broadcast(&readers->has_work);
    pthread_mutex_unlock(&readers->lock);
    while (readers->running) pthread_join(readers->threads[--readers->running], NULL);
    readers->wanted = 0;
}

void readers_destroy(struct readers *readers) {
    for (sumac_asset asset; readers_collect_release(readers, &asset);) continue;
    sumac_free(readers->threads);
    pthread_cond_destroy(&readers->has_read);
    pthread_cond_destroy(&readers->has_work);
    pthread_mutex_destroy(&readers->lock);
}

void readers_submit(struct readers *readers, sumac_load *load) {
    if (readers->wanted && !readers->threads) start(readers);
    pthread_mutex_lock(&readers->lock);
    if (load->queue_state == LOAD_UNQUEUED) {
        load->queue_state = LOAD_QUEUED;
        list_append(&readers->queued, &load->link);
        pthread_cond_signal(&readers->has_work);
    }
    pthread_mutex_unlock(&readers->lock);
}

static void dequeue(sumac_load *load) {
    link_remove(&load->link);
    load->queue_state = LOAD_ACCEPTED;
}

sumac_load *readers_collect(struct readers *readers) {
    pthread_mutex_lock(&readers->lock);
    if (!readers->running && !list_is_empty(&readers->queued))
        read_one(readers, LOAD_OF(readers->queued.next));
    sumac_load *load = list_is_empty(&readers->returned) ? NULL : LOAD_OF(readers->returned.next);
    if (load) dequeue(load);
    pthread_mutex_unlock(&readers->lock);
    return load;
}

void readers_read_now(struct readers *readers, sumac_load *load) {
    pthread_mutex_lock(&readers->lock);
    if (load->queue_state == LOAD_UNQUEUED || load->queue_state == LOAD_QUEUED)
        read_one(readers, load);
    while (load->queue_state == LOAD_WITH_READER)
        pthread_cond_wait(&readers->has_read, &readers->lock);
    dequeue(load);
    pthread_mutex_unlock(&readers->lock);
}

bool readers_withdraw(struct readers *readers, sumac_load *load) {
    pthread_mutex_lock(&readers->lock);
    bool is_free = load->queue_state != LOAD_WITH_READER;
    if (is_free) dequeue(load);
    pthread_mutex_unlock(&readers->lock);
    return is_free;
}

void readers_post_release(struct readers *readers, sumac_asset asset) {
    struct remote_release *release = bookkeeping_alloc(1, sizeof *release);
    if (!release) {
        fputs("sumac: sumac_asset_release: out of memory, so the asset stays loaded; a release on "
              "the cache's own thread cannot fail\n",
              stderr);
        return;
    }
    pthread_mutex_lock(&readers->lock);
    *release = (struct remote_release){readers->releases, asset};
    readers->releases = release;
    pthread_mutex_unlock(&readers->lock);
}

bool readers_collect_release(struct readers *readers, sumac_asset *asset) {
    pthread_mutex_lock(&readers->lock);
    struct remote_release *release = readers->releases;
    if (release) readers->releases = release->next;
    pthread_mutex_unlock(&readers->lock);
    if (!release) return false;
    *asset = release->asset;
    sumac_free(release);
    return true;
}
