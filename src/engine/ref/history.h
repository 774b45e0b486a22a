/* While tracking, this records where each live reference, and each recently dead one, was created
 * and released. The records are kept apart from the objects, so that misuse is reported without
 * touching freed memory. They are split into shards by address. Each shard has a lock, under which
 * nothing is allocated and the game is never called. */
#pragma once

#include "../common/base.h"
#include "../common/misuse.h"

#include <pthread.h>
#include <sumac/ref.h>

enum ref_event {
    REF_RETAIN,
    REF_RELEASE,
    REF_AUTORELEASE,
    REF_POOL_RELEASE,
    REF_CREATE_WEAK,
    REF_DISCARD
};

enum ref_outcome { REF_REFUSED, REF_LIVES, REF_DIED };

void history_add(sumac_ref *ref, const void *caller);

/* Applies the event to the count, or reports why it is wrong and leaves the object alone. */
enum ref_outcome history_apply(sumac_ref *ref, enum ref_event event, const void *caller);

/* The fork handlers hold every shard's lock, so that the child finds none of them taken. */
void history_lock_all(void);
void history_unlock_all(void);

static inline uint64_t hash_address(const void *address) {
    return (uint64_t)(uintptr_t)address * 0x9e3779b97f4a7c15u;
}

/* The load pairs with nothing. sumac_ref_init sets the flag, and any thread that has a reference
 * has already synchronised with the thread that created it. */
static inline bool refs_are_checked(void) {
    return __builtin_expect(__atomic_load_n(&sumac_refs_are_checked, __ATOMIC_RELAXED), 0);
}
