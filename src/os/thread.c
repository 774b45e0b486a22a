#include "os/thread.h"

#include "os/clock.h"
#include "os/elf/image.h"
#include "os/files/file.h"
#include "os/syscall.h"

#include <dirent.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/wait.h>

/* glibc keeps this many keys in the thread itself, and calls calloc to set any later one. */
enum { INLINE_KEYS = 32 };

static pthread_key_t key;
static bool has_key;
_Atomic size_t os_tls_size;

int os_process_id(void) {
    return (int)os_syscall(SYS_getpid);
}

struct os_thread_id os_this_thread(void) {
    return (struct os_thread_id){.process = os_process_id(), .thread = (int)os_syscall(SYS_gettid)};
}

/* The processors that the process started with. The set is empty if they are unknown, as on a
 * machine with more than CPU_SETSIZE. */
static cpu_set_t usual_processors;

/* The policy and priority that the process started with, or -1 while unknown. Relaxed: neither
 * publishes anything. */
static _Atomic int usual_policy = -1, usual_priority = -1;

static cpu_set_t own_processors(void) {
    KEEP_ERRNO();
    cpu_set_t allowed = {0};
    os_syscall(SYS_sched_getaffinity, 0, sizeof allowed, &allowed);
    return allowed;
}

static int own_policy(void) {
    int policy = (int)os_syscall(SYS_sched_getscheduler, 0);
    return policy < 0 ? policy : policy & ~SCHED_RESET_ON_FORK;
}

/* The kernel returns 20 minus the nice value, so that no priority looks like an error. */
enum { PRIORITY_OF_NICE_0 = 20 };

static int own_priority(void) {
    return (int)os_syscall(SYS_getpriority, PRIO_PROCESS, 0);
}

void os_note_processors(void) {
    usual_processors = own_processors();
}

void os_note_priority(void) {
    KEEP_ERRNO();
    int policy = own_policy();
    bool is_real_time = policy > SCHED_OTHER && policy != SCHED_BATCH && policy != SCHED_IDLE;
    STORE_RELAXED(usual_policy, is_real_time ? SCHED_OTHER : policy);
    STORE_RELAXED(usual_priority, own_priority());
}

unsigned os_processor_count(void) {
    cpu_set_t allowed = CPU_COUNT(&usual_processors) ? usual_processors : own_processors();
    return (unsigned)CPU_COUNT(&allowed) ?: CPU_SETSIZE;
}

static bool has_usual_processors(void) {
    cpu_set_t allowed = own_processors();
    return !CPU_COUNT(&usual_processors) || CPU_EQUAL(&allowed, &usual_processors);
}

static bool has_usual_policy(void) {
    return LOAD_RELAXED(usual_policy) < 0 || own_policy() == LOAD_RELAXED(usual_policy);
}

static bool has_usual_priority(void) {
    return LOAD_RELAXED(usual_priority) < 0 || own_priority() == LOAD_RELAXED(usual_priority);
}

bool os_has_usual_scheduling(void) {
    KEEP_ERRNO();
    return has_usual_processors() && has_usual_policy() && has_usual_priority();
}

/* The processors come first. A thread that gave up a real-time policy while it was still pinned
 * might not run again. */
void os_take_usual_scheduling(void) {
    KEEP_ERRNO();
    if (!has_usual_processors())
        os_syscall(SYS_sched_setaffinity, 0, sizeof usual_processors, &usual_processors);
    if (!has_usual_policy())
        os_syscall(SYS_sched_setscheduler, 0, LOAD_RELAXED(usual_policy), &(struct sched_param){0});
    if (!has_usual_priority())
        os_syscall(SYS_setpriority, PRIO_PROCESS, 0,
                   PRIORITY_OF_NICE_0 - LOAD_RELAXED(usual_priority));
}

bool os_thread_is_gone(struct os_thread_id id) {
    KEEP_ERRNO();
    /* After a fork that ran no handlers, the surviving thread lives on under another id. */
    if (id.process != os_process_id()) return false;
    return os_syscall(SYS_tgkill, id.process, id.thread, 0) != 0 && errno == ESRCH;
}

/* This yields at first and then sleeps, because the ending thread may be waiting for another
 * processor, which a yield does not give it. The wait has a limit because a debugger can keep an
 * ended thread for as long as it likes. */
void os_await_gone(struct os_thread_id id) {
    enum { YIELDS = 100, SLEEP_NS = 200000, TIMEOUT_MS = 2000 };
    KEEP_ERRNO();
    uint64_t deadline = os_coarse_now_ms() + TIMEOUT_MS;
    for (int polls = 0; !os_thread_is_gone(id) && os_coarse_now_ms() < deadline; polls++) {
        if (polls < YIELDS)
            os_yield();
        else
            os_sleep_ns(SLEEP_NS);
    }
    /* The kernel withdraws a thread's id before it stops counting the thread. It holds the lock on
     * its list of tasks across both, and this call, which reaps nothing, waits for that lock. */
    os_syscall(SYS_waitid, P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT, NULL);
}

int os_defer_cancellation(void) {
    int state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    return state;
}

void os_allow_cancellation(const int *earlier_state) {
    pthread_setcancelstate(*earlier_state, NULL);
}

void os_on_thread_exit(void (*callback)(void *value)) {
    if (pthread_key_create(&key, callback) != 0) return;
    has_key = key < INLINE_KEYS;
    if (!has_key) pthread_key_delete(key);
}

void os_watch_thread(void *value) {
    if (has_key) pthread_setspecific(key, value);
}

bool os_notify_at_thread_exit(struct os_exit_notice *notice, void *value) {
    KEEP_ERRNO();
    if (!notice->has_key && value)
        notice->has_key = pthread_key_create(&notice->key, notice->callback) == 0;
    return notice->has_key && pthread_setspecific(notice->key, value) == 0;
}

/* The kernel puts its random bytes (AT_RANDOM) above the first thread's stack. glibc puts each
 * other thread's descriptor above that thread's stack. */
uintptr_t os_stack_top(void) {
    KEEP_ERRNO();
    struct os_thread_id id = os_this_thread();
    return id.thread == id.process ? getauxval(AT_RANDOM) : (uintptr_t)pthread_self();
}

bool os_is_on_stack(const void *address) {
    KEEP_ERRNO();
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0) return false;
    void *low;
    size_t size;
    pthread_attr_getstack(&attributes, &low, &size);
    pthread_attr_destroy(&attributes);
    return (uintptr_t)address - (uintptr_t)low < size;
}

static bool add_tls(const struct image *image, void *context) {
    const ElfW(Phdr) *tls = image_header(image, PT_TLS);
    if (tls) *(size_t *)context += tls->p_memsz + tls->p_align;
    return false;
}

void os_measure_tls(void) {
    size_t size = 0;
    if (os_tls_size) return;
    image_each(&(struct image){0}, add_tls, &size);
    os_tls_size = size;
}

/* The kernel's own layout, which does not depend on the size of libc's time_t. */
struct kernel_usage {
    long times[4], sizes[4];
    long minor_faults, major_faults;
    long others[6];
    long voluntary_switches, involuntary_switches;
};

struct os_usage os_thread_usage(void) {
    KEEP_ERRNO();
    struct kernel_usage usage = {0};
    os_syscall(SYS_getrusage, RUSAGE_THREAD, &usage);
    return (struct os_usage){usage.minor_faults + usage.major_faults, usage.voluntary_switches,
                             usage.involuntary_switches};
}

/* The address of a thread's list of robust mutexes, or 0 if it has none. libc registers that list
 * with the kernel, and it lies at the same distance from every thread's thread pointer. */
static uintptr_t robust_list_of(int thread) {
    uintptr_t list;
    size_t size;
    return os_syscall(SYS_get_robust_list, thread, &list, &size) == 0 ? list : 0;
}

void os_each_other_thread(int process, int self,
                          void (*visit)(int id, uintptr_t thread_pointer, void *context),
                          void *context) {
    KEEP_ERRNO();
    uintptr_t own_list = robust_list_of(self);
    if (!own_list) return;
    _Alignas(struct dirent64) char buffer[4 * KB];
    struct text path = text_in(buffer, sizeof buffer);
    text_add(&path, "/proc/%d/task", process);
    int directory = file_open(buffer, O_RDONLY | O_DIRECTORY);
    for (long size; (size = os_syscall(SYS_getdents64, directory, buffer, sizeof buffer)) > 0;) {
        for (const char *at = buffer; at < buffer + size;) {
            const struct dirent64 *entry = (const struct dirent64 *)at;
            int id = (int)text_number(entry->d_name, 10, NULL);
            uintptr_t list = id && id != self ? robust_list_of(id) : 0;
            if (list) visit(id, list - own_list + os_thread_pointer(), context);
            at += entry->d_reclen;
        }
    }
    file_close(directory);
}
