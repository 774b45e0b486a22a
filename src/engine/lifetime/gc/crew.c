#include "crew.h"

#include "access.h"

enum {
    LEAST_OFFER = 4,
    PATIENCE_NS = 50000, /* before a hungry thread sleeps: waking it would take about as long */
};

struct helper {
    pthread_t thread;
    struct marker *marker; /* NULL unless it has a part in this collection */
};

static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    unsigned busy;
    bool stopping;
    size_t offered;
    struct reference offer[MARKER_OWN_STACK];

    /* Written under the lock, and read without it as hints that pair with nothing. */
    atomic_uint hungry;
    atomic_uint news;

    unsigned helper_count;
    struct helper helpers[MOST_MARKERS];
} crew = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

static void announce(void) {
    atomic_fetch_add_explicit(&crew.news, 1, memory_order_relaxed);
    pthread_cond_broadcast(&crew.changed);
}

static void await_news(bool is_impatient) {
    unsigned seen = atomic_load_explicit(&crew.news, memory_order_relaxed);
    if (!is_impatient) {
        pthread_mutex_unlock(&crew.lock);
        uint64_t deadline = monotonic_ns() + PATIENCE_NS;
        while (atomic_load_explicit(&crew.news, memory_order_relaxed) == seen &&
               monotonic_ns() < deadline)
            continue;
        pthread_mutex_lock(&crew.lock);
    }
    if (atomic_load_explicit(&crew.news, memory_order_relaxed) == seen)
        pthread_cond_wait(&crew.changed, &crew.lock);
}

static void offer_work(struct marker *marker) {
    if (marker->top - marker->stack < 2 * LEAST_OFFER || pthread_mutex_trylock(&crew.lock)) return;
    if (!crew.offered) {
        crew.offered = marker_give(marker, crew.offer, ARRAY_LENGTH(crew.offer));
        announce();
    }
    pthread_mutex_unlock(&crew.lock);
}

/* Lets go of the lock meanwhile. */
static void work(struct marker *marker) {
    crew.busy++;
    atomic_fetch_sub_explicit(&crew.hungry, 1, memory_order_relaxed);
    pthread_mutex_unlock(&crew.lock);
    while (marker_run(marker))
        if (atomic_load_explicit(&crew.hungry, memory_order_relaxed)) offer_work(marker);
    pthread_mutex_lock(&crew.lock);
    atomic_fetch_add_explicit(&crew.hungry, 1, memory_order_relaxed);
    if (!--crew.busy) announce();
}

static void take_offer(struct marker *marker) {
    marker_receive(marker, crew.offer, crew.offered);
    crew.offered = 0;
    work(marker);
}

static void *help(void *argument) {
    struct helper *self = argument;
    access_set_scanning(true);
    pthread_mutex_lock(&crew.lock);
    while (!crew.stopping) {
        if (self->marker && crew.offered)
            take_offer(self->marker);
        else
            await_news(!self->marker || !crew.busy);
    }
    pthread_mutex_unlock(&crew.lock);
    return NULL;
}

static struct marker *new_marker(enum mark colour) {
    sumac_begin_internal();
    size_t bitmap_size = table_words() * sizeof(uint64_t);
    struct marker *marker =
        sumac_aligned_alloc(_Alignof(struct marker), sizeof *marker + bitmap_size);
    sumac_end_internal();
    if (marker) marker_start(marker, colour, memset(marker + 1, 0, bitmap_size));
    return marker;
}

static void merge(struct marker *marker, struct marker *leader) {
    for (size_t word = 0, words = table_words(); word < words; word++)
        *set_word(SET_MARKED, word) |= marker->bitmap[word];
    leader->deferred |= marker->deferred;
    marker_stop(marker);
    sumac_free(marker);
}

static bool hire(void) {
    struct helper *helper = &crew.helpers[crew.helper_count];
    bool started = helper_thread_start(&helper->thread, "sumac-marker", help, helper);
    crew.helper_count += started;
    return started;
}

void crew_mark(struct marker *leader, unsigned helpers) {
    struct marker *markers[MOST_MARKERS];
    unsigned count = 0;
    while (count < helpers && (count < crew.helper_count || hire()) &&
           (markers[count] = new_marker(leader->colour)))
        count++;

    pthread_mutex_lock(&crew.lock);
    for (unsigned i = 0; i < count; i++) crew.helpers[i].marker = markers[i];
    atomic_store_explicit(&crew.hungry, count + 1, memory_order_relaxed);
    work(leader);
    while (crew.busy || crew.offered) {
        if (crew.offered)
            take_offer(leader);
        else
            await_news(false);
    }
    for (unsigned i = 0; i < count; i++) crew.helpers[i].marker = NULL;
    pthread_mutex_unlock(&crew.lock);

    while (count) merge(markers[--count], leader);
}

void crew_stop(void) {
    pthread_mutex_lock(&crew.lock);
    crew.stopping = true;
    announce();
    pthread_mutex_unlock(&crew.lock);
    while (crew.helper_count) pthread_join(crew.helpers[--crew.helper_count].thread, NULL);
    crew.stopping = false;
}
