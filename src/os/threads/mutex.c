#include "os/threads/mutex.h"

#include "os/lock.h"

static bool lock_by(int (*lock)(pthread_mutex_t *), struct os_mutex *mutex) {
    if (os_in_locked_section() || lock(&mutex->mutex) != 0) return false;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &mutex->cancel_state);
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
    pthread_setcancelstate(cancel_state, NULL);
}
