/* A list of per-thread records. A record is never freed: when its owner ends it is abandoned, and
 * the next new thread attaches to it. The registry's lock guards the owners. The list can be read
 * without it. */
#pragma once

#include "os/lock.h"
#include "os/thread.h"

enum { THREAD_RECORD_KINDS = 3 };

/* Embedded in the user's own record. */
struct thread_record {
    struct thread_record *next; /* the next older one; never changes */
    struct thread_record *next_abandoned;
    struct os_thread_id owner; /* zero if it is abandoned, or is not for any one thread */
    unsigned kind;             /* a thread may have one record of each */
};

struct thread_registry {
    /* Both run under the lock. `create` returns a zeroed record, or NULL. The second may be NULL,
     * and hears when a record is abandoned and when it is attached again. */
    struct thread_record *(*create)(unsigned kind);
    void (*set_abandoned)(struct thread_record *record, bool abandoned);

    /* A thread's end may go unnoticed, and asking about an owner is a system call. So a new thread
     * asks about this many, and the list stops growing once about one in so many is unused. */
    size_t owners_checked;

    struct os_lock lock;
    /* Sequentially consistent. It publishes a new record, and a thread that stops the world either
     * finds the record or has set its flag before the record's owner reads that. */
    struct thread_record *_Atomic newest;
    /* The latest first, since its memory may still be cached. */
    struct thread_record *abandoned[THREAD_RECORD_KINDS];
    struct thread_record *next_to_check;
    size_t count;
};

static inline struct thread_record *thread_registry_first(struct thread_registry *registry) {
    return atomic_load(&registry->newest);
}

/* Lists a record that no thread will attach to. Call it under the lock, or during start-up. */
void thread_registry_add(struct thread_registry *registry, struct thread_record *record);

/* Gives the calling thread an abandoned record or a new one; NULL if there is no memory. */
struct thread_record *thread_registry_attach(struct thread_registry *registry, unsigned kind);

/* Call the first as the owner ends. The second abandons the record only if its owner is gone. */
void thread_registry_abandon(struct thread_registry *registry, struct thread_record *record);
void thread_registry_check_owner(struct thread_registry *registry, struct thread_record *record);

/* In a forked child, with the lock released: abandons every record but the caller's own,
 * which are given by kind. */
void thread_registry_after_fork(struct thread_registry *registry, struct thread_record *const *own);
