#include "table.h"

/* The lock's initialiser is all zeros too, so the array of chunks takes no room in the file. */
struct table table = {.lock = PTHREAD_MUTEX_INITIALIZER};

struct link holders = {&holders, &holders};

bool set_find(enum set set, size_t *index) {
    uint64_t mask = ~(bit_of(*index) - 1);
    for (size_t word = *index / 64, words = table_words(); word < words; word++, mask = ~0ull) {
        uint64_t bits = *set_word(set, word) & mask;
        if (!bits) continue;
        *index = word * 64 + (size_t)__builtin_ctzll(bits);
        return true;
    }
    return false;
}

bool table_holds(const struct header *header) {
    return header->index / 64 < table_words() && table_header(header->index) == header;
}

/* The caller holds the lock, which is dropped while the chunk is allocated. */
static bool add_chunk(void) {
    size_t count = table.chunk_count;
    if (count == MOST_CHUNKS) return false;
    pthread_mutex_unlock(&table.lock);
    struct table_chunk *chunk = bookkeeping_alloc(1, sizeof *chunk);
    pthread_mutex_lock(&table.lock);
    if (!chunk) return false;
    if (table.chunk_count != count) {
        sumac_free(chunk);
        return true;
    }
    for (size_t i = 0; i < CHUNK_OBJECTS; i++) chunk->serials[i] = table.first_serial + 1;
    table.chunks[count] = chunk;
    __atomic_store_n(&table.chunk_count, count + 1, __ATOMIC_RELEASE);
    return true;
}

/* Finds the lowest free slot, which keeps the bitmaps dense. */
static bool find_slot(size_t *index) {
    for (;;) {
        for (; table.first_free_word < table_words(); table.first_free_word++) {
            uint64_t free_slots = ~*set_word(SET_USED, table.first_free_word);
            if (!free_slots) continue;
            *index = table.first_free_word * 64 + (size_t)__builtin_ctzll(free_slots);
            return true;
        }
        if (!add_chunk()) return false;
    }
}

bool table_add(struct header *header) {
    size_t index;
    pthread_mutex_lock(&table.lock);
    bool found = find_slot(&index);
    if (found) {
        header->index = (uint32_t)index;
        set_put(SET_USED, index, true);
        set_put(SET_LIVE, index, true);
        set_put(SET_HAS_STEPS, index, header->type->has_steps);
        __atomic_store_n(&table.chunks[index / CHUNK_OBJECTS]->headers[index % CHUNK_OBJECTS],
                         header, __ATOMIC_RELEASE);
        table.used++;
        table.live++;
    }
    pthread_mutex_unlock(&table.lock);
    return found;
}

size_t table_remove(size_t word, uint64_t bits, struct header *headers[64]) {
    struct table_chunk *chunk = table.chunks[word / CHUNK_WORDS];
    size_t count = 0;
    pthread_mutex_lock(&table.lock);
    for (; bits; bits &= bits - 1) {
        size_t slot = word % CHUNK_WORDS * 64 + (size_t)__builtin_ctzll(bits);
        headers[count++] = chunk->headers[slot];
        __atomic_store_n(&chunk->headers[slot], NULL, __ATOMIC_RELAXED);
        uint32_t serial = chunk->serials[slot] + 1;
        __atomic_store_n(&chunk->serials[slot], serial, __ATOMIC_RELAXED);
        /* A slot whose serials are used up is never used again. */
        if (serial == UINT32_MAX) continue;
        if (serial > table.highest_serial) table.highest_serial = serial;
        *set_word(SET_USED, word) &= ~bit_of(slot);
    }
    table.used -= count;
    table.first_free_word = smaller(table.first_free_word, word);
    pthread_mutex_unlock(&table.lock);
    return count;
}

static uint32_t serial_at(size_t index) {
    return __atomic_load_n(&table.chunks[index / CHUNK_OBJECTS]->serials[index % CHUNK_OBJECTS],
                           __ATOMIC_RELAXED);
}

sumac_gc_weak table_weak_of(const struct header *header) {
    return (sumac_gc_weak){header->index, serial_at(header->index)};
}

/* The collector's thread may be sweeping the slot, and another thread may then reuse it. The serial
 * is read last. If it still matches, the header and the live bit that were read before it were
 * those of the handle's own object. Their acquires pair with the releases in table_add and
 * set_put. */
struct header *table_weak_get(sumac_gc_weak weak) {
    if (weak.index / 64 >= table_words()) return NULL;
    struct header *header = table_header(weak.index);
    uint64_t live = __atomic_load_n(set_word(SET_LIVE, weak.index / 64), __ATOMIC_ACQUIRE);
    return live & bit_of(weak.index) && serial_at(weak.index) == weak.serial ? header : NULL;
}

void table_clear(void) {
    size_t count = __atomic_exchange_n(&table.chunk_count, 0, __ATOMIC_RELAXED);
    while (count) sumac_free(table.chunks[--count]);
    table.first_free_word = 0;
    table.first_serial = table.highest_serial < UINT32_MAX / 2 ? table.highest_serial : 0;
}
