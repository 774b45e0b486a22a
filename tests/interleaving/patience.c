/* The clock stands still here, so a wait with a time limit is a plain wait. Saying so saves the
 * search the steps of each failed try. Compiled like the heap itself. */
#include "os/lock.h"

bool __wrap_os_lock_unless_stalled(struct os_lock *lock) {
    os_lock(lock);
    return true;
}

bool __wrap_os_lock_by(struct os_lock *lock, uint64_t deadline_ns) {
    (void)deadline_ns;
    os_lock(lock);
    return true;
}
