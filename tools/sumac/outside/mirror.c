#include "outside/mirror.h"

#include "outside/mappings.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    /* The unit in which the copy is stored, and in which it is shared among the threads. */
    CHUNK_SIZE = 2 << 20,
    MOST_PAGES = CHUNK_SIZE / 4096,
    MOST_COPIERS = 8,    /* more would only wait for the memory bus */
    ASK_EVERY_US = 5000, /* if much shorter, `gives_up` would slow the copy */
};

/* Bits of an entry in pagemap. */
#define PAGE_IS_TOUCHED (3ull << 62) /* the page is resident or in swap */
#define PAGE_IS_OF_FILE (1ull << 61) /* the page is a file's, or shared memory */

/* What is known about one OS page of the process. */
enum state {
    UNKNOWN,
    ZERO,
    CONSTANT, /* not read yet; the same as its file, so it cannot change */
    WRITTEN,  /* not read yet; the process has written it */
    PRESENT,
    MISSING,
};

struct chunk {
    char *bytes; /* NULL until a page is read */
    uint8_t states[MOST_PAGES];
};

struct mirror {
    int memory, pagemap;
    pid_t thread;
    size_t page_size;
    const GArray *mappings;
    bool is_copied;     /* after mirror_copy, a readable UNKNOWN page was not written */
    GMutex lock;        /* guards `chunks`, and the setting of a chunk's `bytes` */
    GHashTable *chunks; /* by address */
};

/* Whole pages of one mapping, within one chunk. */
struct stretch {
    const struct mapping *mapping;
    uintptr_t start, end;
};

static void free_chunk(void *chunk) {
    g_free(((struct chunk *)chunk)->bytes);
    g_free(chunk);
}

struct mirror *mirror_new(int memory, int pagemap, pid_t thread) {
    struct mirror *mirror = g_new(struct mirror, 1);
    *mirror = (struct mirror){memory, pagemap, thread, (size_t)getpagesize(),
                              .chunks = g_hash_table_new_full(NULL, NULL, NULL, free_chunk)};
    g_mutex_init(&mirror->lock);
    return mirror;
}

void mirror_free(struct mirror *mirror) {
    g_hash_table_unref(mirror->chunks);
    g_mutex_clear(&mirror->lock);
    g_free(mirror);
}

void mirror_reset(struct mirror *mirror, const GArray *mappings) {
    mirror->mappings = mappings;
    mirror->is_copied = false;
    GHashTableIter chunks;
    g_hash_table_iter_init(&chunks, mirror->chunks);
    for (void *chunk; g_hash_table_iter_next(&chunks, NULL, &chunk);)
        memset(((struct chunk *)chunk)->states, UNKNOWN, MOST_PAGES);
}

static struct chunk *chunk_at(struct mirror *mirror, uintptr_t address, bool needs_bytes) {
    void *key = (void *)(address / CHUNK_SIZE);
    g_mutex_lock(&mirror->lock);
    struct chunk *chunk = g_hash_table_lookup(mirror->chunks, key);
    if (!chunk) g_hash_table_insert(mirror->chunks, key, chunk = g_new0(struct chunk, 1));
    if (needs_bytes && !chunk->bytes) chunk->bytes = g_malloc(CHUNK_SIZE);
    g_mutex_unlock(&mirror->lock);
    return chunk;
}

static size_t page_in_chunk(const struct mirror *mirror, uintptr_t address) {
    return address % CHUNK_SIZE / mirror->page_size;
}

static size_t page_count(const struct mirror *mirror, struct stretch stretch) {
    return (stretch.end - stretch.start) / mirror->page_size;
}

static struct stretch stretch_at(const struct mapping *mapping, uintptr_t address) {
    uintptr_t chunk = address - address % CHUNK_SIZE;
    return (struct stretch){mapping, MAX(mapping->start, chunk),
                            chunk + MIN(mapping->end - chunk, CHUNK_SIZE)};
}

/* Tells a module's data from a mapped data file: a module's data follows another mapping of the
 * same file. */
static bool is_of_module(const struct mirror *mirror, const struct mapping *mapping) {
    return mapping != (const struct mapping *)mirror->mappings->data &&
           mapping[-1].inode == mapping->inode;
}

/* Classifies a page by its entry in pagemap. The untouched pages of a writable file that is not a
 * module count as zero: such a file may be huge, and holds no pointer where it is untouched. */
static enum state state_of(const struct mirror *mirror, const struct mapping *mapping,
                           uint64_t entry) {
    bool is_touched = entry & PAGE_IS_TOUCHED;
    if (!mapping->inode || (mapping->shared && mapping->writable))
        return is_touched ? WRITTEN : ZERO;
    if (is_touched && !(entry & PAGE_IS_OF_FILE)) return WRITTEN;
    return !mapping->writable || is_of_module(mirror, mapping) ? CONSTANT : ZERO;
}

/* Sets a state for each page of the stretch, and returns how many are WRITTEN. */
static size_t classify(const struct mirror *mirror, struct stretch stretch, uint8_t *states) {
    uint64_t entries[MOST_PAGES] = {0};
    size_t count = page_count(mirror, stretch), size = count * sizeof *entries, written = 0;
    off_t position = (off_t)(stretch.start / mirror->page_size * sizeof *entries);
    bool is_known = mirror->is_copied && stretch.mapping->readable;
    bool is_missing =
        mapping_name_is_of_device(stretch.mapping->name) ||
        (!is_known && pread(mirror->pagemap, entries, size, position) != (ssize_t)size);
    for (size_t i = 0; i < count; i++) {
        states[i] = is_missing ? MISSING : state_of(mirror, stretch.mapping, entries[i]);
        written += states[i] == WRITTEN;
    }
    return written;
}

static ssize_t transfer(const struct mirror *mirror, struct stretch stretch, char *into) {
    size_t size = stretch.end - stretch.start;
    /* Only /proc/PID/mem can read pages that the game has made unreadable. */
    if (!mirror->thread || !stretch.mapping->readable)
        return pread(mirror->memory, into, size, (off_t)stretch.start);
    return process_vm_readv(mirror->thread, &(struct iovec){into, size}, 1,
                            &(struct iovec){(void *)stretch.start, size}, 1, 0);
}

/* Makes each page of the stretch PRESENT or MISSING. */
static void fetch(struct mirror *mirror, struct stretch stretch) {
    struct chunk *chunk = chunk_at(mirror, stretch.start, true);
    while (stretch.start < stretch.end) {
        ssize_t size = transfer(mirror, stretch, chunk->bytes + stretch.start % CHUNK_SIZE);
        size_t pages = size > 0 ? (size_t)size / mirror->page_size : 0;
        memset(&chunk->states[page_in_chunk(mirror, stretch.start)], pages ? PRESENT : MISSING,
               MAX(pages, 1));
        stretch.start += MAX(pages, 1) * mirror->page_size;
    }
}

/* Shortens the stretch to its leading pages that all have the same state. */
static struct stretch run_of(const struct mirror *mirror, struct stretch stretch,
                             const uint8_t *states) {
    size_t count = 1, most = page_count(mirror, stretch);
    while (count < most && states[count] == states[0]) count++;
    stretch.end = stretch.start + count * mirror->page_size;
    return stretch;
}

static struct extent read_memory(void *context, uintptr_t address, size_t size) {
    struct mirror *mirror = context;
    const struct mapping *mapping = mapping_at(mirror->mappings, address);
    if (!mapping) return mappings_gap(mirror->mappings, address, size);
    struct chunk *chunk = chunk_at(mirror, address, false);
    const uint8_t *state = &chunk->states[page_in_chunk(mirror, address)];
    struct stretch stretch = stretch_at(mapping, address);
    if (*state == UNKNOWN)
        classify(mirror, stretch, &chunk->states[page_in_chunk(mirror, stretch.start)]);

    size = MIN(size, stretch.end - address);
    stretch.start = address & -mirror->page_size;
    stretch.end = (address + size + mirror->page_size - 1) & -mirror->page_size;
    if (*state == CONSTANT || *state == WRITTEN) fetch(mirror, run_of(mirror, stretch, state));
    return (struct extent){
        .bytes = *state == PRESENT ? chunk->bytes + address % CHUNK_SIZE : NULL,
        .size = MIN(size, run_of(mirror, stretch, state).end - address),
        .is_missing = *state == MISSING,
    };
}

struct memory_reader mirror_reader(struct mirror *mirror) {
    return (struct memory_reader){read_memory, .context = mirror};
}

/* Lists what mirror_copy looks at. It leaves out unreadable mappings: the game is not changing
 * them, and such a reservation can span terabytes. */
static GArray *readable_stretches(const struct mirror *mirror) {
    GArray *stretches = g_array_new(false, false, sizeof(struct stretch));
    for (guint i = 0; i < mirror->mappings->len; i++) {
        const struct mapping *mapping = &g_array_index(mirror->mappings, struct mapping, i);
        for (uintptr_t at = mapping->start; mapping->readable && at < mapping->end;) {
            struct stretch stretch = stretch_at(mapping, at);
            g_array_append_val(stretches, stretch);
            at = stretch.end;
        }
    }
    return stretches;
}

uint64_t mirror_measure(struct mirror *mirror) {
    g_autoptr(GArray) stretches = readable_stretches(mirror);
    uint64_t pages = 0;
    uint8_t states[MOST_PAGES];
    for (guint i = 0; i < stretches->len; i++)
        pages += classify(mirror, g_array_index(stretches, struct stretch, i), states);
    return pages * mirror->page_size;
}

struct copy {
    struct mirror *mirror;
    const GArray *stretches;
    /* The index of the next stretch. It pairs with nothing: joining the threads publishes their
     * writes. */
    atomic_uint next;
};

/* Returns false if no stretch was left. */
static bool copy_next(struct copy *copy) {
    guint index = atomic_fetch_add(&copy->next, 1);
    if (index >= copy->stretches->len) return false;
    struct mirror *mirror = copy->mirror;
    struct stretch rest = g_array_index(copy->stretches, struct stretch, index);
    uint8_t found[MOST_PAGES];
    if (!classify(mirror, rest, found)) return true;
    uint8_t *states = chunk_at(mirror, rest.start, true)->states;
    memcpy(&states[page_in_chunk(mirror, rest.start)], found, page_count(mirror, rest));
    while (rest.start < rest.end) {
        const uint8_t *state = &states[page_in_chunk(mirror, rest.start)];
        struct stretch run = run_of(mirror, rest, state);
        if (*state == WRITTEN) fetch(mirror, run);
        rest.start = run.end;
    }
    return true;
}

static void *help_copy(void *copy) {
    while (copy_next(copy)) continue;
    return NULL;
}

void mirror_copy(struct mirror *mirror, bool (*gives_up)(void *context), void *context) {
    g_autoptr(GArray) stretches = readable_stretches(mirror);
    struct copy copy = {mirror, stretches, 0};
    GThread *helpers[MOST_COPIERS];
    guint helper_count = MIN(g_get_num_processors(), MOST_COPIERS) - 1;
    for (guint i = 0; i < helper_count; i++)
        helpers[i] = g_thread_try_new("copier", help_copy, &copy, NULL);
    for (gint64 asked = g_get_monotonic_time(); copy_next(&copy);) {
        if (!gives_up || g_get_monotonic_time() - asked < ASK_EVERY_US) continue;
        if (gives_up(context)) atomic_store(&copy.next, stretches->len);
        asked = g_get_monotonic_time();
    }
    for (guint i = 0; i < helper_count; i++)
        if (helpers[i]) g_thread_join(helpers[i]);
    mirror->is_copied = true;
}
