#include "history.h"

enum {
    SHARD_BITS = 4,
    /* Each shard remembers at least this many dead references. With fewer, a late over-release
     * would lose its sites. More would cost memory in every tracked game. */
    DEATHS_REMEMBERED = 8192,
    LEAST_CAPACITY = 64,
};

struct record {
    const sumac_ref *ref; /* NULL in an empty slot */
    uint64_t death;       /* the shard's `deaths` when the object died, or 0 while it lives */
    sumac_site created_at, autoreleased_at, released_at;
    uint32_t pooled; /* how many of its counts autorelease pools hold */
};

/* A hash table with open addressing. Records are removed only when it is rebuilt. */
struct shard {
    pthread_mutex_t lock;
    struct record *records;
    size_t capacity, used;
    uint64_t deaths;
    bool incomplete; /* memory ran out, so a reference with no record may be alive */
} __attribute__((aligned(CACHE_LINE)));

static struct shard shards[1 << SHARD_BITS] = {
    [0 ...(1 << SHARD_BITS) - 1] = {.lock = PTHREAD_MUTEX_INITIALIZER}};

void history_lock_all(void) {
    for (size_t i = 0; i < ARRAY_LENGTH(shards); i++) pthread_mutex_lock(&shards[i].lock);
}

void history_unlock_all(void) {
    for (size_t i = 0; i < ARRAY_LENGTH(shards); i++) pthread_mutex_unlock(&shards[i].lock);
}

static struct shard *shard_of(const sumac_ref *ref) {
    return &shards[hash_address(ref) >> (64 - SHARD_BITS)];
}

/* Returns the reference's record, or the empty slot where it belongs. */
static struct record *slot_of(struct record *records, size_t capacity, const sumac_ref *ref) {
    size_t at = (size_t)(hash_address(ref) >> 28);
    while (records[at &= capacity - 1].ref && records[at].ref != ref) at++;
    return &records[at];
}

static bool is_worth_keeping(const struct shard *shard, const struct record *record) {
    return record->ref && (!record->death || record->death + DEATHS_REMEMBERED > shard->deaths);
}

static bool is_full(const struct shard *shard) {
    return shard->used >= shard->capacity / 4 * 3;
}

static size_t capacity_needed(const struct shard *shard) {
    size_t kept = 0, capacity = LEAST_CAPACITY;
    for (size_t i = 0; i < shard->capacity; i++)
        kept += is_worth_keeping(shard, &shard->records[i]);
    while (capacity < 2 * kept) capacity *= 2;
    return capacity;
}

/* Moves the records that are worth keeping to the empty table `records`. Returns the old table. */
static struct record *rebuild(struct shard *shard, struct record *records, size_t capacity) {
    struct record *old = shard->records;
    shard->used = 0;
    for (size_t i = 0; i < shard->capacity; i++) {
        if (!is_worth_keeping(shard, &old[i])) continue;
        *slot_of(records, capacity, old[i].ref) = old[i];
        shard->used++;
    }
    shard->records = records;
    shard->capacity = capacity;
    return old;
}

/* The caller holds the shard's lock, which is dropped while a new table is allocated. */
static bool make_room(struct shard *shard) {
    while (is_full(shard)) {
        size_t capacity = capacity_needed(shard);
        pthread_mutex_unlock(&shard->lock);
        struct record *records = bookkeeping_alloc(capacity, sizeof *records);
        pthread_mutex_lock(&shard->lock);
        if (!records) return false;
        if (capacity >= capacity_needed(shard)) records = rebuild(shard, records, capacity);
        sumac_free(records);
    }
    return true;
}

static struct record *find(struct shard *shard, const sumac_ref *ref) {
    struct record *record = shard->capacity ? slot_of(shard->records, shard->capacity, ref) : NULL;
    return record && record->ref ? record : NULL;
}

void history_add(sumac_ref *ref, const void *caller) {
    sumac_site site = sumac_capture_site(caller, NULL, 0);
    struct shard *shard = shard_of(ref);
    pthread_mutex_lock(&shard->lock);
    if (find(shard, ref) || make_room(shard)) {
        struct record *record = slot_of(shard->records, shard->capacity, ref);
        shard->used += !record->ref;
        *record = (struct record){.ref = ref, .created_at = site};
    } else {
        shard->incomplete = true;
    }
    pthread_mutex_unlock(&shard->lock);
}

/* Returns what is wrong with the event, or NULL. */
static const char *find_error(const sumac_ref *ref, const struct record *record,
                              enum ref_event event) {
    if (!record) return "is not alive: it was never initialised, has been moved, or died long ago";
    if (record->death && record->autoreleased_at)
        return "is dead; it was autoreleased, so retain it to keep it past its pool's drain";
    if (record->death) return "is dead; a retain is missing, or there is a release too many";
    /* This load pairs with nothing, since only the count is examined, and not the object's
     * fields. */
    intptr_t count = __atomic_load_n(&ref->sumac_count, __ATOMIC_RELAXED);
    if (count <= 0) return "was freed or overwritten while it was alive; release it instead";
    bool gives_up_a_count = event == REF_RELEASE || event == REF_AUTORELEASE;
    if (gives_up_a_count && (size_t)count <= record->pooled)
        return "has no count left but those that autorelease pools will release";
    if (event == REF_DISCARD && (count > 1 || record->pooled))
        return "still has other owners; release it instead of deleting it";
    return NULL;
}

static enum ref_outcome apply(struct shard *shard, sumac_ref *ref, struct record *record,
                              enum ref_event event, const void *caller) {
    if (event == REF_RETAIN) __atomic_fetch_add(&ref->sumac_count, 1, __ATOMIC_RELAXED);
    if (event == REF_AUTORELEASE) {
        record->pooled++;
        record->autoreleased_at = sumac_capture_site(caller, NULL, 0);
    }
    if (event == REF_RETAIN || event == REF_AUTORELEASE || event == REF_CREATE_WEAK)
        return REF_LIVES;
    if (event == REF_POOL_RELEASE && record->pooled) record->pooled--;
    /* Pairs with the other releases, as in sumac_release. */
    if (__atomic_sub_fetch(&ref->sumac_count, 1, __ATOMIC_ACQ_REL)) return REF_LIVES;
    record->death = ++shard->deaths;
    record->released_at = sumac_capture_site(caller, NULL, 0);
    return REF_DIED;
}

static void report(const sumac_ref *ref, const struct record *record, enum ref_event event,
                   const char *why, const void *caller) {
    static const char *const errors[] = {
        [REF_RETAIN] = "retain after death",
        [REF_RELEASE] = "over-release",
        [REF_AUTORELEASE] = "over-release",
        [REF_POOL_RELEASE] = "over-release",
        [REF_CREATE_WEAK] = "weak reference after death",
        [REF_DISCARD] = "early deletion",
    };
    struct sumac_labelled_site sites[] = {
        {"created at", record->created_at},
        {"autoreleased at", record->autoreleased_at},
        {"last released at", record->released_at},
    };
    misuse_report(caller, sites, ARRAY_LENGTH(sites), "%s: the reference %p %s", errors[event],
                  (const void *)ref, why);
}

enum ref_outcome history_apply(sumac_ref *ref, enum ref_event event, const void *caller) {
    struct shard *shard = shard_of(ref);
    struct record copy = {0};
    pthread_mutex_lock(&shard->lock);
    struct record *record = find(shard, ref);
    if (!record && shard->incomplete) record = &copy;
    const char *why = find_error(ref, record, event);
    enum ref_outcome outcome = why ? REF_REFUSED : apply(shard, ref, record, event, caller);
    if (why && record) copy = *record;
    pthread_mutex_unlock(&shard->lock);
    if (why) report(ref, &copy, event, why, caller);
    return outcome;
}
