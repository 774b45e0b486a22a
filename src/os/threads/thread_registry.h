/* A list of per-thread records, with no lock. A record is never freed: when its owner ends it is
 * abandoned, and the next new thread attaches to it. */
#pragma once

#include "os/thread.h"

#include <stdatomic.h>

enum { THREAD_RECORD_KINDS = 4 };

/* Any other owner is a thread, as thread_registry_self gives it. */
#define OWNER_NONE UINT64_C(0)     /* the record is abandoned */
#define OWNER_BORROWER UINT64_C(1) /* a thread that will abandon it again within one call */
#define OWNER_EVERYONE UINT64_C(2) /* it is shared, and is never attached to */

/* Embedded in the user's own record. */
struct thread_record {
    /* Abandoning releases the record, and pairs with the acquire of whoever finds it abandoned. */
    _Alignas(8) _Atomic uint64_t owner;
    struct thread_record *next; /* the next older one; never changes */
    unsigned kind;              /* a thread may have one record of each */
};

struct thread_registry {
    /* Returns a zeroed record, or NULL. */
    struct thread_record *(*create)(unsigned kind);

    /* Both may be NULL. `accepts` may refuse a record that the calling thread has just claimed. */
    bool (*accepts)(struct thread_record *record);
    void (*on_abandoned)(struct thread_record *record);

    /* A thread's end may go unnoticed, and asking whether an owner is gone takes a system call. So
     * a new thread asks about only this many owners. The list stops growing once about 1 in
     * `owners_checked` of its records is unused. */
    size_t owners_checked;

    /* Sequentially consistent, and publishes each new record. So a thread that stops the world
     * either finds a new record, or has set its flag before the record's owner reads that flag. */
    struct thread_record *_Atomic newest;

    /* Hints that shorten the search. Each pointer is stored with release and read with acquire. */
    struct thread_record *_Atomic next_to_check;
    struct {
        _Atomic int count;
        struct thread_record *_Atomic latest;     /* its memory may still be cached */
        struct thread_record *_Atomic taken_last; /* NULL once another has been abandoned */
    } abandoned[THREAD_RECORD_KINDS];
};

static inline struct thread_record *thread_registry_first(struct thread_registry *registry) {
    return atomic_load(&registry->newest);
}

static inline bool thread_record_is_abandoned(const struct thread_record *record) {
    return atomic_load_explicit(&record->owner, memory_order_acquire) == OWNER_NONE;
}

uint64_t thread_registry_self(void);

/* Lists a new record. */
void thread_registry_add(struct thread_registry *registry, struct thread_record *record,
                         unsigned kind, uint64_t owner);

/* Gives `owner` an abandoned record or a new one; NULL if there is no memory. */
struct thread_record *thread_registry_attach(struct thread_registry *registry, unsigned kind,
                                             uint64_t owner);

/* Call thread_registry_abandon as the owner ends. thread_registry_check_owner abandons the record
 * only if its owner is gone. */
void thread_registry_abandon(struct thread_registry *registry, struct thread_record *record);
void thread_registry_check_owner(struct thread_registry *registry, struct thread_record *record);

/* In a forked child: abandons every record but the caller's own, which are given by kind. */
void thread_registry_after_fork(struct thread_registry *registry, struct thread_record *const *own);
