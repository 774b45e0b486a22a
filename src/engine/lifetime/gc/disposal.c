#include "disposal.h"

/* Objects linked through next_to_free. */
struct dead_list {
    struct header *first, *last;
    size_t count;
};

static struct {
    pthread_mutex_t lock;
    pthread_cond_t has_work;
    struct header *handed_over;
    size_t backlog;
    bool stopping;

    /* Only for the collector's thread. */
    struct dead_list gathered;
    bool running;
    pthread_t thread;
} disposal = {.lock = PTHREAD_MUTEX_INITIALIZER, .has_work = PTHREAD_COND_INITIALIZER};

static void free_object(struct header *header) {
    if (header->type->has_members)
        for (const sumac_gc_class *type = header->type; type; type = type->info.parent)
            if (type->info.free_members) type->info.free_members(header + 1);
    sumac_free(header);
}

static void *serve(void *unused) {
    pthread_mutex_lock(&disposal.lock);
    while (disposal.handed_over || !disposal.stopping) {
        struct header *header = disposal.handed_over;
        if (!header) {
            pthread_cond_wait(&disposal.has_work, &disposal.lock);
            continue;
        }
        disposal.handed_over = NULL;
        pthread_mutex_unlock(&disposal.lock);
        size_t count = 0;
        for (struct header *next; header; header = next, count++) {
            next = header->next_to_free;
            free_object(header);
        }
        sumac_collect_thread();
        pthread_mutex_lock(&disposal.lock);
        disposal.backlog -= count;
    }
    pthread_mutex_unlock(&disposal.lock);
    return unused;
}

static void gather(struct header *header) {
    struct dead_list *gathered = &disposal.gathered;
    header->next_to_free = gathered->first;
    gathered->first = header;
    if (!gathered->count++) gathered->last = header;
}

void dispose(struct header **headers, size_t count, bool in_background) {
    if (in_background && !disposal.running)
        disposal.running = helper_thread_start(&disposal.thread, "sumac-disposal", serve, NULL);
    for (size_t i = 0; i < count; i++) {
        if (in_background && disposal.running)
            gather(headers[i]);
        else
            free_object(headers[i]);
    }
}

void disposal_flush(void) {
    if (!disposal.gathered.count) return;
    pthread_mutex_lock(&disposal.lock);
    disposal.gathered.last->next_to_free = disposal.handed_over;
    disposal.handed_over = disposal.gathered.first;
    disposal.backlog += disposal.gathered.count;
    pthread_mutex_unlock(&disposal.lock);
    pthread_cond_signal(&disposal.has_work);
    disposal.gathered = (struct dead_list){0};
}

size_t disposal_backlog(void) {
    pthread_mutex_lock(&disposal.lock);
    size_t backlog = disposal.backlog;
    pthread_mutex_unlock(&disposal.lock);
    return backlog;
}

void disposal_stop(void) {
    if (!disposal.running) return;
    pthread_mutex_lock(&disposal.lock);
    disposal.stopping = true;
    pthread_cond_signal(&disposal.has_work);
    pthread_mutex_unlock(&disposal.lock);
    pthread_join(disposal.thread, NULL);
    disposal.running = disposal.stopping = false;
}
