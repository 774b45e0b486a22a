#include "background_free.h"

#include "../common/worker.h"

/* Objects linked through next_to_free. */
struct dead_list {
    struct header *first, *last;
    size_t count;
};

static struct {
    pthread_mutex_t lock;
    pthread_cond_t has_work;
    struct header *queued;
    size_t backlog;
    bool stopping;

    /* Only for the collector's thread. */
    struct dead_list batch;
    bool running;
    pthread_t thread;
} background = {.lock = PTHREAD_MUTEX_INITIALIZER, .has_work = PTHREAD_COND_INITIALIZER};

static void free_object(struct header *header) {
    if (header->type->has_members)
        for (const sumac_gc_class *type = header->type; type; type = type->info.parent)
            if (type->info.free_members) type->info.free_members(header + 1);
    sumac_free(header);
}

static void *run_thread(void *unused) {
    pthread_mutex_lock(&background.lock);
    while (background.queued || !background.stopping) {
        struct header *header = background.queued;
        if (!header) {
            pthread_cond_wait(&background.has_work, &background.lock);
            continue;
        }
        background.queued = NULL;
        pthread_mutex_unlock(&background.lock);
        size_t count = 0;
        for (struct header *next; header; header = next, count++) {
            next = header->next_to_free;
            free_object(header);
        }
        sumac_collect_thread();
        pthread_mutex_lock(&background.lock);
        background.backlog -= count;
    }
    pthread_mutex_unlock(&background.lock);
    return unused;
}

static void add_to_batch(struct header *header) {
    struct dead_list *batch = &background.batch;
    header->next_to_free = batch->first;
    batch->first = header;
    if (!batch->count++) batch->last = header;
}

void free_objects(struct header **headers, size_t count, bool in_background) {
    if (in_background && !background.running)
        background.running = worker_start(&background.thread, "sumac-disposal", run_thread, NULL);
    for (size_t i = 0; i < count; i++) {
        if (in_background && background.running)
            add_to_batch(headers[i]);
        else
            free_object(headers[i]);
    }
}

void background_free_flush(void) {
    if (!background.batch.count) return;
    pthread_mutex_lock(&background.lock);
    background.batch.last->next_to_free = background.queued;
    background.queued = background.batch.first;
    background.backlog += background.batch.count;
    pthread_mutex_unlock(&background.lock);
    pthread_cond_signal(&background.has_work);
    background.batch = (struct dead_list){0};
}

size_t background_free_backlog(void) {
    pthread_mutex_lock(&background.lock);
    size_t backlog = background.backlog;
    pthread_mutex_unlock(&background.lock);
    return backlog;
}

void background_free_stop(void) {
    if (!background.running) return;
    pthread_mutex_lock(&background.lock);
    background.stopping = true;
    pthread_cond_signal(&background.has_work);
    pthread_mutex_unlock(&background.lock);
    pthread_join(background.thread, NULL);
    background.running = background.stopping = false;
}
