#include "os/thread.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

/* glibc keeps this many keys in the thread itself, and calls calloc to set any later one. */
enum { INLINE_KEYS = 32 };

static pthread_key_t key;
static bool has_key;

struct os_thread_id os_this_thread(void) {
    return (struct os_thread_id){.process = getpid(), .thread = (int)syscall(SYS_gettid)};
}

bool os_thread_is_gone(struct os_thread_id id) {
    KEEP_ERRNO();
    /* After a fork that ran no handlers, the surviving thread lives on under another id. */
    if (id.process != getpid()) return false;
    return syscall(SYS_tgkill, id.process, id.thread, 0) != 0 && errno == ESRCH;
}

void os_on_thread_exit(void (*callback)(void *value)) {
    if (pthread_key_create(&key, callback) != 0) return;
    has_key = key < INLINE_KEYS;
    if (!has_key) pthread_key_delete(key);
}

void os_watch_thread(void *value) {
    if (has_key) pthread_setspecific(key, value);
}
