/* The table of objects, and the list of holders. The table grows by chunks that never move, so weak
 * handles are read with no lock.
 *
 * Each chunk has a bitmap for each set that an object can be in, so finding the dead and sweeping
 * touch no live object. The table's lock guards SET_USED, SET_LIVE and SET_MAYBE_ROOT. Marking does
 * not take the lock, because it has stopped the world. Only the collector's thread uses the other
 * sets and the holders. Nothing is allocated under the lock, and the game is never called under
 * it. */
#pragma once

#include "../common/list.h"
#include "class.h"

#include <pthread.h>

enum { CHUNK_OBJECTS = 1 << 14, CHUNK_WORDS = CHUNK_OBJECTS / 64, MOST_CHUNKS = 1 << 14 };

/* An object's mark is the colour of the last collection that reached it. Collections alternate
 * between MARK_EVEN and MARK_ODD, so marks never need clearing. MARK_DEFERRED is for an object that
 * was reached when there was no memory to queue it. */
enum mark { MARK_NONE, MARK_EVEN, MARK_ODD, MARK_DEFERRED };

enum { STATE_ROOT = 1, STATE_PENDING_KILL = 2 };

/* The header that precedes each object. */
struct header {
    const sumac_gc_class *type;
    union {
        struct {
            uint32_t index;
            uint8_t mark;
            uint8_t state;
            uint16_t flags;
        };
        struct header *next_to_free; /* used once the object has left the table */
    };
} __attribute__((aligned(16)));

enum set {
    SET_USED,
    SET_LIVE,
    SET_MAYBE_ROOT, /* live, and either in the root set or with some flag */
    SET_HAS_STEPS,  /* its class has destruction steps */
    SET_MARKED,     /* reached by the current collection */

    /* The remaining sets are the stages of destruction, in order. */
    SET_TO_BEGIN,
    SET_TO_FINISH,
    SET_FINISHED, /* finished, but other dying objects may still read it */
    SET_TO_FREE,
    SETS
};

struct table_chunk {
    struct header *headers[CHUNK_OBJECTS];
    uint32_t serials[CHUNK_OBJECTS]; /* never 0; incremented when the slot is freed */
    uint64_t sets[SETS][CHUNK_WORDS];
};

struct table {
    pthread_mutex_t lock;
    size_t chunk_count;
    size_t first_free_word;
    size_t used, live;
    uint32_t first_serial, highest_serial;
    struct table_chunk *chunks[MOST_CHUNKS];
};

extern INTERNAL struct table table;

static inline struct header *header_of(const void *object) {
    return (struct header *)object - 1;
}

/* The number of 64-bit words in each set. The acquire pairs with the release in add_chunk. */
static inline size_t table_words(void) {
    return __atomic_load_n(&table.chunk_count, __ATOMIC_ACQUIRE) * CHUNK_WORDS;
}

static inline uint64_t *set_word(enum set set, size_t word) {
    return &table.chunks[word / CHUNK_WORDS]->sets[set][word % CHUNK_WORDS];
}

static inline uint64_t bit_of(size_t index) {
    return (uint64_t)1 << index % 64;
}

/* These two are atomic so that SET_LIVE can be read without the lock. The release in set_put pairs
 * with the acquire in table_weak_get. */
static inline bool set_has(enum set set, size_t index) {
    return __atomic_load_n(set_word(set, index / 64), __ATOMIC_RELAXED) & bit_of(index);
}

static inline void set_put(enum set set, size_t index, bool is_in) {
    uint64_t *word = set_word(set, index / 64);
    __atomic_store_n(word, is_in ? *word | bit_of(index) : *word & ~bit_of(index),
                     __ATOMIC_RELEASE);
}

/* Moves `*index` on to the first member at or after it. False if there is none. */
bool set_find(enum set set, size_t *index);

/* Pairs with the release in table_add. */
static inline struct header *table_header(size_t index) {
    return __atomic_load_n(&table.chunks[index / CHUNK_OBJECTS]->headers[index % CHUNK_OBJECTS],
                           __ATOMIC_ACQUIRE);
}

/* The load pairs with nothing, since it is up to the game to order a kill with other threads. */
static inline bool is_pending_kill(const struct header *header) {
    return __atomic_load_n(&header->state, __ATOMIC_RELAXED) & STATE_PENDING_KILL;
}

/* Whether `header` belongs to an object in the table. The memory at `header` must be readable. */
bool table_holds(const struct header *header);

/* False if memory is exhausted or the table is full. */
bool table_add(struct header *header);

/* Frees the slots that `bits` selects in one word of the bitmaps. Stores their objects' headers in
 * `headers`, and returns how many there are. */
size_t table_remove(size_t word, uint64_t bits, struct header *headers[64]);

sumac_gc_weak table_weak_of(const struct header *header);
struct header *table_weak_get(sumac_gc_weak weak);

/* Frees the chunks of an empty table. Old weak handles still read as NULL. */
void table_clear(void);

struct sumac_gc_holder {
    struct link link;
    void *address;
    const sumac_gc_class *layout;
};

extern INTERNAL struct link holders;

#define HOLDER_OF(at) ITEM_OF(at, sumac_gc_holder, link)

static inline bool is_root(const struct header *header, uint16_t keep_flags) {
    return !is_pending_kill(header) && (header->state & STATE_ROOT || header->flags & keep_flags);
}
