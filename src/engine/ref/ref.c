/* Initialises and destroys counted objects, and implements weak references.
 *
 * In a live object, sumac_link points to the object's sumac_weak, if it has one. In a dead object,
 * it points to the next object in the thread's list of postponed destructors. The relaxed accesses
 * here pair with nothing, because the caller already owns a count. */
#include "../common/base.h"
#include "history.h"

/* Shared by all weak references to one object. */
struct sumac_weak {
    sumac_ref *target;
    atomic_size_t users; /* 1 for each weak reference, and 1 while the target lives */
};

/* A weak reference's lock keeps its target from being freed while the target's count is examined.
 * All weak references share these few locks, so that a fork can take them all. */
enum { WEAK_LOCK_BITS = 4 };
static struct {
    pthread_mutex_t mutex;
} __attribute__((aligned(CACHE_LINE)))
weak_locks[1 << WEAK_LOCK_BITS] = {[0 ...(1 << WEAK_LOCK_BITS) - 1] = {PTHREAD_MUTEX_INITIALIZER}};

static pthread_mutex_t *lock_of(const sumac_weak *weak) {
    return &weak_locks[hash_address(weak) >> (64 - WEAK_LOCK_BITS)].mutex;
}

static void before_fork(void) {
    history_lock_all();
    for (size_t i = 0; i < ARRAY_LENGTH(weak_locks); i++) pthread_mutex_lock(&weak_locks[i].mutex);
}

static void after_fork(void) {
    for (size_t i = 0; i < ARRAY_LENGTH(weak_locks); i++)
        pthread_mutex_unlock(&weak_locks[i].mutex);
    history_unlock_all();
}

/* The priority puts this after libsumac's constructors and before the game's in a static link. */
__attribute__((constructor(102))) static void install_fork_handlers(void) {
    sumac_begin_internal();
    pthread_atfork(before_fork, after_fork, after_fork);
    sumac_end_internal();
}

bool sumac_refs_are_checked, sumac_refs_are_unchecked;
__thread struct sumac_destructor_state sumac_destructors;

void sumac_ref_init(sumac_ref *ref, sumac_destroy_fn *destroy) {
    if (!ref) return;
    *ref = (sumac_ref){.sumac_count = 1, .sumac_destroy = destroy};
    if (__atomic_load_n(&sumac_refs_are_unchecked, __ATOMIC_RELAXED)) return;
    if (!mode_is_tracking())
        return __atomic_store_n(&sumac_refs_are_unchecked, true, __ATOMIC_RELAXED);
    if (!refs_are_checked()) __atomic_store_n(&sumac_refs_are_checked, true, __ATOMIC_RELAXED);
    history_add(ref, SUMAC_CALLER);
}

size_t sumac_ref_count(const sumac_ref *ref) {
    intptr_t count = ref ? __atomic_load_n(&ref->sumac_count, __ATOMIC_RELAXED) : 0;
    return count > 0 ? (size_t)count : 0;
}

static void mark_dead(sumac_ref *ref) {
    __atomic_store_n(&ref->sumac_count, SUMAC_DEAD_COUNT, __ATOMIC_RELAXED);
    sumac_weak *weak = ref->sumac_link;
    if (!weak) return;
    ref->sumac_link = NULL;
    pthread_mutex_lock(lock_of(weak));
    weak->target = NULL;
    pthread_mutex_unlock(lock_of(weak));
    sumac_weak_free(weak);
}

void sumac_ref_run_postponed(void) {
    for (sumac_ref *ref; sumac_destructors.depth == 1 && (ref = sumac_destructors.postponed);) {
        sumac_destructors.postponed = ref->sumac_link;
        ref->sumac_link = NULL;
        ref->sumac_destroy(ref);
    }
}

void sumac_ref_die(sumac_ref *ref) {
    mark_dead(ref);
    if (!ref->sumac_destroy) return;
    if (sumac_destructors.depth == SUMAC_DEEPEST_DESTRUCTOR) {
        ref->sumac_link = sumac_destructors.postponed;
        sumac_destructors.postponed = ref;
        return;
    }
    sumac_destructors.depth++;
    ref->sumac_destroy(ref);
    if (sumac_destructors.postponed) sumac_ref_run_postponed();
    sumac_destructors.depth--;
}

void sumac_ref_discard(sumac_ref *ref) {
    if (!ref) return;
    if (refs_are_checked() && history_apply(ref, REF_DISCARD, SUMAC_CALLER) == REF_REFUSED) return;
    mark_dead(ref);
}

void sumac_retain_checked(sumac_ref *ref) {
    history_apply(ref, REF_RETAIN, SUMAC_CALLER);
}

void sumac_release_checked(sumac_ref *ref) {
    if (history_apply(ref, REF_RELEASE, SUMAC_CALLER) == REF_DIED) sumac_ref_die(ref);
}

static sumac_weak *new_weak(sumac_ref *target) {
    sumac_weak *weak = lasting_alloc(sizeof *weak);
    if (weak) *weak = (sumac_weak){target, 1};
    return weak;
}

sumac_weak *sumac_weak_create(sumac_ref *ref) {
    if (!ref) return NULL;
    bool refused =
        refs_are_checked() && history_apply(ref, REF_CREATE_WEAK, SUMAC_CALLER) == REF_REFUSED;
    if (refused || !sumac_ref_count(ref)) return new_weak(NULL);

    /* The compare-and-swap below publishes a new sumac_weak. It pairs with this acquire, and with
     * its own acquire in a thread that loses the race. */
    void *shared = __atomic_load_n(&ref->sumac_link, __ATOMIC_ACQUIRE);
    if (shared) return sumac_weak_copy(shared);
    sumac_weak *weak = new_weak(ref);
    if (!weak || __atomic_compare_exchange_n(&ref->sumac_link, &shared, weak, false,
                                             __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
        return sumac_weak_copy(weak);
    sumac_free(weak);
    return sumac_weak_copy(shared);
}

sumac_weak *sumac_weak_copy(sumac_weak *weak) {
    if (weak) atomic_fetch_add_explicit(&weak->users, 1, memory_order_relaxed);
    return weak;
}

/* Each decrement is a release that pairs with the acquire of the last one. */
void sumac_weak_free(sumac_weak *weak) {
    if (!weak) return;
    announce_release(&weak->users);
    if (atomic_fetch_sub_explicit(&weak->users, 1, memory_order_acq_rel) > 1) return;
    announce_acquire(&weak->users);
    sumac_free(weak);
}

/* The acquire pairs with sumac_release, so the new owner sees what earlier ones wrote. */
static bool retain_if_alive(sumac_ref *ref) {
    intptr_t count = __atomic_load_n(&ref->sumac_count, __ATOMIC_RELAXED);
    while (count > 0)
        if (__atomic_compare_exchange_n(&ref->sumac_count, &count, count + 1, true,
                                        __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
            return true;
    return false;
}

sumac_ref *sumac_weak_lock(sumac_weak *weak) {
    if (!weak) return NULL;
    pthread_mutex_lock(lock_of(weak));
    sumac_ref *ref = weak->target && retain_if_alive(weak->target) ? weak->target : NULL;
    pthread_mutex_unlock(lock_of(weak));
    if (ref) announce_acquire(&ref->sumac_count);
    return ref;
}
