#include "track/export/control.h"

#include "format/control.h"
#include "os/clock.h"
#include "os/lock.h"
#include "os/options.h"
#include "track/export/aside.h"
#include "track/export/family.h"
#include "track/export/layout.h"
#include "track/export/proc.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sumac/extend.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    MAX_CLIENTS = 16, /* that have yet to say anything; the oldest makes way */
    TICK_MS = 500,
    TICK_NEAR_THE_END_MS = 50,
    STACK_SIZE = 256 * KB,
};

enum state { ABSENT, STARTING, SERVING, STOPPING };

static struct {
    /* enum state. The thread's release on leaving STARTING pairs with control_start's acquire, and
     * publishes `thread_id`, `trouble` and `error`. */
    _Atomic uint32_t state;
    /* These two publish nothing else. */
    atomic_bool has_heir, withdrawn;
    pthread_t thread;
    pid_t process, thread_id;
    char directory[sizeof(struct sockaddr_un)];
    struct sockaddr_un address;
    const char *trouble; /* why it could not start */
    int error;
    pthread_key_t key; /* its destructor notices the end of the thread that started this one */
    bool has_key;
    sigset_t game_mask;
} control;

static int fail(const char *trouble, int error) {
    control.trouble = trouble;
    control.error = error;
    return -1;
}

static void choose_address(void) {
    char setting[sizeof control.directory];
    struct text chosen = text_in(setting, sizeof setting);
    if (!os_environment(CONTROL_DIRECTORY_VARIABLE, &chosen) || !chosen.length)
        text_add(&chosen, CONTROL_DIRECTORY_PREFIX "%u", geteuid());
    struct text directory = text_in(control.directory, sizeof control.directory);
    family_add_base(&directory, setting);
    text_add(&directory, "%s", setting);
    control.address.sun_family = AF_UNIX;
    struct text path = text_in(control.address.sun_path, sizeof control.address.sun_path);
    text_add(&path, "%s/%d", control.directory, control.process);
    if (path.length == path.capacity - 1) control.address.sun_path[0] = '\0';
}

static int open_listener(void) {
    struct stat status;
    if (!control.address.sun_path[0]) return fail("cannot use the directory", ENAMETOOLONG);
    if ((mkdir(control.directory, 0700) != 0 && errno != EEXIST) ||
        lstat(control.directory, &status) != 0)
        return fail("cannot make the directory", errno);
    if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid() || (status.st_mode & 077))
        return fail("the directory is not private to this user", EPERM);

    int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (listener < 0) return fail("cannot make a socket", errno);
    unlink(control.address.sun_path); /* left by an earlier program with this pid */
    if (bind(listener, (struct sockaddr *)&control.address, sizeof control.address) == 0 &&
        chmod(control.address.sun_path, 0600) == 0 && listen(listener, SOMAXCONN) == 0)
        return listener;
    fail("cannot listen", errno);
    proc_close(listener);
    return -1;
}

/* The first is the listener, and the rest are clients, oldest first. */
struct sockets {
    struct pollfd all[1 + MAX_CLIENTS];
    size_t count;
};

static void drop_client(struct sockets *sockets, size_t index) {
    proc_close(sockets->all[index].fd);
    sockets->count--;
    for (size_t i = index; i < sockets->count; i++) sockets->all[i] = sockets->all[i + 1];
}

static void admit_client(struct sockets *sockets) {
    int client = accept4(sockets->all[0].fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (client < 0) {
        if (errno != EAGAIN) poll(NULL, 0, TICK_NEAR_THE_END_MS); /* the listener stays ready */
        return;
    }
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (getsockopt(client, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 || peer.uid != geteuid()) {
        control_refuse(client, "only the user who runs the game may control it");
        proc_close(client);
        return;
    }
    if (sockets->count == COUNT_OF(sockets->all)) drop_client(sockets, 1);
    sockets->all[sockets->count++] = (struct pollfd){.fd = client, .events = POLLIN};
}

static void serve_ready(struct sockets *sockets) {
    for (size_t i = 1; i < sockets->count;) {
        if (!sockets->all[i].revents) {
            i++;
            continue;
        }
        control_serve(sockets->all[i].fd);
        drop_client(sockets, i);
    }
    if (sockets->all[0].revents) admit_client(sockets);
}

/* Cleaners of /tmp remove old sockets, and games run for days. */
static void stay_listed(struct sockets *sockets) {
    if (access(control.address.sun_path, F_OK) == 0 || errno != ENOENT) return;
    if (atomic_load_explicit(&control.withdrawn, memory_order_relaxed)) return;
    int listener = open_listener();
    if (listener < 0) return;
    proc_close(sockets->all[0].fd);
    sockets->all[0].fd = listener;
}

static bool has_heir(void) {
    return atomic_load_explicit(&control.has_heir, memory_order_relaxed);
}

static enum state current_state(void) {
    return atomic_load_explicit(&control.state, memory_order_acquire);
}

static void set_state(enum state state) {
    atomic_store_explicit(&control.state, state, memory_order_release);
    os_wake_all(&control.state);
}

/* Without /proc there is no telling, so the heir's arrival is taken for the end. */
static bool game_has_ended(void) {
    size_t live = proc_live_threads(control.process);
    return live ? live <= 1u + has_heir() : has_heir();
}

static void serve_until_the_end(int listener) {
    struct sockets sockets = {.all = {{.fd = listener, .events = POLLIN}}, .count = 1};
    uint64_t next_tick = os_coarse_now_ms() + TICK_MS;
    while (current_state() == SERVING) {
        int tick = has_heir() ? TICK_NEAR_THE_END_MS : TICK_MS;
        int ready = poll(sockets.all, sockets.count, tick);
        if (ready > 0) serve_ready(&sockets);
        if (ready < 0) usleep(tick * 1000); /* the game has lowered its limit on descriptors */
        if (ready > 0 && os_coarse_now_ms() < next_tick) continue;
        next_tick = os_coarse_now_ms() + TICK_MS;
        if (game_has_ended()) break;
        stay_listed(&sockets);
    }
    control_withdraw();
}

static void *run_control_thread(void *unused) {
    (void)unused;
    sumac_begin_internal();
    prctl(PR_SET_NAME, "sumac-control");
    control.thread_id = (pid_t)syscall(SYS_gettid);
    int error = aside_own_descriptors();
    int listener = error ? fail("cannot keep descriptors apart", error) : open_listener();
    set_state(listener < 0 ? ABSENT : SERVING);
    if (listener >= 0) serve_until_the_end(listener);
    return NULL;
}

static int start_thread(pthread_t *thread, void *(*run)(void *), size_t stack_size) {
    pthread_attr_t attributes;
    sigset_t all;
    sigfillset(&all);
    sumac_begin_internal();
    pthread_attr_init(&attributes);
    if (stack_size) pthread_attr_setstacksize(&attributes, stack_size + layout_tls_size());
    pthread_sigmask(SIG_SETMASK, &all, &control.game_mask);
    int error = pthread_create(thread, &attributes, run, NULL);
    pthread_sigmask(SIG_SETMASK, &control.game_mask, NULL);
    pthread_attr_destroy(&attributes);
    sumac_end_internal();
    return error;
}

/* A game whose main thread calls pthread_exit ends when its last thread does, and glibc has that
 * thread call exit. The control thread would now be the last, but has none of the game's files to
 * flush. So an heir, which shares them, waits for it to end and is the last instead. */
static void *run_heir(void *unused) {
    (void)unused;
    atomic_store_explicit(&control.has_heir, true, memory_order_relaxed);
    prctl(PR_SET_NAME, "sumac-heir");
    pthread_join(control.thread, NULL);
    set_state(STOPPING);
    pthread_sigmask(SIG_SETMASK, &control.game_mask, NULL);
    return NULL;
}

static void on_first_thread_end(void *unused) {
    (void)unused;
    if (current_state() != SERVING || control.process != getpid()) return;
    pthread_t heir;
    if (start_thread(&heir, run_heir, 0) == 0) {
        pthread_detach(heir);
    } else {
        set_state(STOPPING);
        pthread_join(control.thread, NULL);
    }
}

static void watch_this_thread(void) {
    sumac_begin_internal();
    control.has_key = control.has_key || pthread_key_create(&control.key, on_first_thread_end) == 0;
    if (control.has_key) pthread_setspecific(control.key, &control);
    sumac_end_internal();
}

void control_start(void) {
    KEEP_ERRNO();
    control.process = getpid();
    choose_address();
    set_state(STARTING);
    int error = start_thread(&control.thread, run_control_thread, STACK_SIZE);
    if (error) {
        fail("cannot start a thread", error);
        set_state(ABSENT);
    }
    while (current_state() == STARTING) os_wait(&control.state, STARTING);
    if (current_state() == SERVING) {
        watch_this_thread();
        return;
    }
    if (!error) pthread_join(control.thread, NULL);
    os_message("the sumac command cannot reach this process through %s: %s (%s). Tracking goes on; "
               "set " CONTROL_DIRECTORY_VARIABLE " or control=0",
               control.directory, control.trouble, error_text(control.error));
}

void control_forget(void) {
    set_state(ABSENT);
    atomic_store_explicit(&control.has_heir, false, memory_order_relaxed);
    atomic_store_explicit(&control.withdrawn, false, memory_order_relaxed);
}

void control_withdraw(void) {
    if (current_state() == ABSENT || control.process != getpid()) return;
    KEEP_ERRNO();
    atomic_store_explicit(&control.withdrawn, true, memory_order_relaxed);
    unlink(control.address.sun_path);
}

size_t control_threads_other_than(pid_t thread) {
    /* The command cannot tell the heir from the game's threads, and sends its registers too. */
    return current_state() != SERVING || thread == control.thread_id ? 0 : 1 + has_heir();
}
