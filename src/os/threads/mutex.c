#include "os/threads/mutex.h"

#include "os/lock.h"
#include "os/thread.h"

static bool lock_by(int (*lock)(pthread_mutex_t *), struct os_mutex *mutex) {
    if (os_in_locked_section() || lock(&mutex->mutex) != 0) return false;
    mutex->cancel_state = os_defer_cancellation();
    return true;
}

bool os_mutex_lock(struct os_mutex *mutex) {
    return lock_by(pthread_mutex_lock, mutex);
}

bool os_mutex_try_lock(struct os_mutex *mutex) {
    return lock_by(pthread_mutex_trylock, mutex);
}

void os_mutex_unlock(struct os_mutex *mutex) {
    int cancel_state = mutex->cancel_state;
    pthread_mutex_unlock(&mutex->mutex);
    os_allow_cancellation(&cancel_state);
}

void os_run_once(pthread_once_t *once, void (*function)(void)) {
    pthread_once(once, function);
}
