/* Counted references, weak references and autorelease pools, for objects that have clear owners. An
 * object is destroyed at its last release, on whichever thread makes that release. Every call is
 * thread-safe and accepts NULL. <sumac/ref.hpp> has the C++ smart pointers.
 *
 * These mistakes are reported if the level is `full` when the game first uses the engine:
 *
 * - An over-release, or a retain after death. The report says where the object was created,
 *   autoreleased and last released.
 * - Releasing a count that a pool holds.
 * - Freeing or deleting an object that still has owners.
 *
 * Reports follow the option on_error. Under `log`, the wrong retain or release is ignored. The
 * sites of about the last 130,000 dead objects are kept. A stale pointer is not recognised once its
 * address holds a new object, though the quarantine delays that. */
#ifndef SUMAC_REF_H
#define SUMAC_REF_H

#include <sumac/engine_base.h>

SUMAC_BEGIN_C

typedef struct sumac_ref sumac_ref;

/* A weak reference, which does not keep its object alive. */
typedef struct sumac_weak sumac_weak;

/* An object's destructor, which frees the object that contains `ref`. It runs on the thread of the
 * last release. It may allocate, release and autorelease, but must not throw or longjmp. */
typedef void sumac_destroy_fn(sumac_ref *ref);

/* Embed this in an object, which must not move afterwards. The fields are private. */
struct sumac_ref {
    intptr_t sumac_count;
    sumac_destroy_fn *sumac_destroy;
    void *sumac_link;
};

/* Returns the object of type `type` whose field `member` is `ref`, or NULL if `ref` is NULL. */
#define SUMAC_REF_OBJECT(ref, type, member) ((type *)sumac_ref_base(ref, offsetof(type, member)))

/* Starts an object's life with a count of 1, which the caller owns. `destroy` may be NULL. */
SUMAC_API void sumac_ref_init(sumac_ref *ref, sumac_destroy_fn *destroy);

/* Adds 1 to the count of a live object. */
static inline void sumac_retain(sumac_ref *ref);

/* Subtracts 1 from the count, and destroys the object if that was the last. When destructors
 * release each other more than 32 deep, the deeper ones run after the outermost has returned. So a
 * chain of any length cannot overflow the stack. */
static inline void sumac_release(sumac_ref *ref);

/* The current count. Use it only for display and tests, since another thread may change it. */
SUMAC_API size_t sumac_ref_count(const sumac_ref *ref);

/* Ends the life of an object that its only owner is about to free directly, as when its
 * construction has failed. The destructor is not called. */
SUMAC_API void sumac_ref_discard(sumac_ref *ref);

/* Hands one of the caller's counts to this thread's innermost pool, which releases the count when
 * it is drained. Every thread has an outermost pool. The thread's own sumac_end_frame drains that
 * pool, and so does the end of the thread.
 *
 * If memory is exhausted, this prints a message and returns false, and the caller keeps the
 * count. */
SUMAC_API bool sumac_autorelease(sumac_ref *ref);

/* An open autorelease pool. Its field is private. */
typedef struct sumac_pool {
    size_t sumac_depth;
} sumac_pool;

/* Opens a pool inside this thread's innermost pool. */
SUMAC_API sumac_pool sumac_pool_push(void);

/* Drains and closes `pool`, and any pools that are still open inside it. Pop each pool once, on the
 * thread that pushed it. */
SUMAC_API void sumac_pool_pop(sumac_pool pool);

/* Drains this thread's innermost pool, oldest object first, and leaves it open. What a destructor
 * autoreleases during a drain waits for the next drain. */
SUMAC_API void sumac_pool_drain(void);

/* Returns a weak reference to a live object, or NULL if memory is exhausted. It is in the default
 * heap, whichever heap the thread has set. */
SUMAC_API sumac_weak *sumac_weak_create(sumac_ref *ref);

/* Returns another weak reference to the same object. This cannot fail. */
SUMAC_API sumac_weak *sumac_weak_copy(sumac_weak *weak);

/* Frees a weak reference. Call it once for each sumac_weak_create and each sumac_weak_copy. */
SUMAC_API void sumac_weak_free(sumac_weak *weak);

/* Retains and returns the object, which the caller must then release. From the moment of the
 * object's last release, this returns NULL. */
SUMAC_API sumac_ref *sumac_weak_lock(sumac_weak *weak);

/* The rest is not for direct use. Programs compile it in, so it is part of the ABI. */

/* Set by the first sumac_ref_init if the engine is checking. A dead object must not be touched, so
 * the object itself cannot say whether to check. */
SUMAC_API extern bool sumac_refs_are_checked;

/* Set by the first sumac_ref_init if the engine is not checking, so that later objects can be
 * initialised inline. It cannot be a third value of sumac_refs_are_checked, because programs test
 * that flag for zero. */
SUMAC_API extern bool sumac_refs_are_unchecked;

/* The count of a dead object. It is so far below zero that a destructor which retains and releases
 * its own object cannot destroy it again. */
#define SUMAC_DEAD_COUNT (INTPTR_MIN / 2)

/* How deeply the thread's destructors are nested, and the objects whose destructors were postponed
 * for being too deep. sumac_ref_run_postponed destroys those objects, but only when it is called at
 * the end of the outermost destructor. */
#define SUMAC_DEEPEST_DESTRUCTOR 32
struct sumac_destructor_state {
    unsigned depth;
    sumac_ref *postponed;
};
SUMAC_API extern __thread struct sumac_destructor_state sumac_destructors
    __attribute__((tls_model("initial-exec")));
SUMAC_API void sumac_ref_run_postponed(void);

SUMAC_API void sumac_retain_checked(sumac_ref *ref);
SUMAC_API void sumac_release_checked(sumac_ref *ref);
SUMAC_API void sumac_ref_die(sumac_ref *ref);

static inline void *sumac_ref_base(sumac_ref *ref, size_t offset) {
    return ref ? (char *)ref - offset : NULL;
}

/* Inlined even without optimisation, so that the site in a report is the game's. The empty asm
 * keeps the checked call from becoming a jump, which would lose the caller's frame. */
__attribute__((always_inline)) static inline void sumac_retain(sumac_ref *ref) {
    if (!ref) return;
    if (__builtin_expect(__atomic_load_n(&sumac_refs_are_checked, __ATOMIC_RELAXED), 0)) {
        sumac_retain_checked(ref);
        __asm__ volatile("");
    } else {
        __atomic_fetch_add(&ref->sumac_count, 1, __ATOMIC_RELAXED);
    }
}

/* Each decrement is a release that pairs with the acquire of the last decrement, so the destructor
 * sees what every owner wrote. */
__attribute__((always_inline)) static inline void sumac_release(sumac_ref *ref) {
    if (!ref) return;
    if (__builtin_expect(__atomic_load_n(&sumac_refs_are_checked, __ATOMIC_RELAXED), 0)) {
        sumac_release_checked(ref);
        __asm__ volatile("");
    } else if (__atomic_sub_fetch(&ref->sumac_count, 1, __ATOMIC_ACQ_REL) == 0) {
        sumac_ref_die(ref);
    }
}

SUMAC_END_C

#endif
