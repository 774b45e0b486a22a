/* Counted references, weak references and autorelease pools. Every call is thread-safe and accepts
 * NULL. <sumac/ref.hpp> has the C++ smart pointers. */
#ifndef SUMAC_REF_H
#define SUMAC_REF_H

#include <sumac/engine_base.h>

SUMAC_BEGIN_C

typedef struct sumac_ref sumac_ref;
typedef struct sumac_weak sumac_weak;

/* Frees the object around `ref`, on the thread of the last release. It may allocate, release and
 * autorelease, and must return normally. */
typedef void sumac_destroy_fn(sumac_ref *ref);

/* Embed this in an object, which must not move afterwards. The fields are private. */
struct sumac_ref {
    intptr_t sumac_count;
    sumac_destroy_fn *sumac_destroy;
    void *sumac_link;
};

/* The object of this type whose `member` is `ref`; NULL for NULL. */
#define SUMAC_REF_OBJECT(ref, type, member) ((type *)sumac_ref_base(ref, offsetof(type, member)))

/* Starts the count at 1. */
SUMAC_API void sumac_ref_init(sumac_ref *ref, sumac_destroy_fn *destroy);

static inline void sumac_retain(sumac_ref *ref);

/* The last release destroys the object. When destructors release each other more than 32 deep, the
 * deeper ones run after the outermost has returned, so a long chain cannot overflow the stack. */
static inline void sumac_release(sumac_ref *ref);

/* For display and tests: another thread may change it at once. */
SUMAC_API size_t sumac_ref_count(const sumac_ref *ref);

/* Ends the life of an object that its only owner frees directly, as when its construction failed.
 * The destructor is not called. */
SUMAC_API void sumac_ref_discard(sumac_ref *ref);

/* Hands one count to the calling thread's innermost pool, which releases it when it is drained.
 * Every thread has an outermost pool, which sumac_end_frame and the end of the thread drain. If
 * memory is exhausted this says so and returns false, and the count stays with the caller. */
SUMAC_API bool sumac_autorelease(sumac_ref *ref);

typedef struct sumac_pool {
    size_t sumac_depth;
} sumac_pool;

/* Opens a pool inside the current one. Popping drains and closes it, and any still open inside. */
SUMAC_API sumac_pool sumac_pool_push(void);
SUMAC_API void sumac_pool_pop(sumac_pool pool);

/* Drains the innermost pool, oldest first. What is autoreleased meanwhile waits for the next drain.
 */
SUMAC_API void sumac_pool_drain(void);

/* A weak reference to a live object, or NULL if memory is exhausted. Free each one that is created
 * or copied. */
SUMAC_API sumac_weak *sumac_weak_create(sumac_ref *ref);
SUMAC_API sumac_weak *sumac_weak_copy(sumac_weak *weak);
SUMAC_API void sumac_weak_free(sumac_weak *weak);

/* The object, retained; or NULL from the moment of its last release. */
SUMAC_API sumac_ref *sumac_weak_lock(sumac_weak *weak);

/* The rest is not for direct use. Programs compile it in, so it is part of the ABI. */

/* Set by the first sumac_ref_init of a tracked process. A dead object must not be touched, so the
 * object itself cannot say whether to check. */
SUMAC_API extern bool sumac_refs_are_checked;

/* Set by the first sumac_ref_init of any other process, so that later ones can be inline. It cannot
 * be a third value of the flag above, which programs test for zero. */
SUMAC_API extern bool sumac_refs_are_unchecked;

/* The count of a dead object. It is so far below zero that a destructor which retains and releases
 * its own object cannot destroy it again. */
#define SUMAC_DEAD_COUNT (INTPTR_MIN / 2)

/* How deeply the thread's destructors are nested, and the objects that died too deep. The call
 * destroys those, if it is made at the end of the outermost. */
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

/* Each decrement pairs with the last one, so the destructor sees what every owner wrote. */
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
