#include "access.h"

#include <pthread.h>
#include <sumac/gc.h>

static pthread_rwlock_t guard = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

/* The release in access_give_up_ownership pairs with the acquire in access_try_own. */
static atomic_bool has_owner;

static __thread struct {
    bool is_owner, is_scanning;
    unsigned guards;
} self;

bool access_try_own(void) {
    if (!self.is_owner && !self.guards && !atomic_load_explicit(&has_owner, memory_order_relaxed)) {
        self.is_owner = !atomic_exchange_explicit(&has_owner, true, memory_order_acquire);
        announce_acquire(&has_owner);
    }
    return self.is_owner;
}

bool access_check(enum access access, const char *call) {
    if (self.is_scanning) {
        MISUSE("%s: called while the collector is marking; a trace or in_use callback may call "
               "only sumac_gc_trace, and a low-memory callback only sumac_gc_request",
               call);
        return false;
    }
    if (access_try_own() || (access == ACCESS_GUARDED && self.guards)) return true;
    if (access == ACCESS_OWNER) {
        MISUSE("%s: wrong thread; only the thread that first used the collector may call this",
               call);
        return false;
    }
    if (mode_is_tracking())
        MISUSE("%s: wrong thread; other threads than the collector's may use objects only between "
               "sumac_gc_enter and sumac_gc_leave",
               call);
    return true;
}

void access_give_up_ownership(void) {
    self.is_owner = false;
    announce_release(&has_owner);
    atomic_store_explicit(&has_owner, false, memory_order_release);
}

bool access_stop_world(bool wait) {
    if (self.guards) return false;
    return (wait ? pthread_rwlock_wrlock(&guard) : pthread_rwlock_trywrlock(&guard)) == 0;
}

void access_resume_world(void) {
    pthread_rwlock_unlock(&guard);
}

void access_set_scanning(bool scanning) {
    self.is_scanning = scanning;
}

bool access_is_scanning(void) {
    return self.is_scanning;
}

void sumac_gc_enter(void) {
    if (self.is_scanning)
        access_check(ACCESS_GUARDED, __func__);
    else if (!self.guards++)
        pthread_rwlock_rdlock(&guard);
}

void sumac_gc_leave(void) {
    if (self.is_scanning) return;
    if (!self.guards)
        MISUSE("sumac_gc_leave: this thread has not called sumac_gc_enter");
    else if (!--self.guards)
        pthread_rwlock_unlock(&guard);
}
