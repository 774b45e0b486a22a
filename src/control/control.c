#include "control/control.h"

#include "config/options.h"
#include "config/process_tree.h"
#include "control/requests.h"
#include "control/series.h"
#include "format/control.h"
#include "heap/heap.h"
#include "os/clock.h"
#include "os/files/file.h"
#include "os/files/proc.h"
#include "os/files/socket.h"
#include "os/output.h"
#include "os/process/environment.h"
#include "os/thread.h"
#include "os/threads/service_thread.h"
#include "track/profile/profile.h"
#include "track/threads/scope.h"

#include <stdatomic.h>

enum {
    MAX_CLIENTS = 16, /* clients that have sent nothing yet; a new one displaces the oldest */
    ACCEPT_RETRY_MS = 50,
    NS_PER_MS = 1000000,
};

static char directory[SOCKET_PATH_MAX], socket_path[SOCKET_PATH_MAX];
static bool listens;          /* false if the thread runs only to take snapshots */
static atomic_bool withdrawn; /* relaxed: it publishes nothing */

/* sockets[0] is the listener. The rest are clients, oldest first. */
static struct pollfd sockets[1 + MAX_CLIENTS];
static size_t socket_count;

static void choose_path(void) {
    char setting[sizeof directory];
    struct text chosen = text_in(setting, sizeof setting);
    if (!os_environment(CONTROL_DIRECTORY_VARIABLE, &chosen) || !chosen.length)
        text_add(&chosen, CONTROL_DIRECTORY_PREFIX "%u", os_user_id());
    struct text absolute = text_in(directory, sizeof directory);
    process_add_absolute_path(&absolute, setting);
    struct text path = text_in(socket_path, sizeof socket_path);
    text_add(&path, "%s/%d", directory, os_process_id());
    unsigned long long namespace = proc_pid_namespace();
    if (namespace && namespace != CONTROL_FIRST_PID_NAMESPACE) text_add(&path, "-%llu", namespace);
    if (path.length == path.capacity - 1) *socket_path = '\0';
}

static int open_listener(const char **failed_step) {
    sockets[0] = (struct pollfd){-1, POLLIN, 0};
    socket_count = 1;
    if (!listens) return 0;
    *failed_step = "cannot use the directory";
    if (!*socket_path) return ENAMETOOLONG;
    sockets[0].fd = socket_listen(directory, socket_path, failed_step);
    return sockets[0].fd < 0 ? errno : 0;
}

/* Cleaners of /tmp remove old sockets, and games run for days. */
static void listen_again_if_unlinked(void) {
    if (!listens || !socket_is_unlinked(socket_path) ||
        atomic_load_explicit(&withdrawn, memory_order_relaxed))
        return;
    int listener = socket_listen(directory, socket_path, &(const char *){NULL});
    if (listener < 0) return;
    file_close(sockets[0].fd);
    sockets[0].fd = listener;
}

static void drop_client(size_t index) {
    file_close(sockets[index].fd);
    socket_count--;
    for (size_t i = index; i < socket_count; i++) sockets[i] = sockets[i + 1];
}

static void accept_client(void) {
    int client = socket_accept(sockets[0].fd);
    if (client < 0) {
        /* The listener stays ready, so without a pause the loop would spin. */
        if (errno != EAGAIN) os_sleep_ns((long)ACCEPT_RETRY_MS * NS_PER_MS);
    } else if (!socket_peer_is_this_user(client)) {
        control_refuse(client, "only the user who runs the game may control it");
        file_close(client);
    } else {
        if (socket_count == COUNT_OF(sockets)) drop_client(1);
        sockets[socket_count++] = (struct pollfd){.fd = client, .events = POLLIN};
    }
}

static void serve_ready(void) {
    for (size_t i = 1; i < socket_count;) {
        if (!sockets[i].revents) {
            i++;
            continue;
        }
        control_serve(sockets[i].fd);
        drop_client(i);
    }
    if (sockets[0].revents) accept_client();
}

/* This thread stands in for a missing background thread, so that a sleeping game's free memory goes
 * back. Returns how long the next step can wait, up to `most_ms`. */
static int do_housekeeping(int most_ms) {
    if (!options.background || background_is_running()) return most_ms;
    struct background_plan plan = heap_background_step();
    return plan.idle || plan.wait_ms > (uint64_t)most_ms ? most_ms : (int)plan.wait_ms;
}

static void serve(void) {
    for (uint64_t next_check = os_coarse_now_ms() + service_interval_ms();;) {
        int interval = service_interval_ms();
        int wait_ms = do_housekeeping(LOAD_RELAXED(withdrawn) ? interval : series_step(interval));
        int ready = socket_poll(sockets, socket_count, wait_ms);
        if (service_is_stopping()) break;
        if (ready > 0) serve_ready();
        profile_observe();
        /* poll fails if the game has lowered its limit on descriptors. */
        if (ready < 0) os_sleep_ns((long)interval * NS_PER_MS);
        if ((ready > 0 || wait_ms < interval) && os_coarse_now_ms() < next_check) continue;
        next_check = os_coarse_now_ms() + interval;
        if (service_should_stop()) break;
        listen_again_if_unlinked();
    }
    control_withdraw();
}

static void set_internal(bool internal) {
    if (internal)
        scopes_begin_internal();
    else
        scopes.internal--;
}

static int start_serving(const char **failed_step) {
    static const struct service service = {"sumac-control", open_listener, serve, set_internal};
    atomic_store_explicit(&withdrawn, false, memory_order_relaxed);
    return service_start(&service, failed_step);
}

static void start(bool with_socket, bool takes_snapshots) {
    if (!with_socket && !takes_snapshots) return;
    KEEP_ERRNO();
    HOLD_OFF_CANCELLATION();
    os_measure_tls();
    choose_path();
    const char *failed_step;
    listens = with_socket;
    int error = start_serving(&failed_step);
    if (!error) return;
    if (!with_socket)
        return os_message("no snapshots will be saved in snapshot_dir: %s (%s)", failed_step,
                          os_error_text(error));
    os_message("the sumac command cannot reach this process through %s: %s (%s). The game goes on; "
               "set " CONTROL_DIRECTORY_VARIABLE " or control=0",
               directory, failed_step, os_error_text(error));
    start(false, takes_snapshots);
}

/* When the socket opens. It is chosen at start-up. WITH_THREADS is for a plain `sumac run`, under
 * which a program that has one thread must stay that way. */
static enum { NEVER, WITH_PROGRAM, WITH_THREADS } when;
static _Atomic bool has_threads, awaits_threads; /* relaxed: they publish nothing */

static bool is_under_sumac_run(void) {
    char value[2];
    struct text text = text_in(value, sizeof value);
    return os_environment(CONTROL_RUN_VARIABLE, &text);
}

void control_start_with_program(void) {
    if (!process_tree_may_track()) return;
    bool takes_snapshots = series_start();
    if (options.control == CONTROL_OFF)
        when = NEVER;
    else if (options.control == CONTROL_ON || options.track != LEVEL_OFF || takes_snapshots)
        when = WITH_PROGRAM;
    else if (is_under_sumac_run())
        when = WITH_THREADS;
    /* A library's constructor may have made threads already. */
    bool starts = when == WITH_PROGRAM || (when == WITH_THREADS && LOAD_RELAXED(has_threads));
    STORE_RELAXED(awaits_threads, when == WITH_THREADS && !starts);
    start(starts, takes_snapshots);
}

bool control_may_listen(void) {
    return when != NEVER;
}

void control_start_with_threads(void) {
    STORE_RELAXED(has_threads, true);
    if (LOAD_RELAXED(awaits_threads) && EXCHANGE_RELAXED(awaits_threads, false)) start(true, false);
}

/* A fork that goes on to make threads is most likely a server that has detached itself. */
void control_after_fork(void) {
    bool was_wanted =
        when == WITH_PROGRAM || (when == WITH_THREADS && !LOAD_RELAXED(awaits_threads));
    bool starts = was_wanted && options.control_forks;
    service_forget();
    STORE_RELAXED(awaits_threads, when == WITH_THREADS && !starts);
    /* A fork serves at once only with control_forks. */
    if (options.control_forks && process_tree_may_track())
        start(starts, series_start());
    else
        series_stop();
}

bool control_is_running(void) {
    return service_is_started();
}

void control_withdraw(void) {
    if (!service_is_started()) return;
    atomic_store_explicit(&withdrawn, true, memory_order_relaxed);
    if (listens) socket_unlink(socket_path);
}

static void wake(void) {
    file_close(socket_connect(socket_path));
}

/* The pid of the process in which control_pause has stopped the thread, or 0. That process then has
 * one thread, and only that thread changes this variable. */
static _Atomic int paused_in;

void control_pause(void) {
    KEEP_ERRNO();
    if (!LOAD_RELAXED(withdrawn) && service_stop_if_alone(wake))
        STORE_RELAXED(paused_in, os_process_id());
}

/* A failure prints nothing. The caller is usually a launcher that can no longer have threads, and
 * that is about to run the game. */
void control_resume(void) {
    KEEP_ERRNO();
    HOLD_OFF_CANCELLATION();
    int process = os_process_id();
    if (!atomic_compare_exchange_strong(&paused_in, &process, 0)) return;
    const char *failed_step;
    if (!start_serving(&failed_step)) return;
    choose_path(); /* another user has another directory */
    if (start_serving(&failed_step)) STORE_RELAXED(paused_in, process);
}
