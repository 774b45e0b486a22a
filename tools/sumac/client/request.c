#include "client/request.h"

#include "binary/search.h"
#include "client/games.h"
#include "client/tracer.h"
#include "common/messages.h"
#include "common/progress.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    POLL_MS = 100,
    /* A game that stays stopped for this long is given up on. A much shorter time would also give
     * up on a game that another sumac command has paused for a moment. */
    STOPPED_FOR_MS = 1500,
    STATUS_WITHIN_MS = 1000, /* so one busy game delays `sumac ps` by no more than this */
    COPY_WITHIN_MS = 5000,   /* the longest that the threads are held while the game is copied */
};

static bool await_packet(pid_t pid, int game, unsigned timeout_ms, GError **error) {
    struct pollfd socket = {.fd = game, .events = POLLIN};
    for (unsigned waited = 0, stopped = 0; poll(&socket, 1, POLL_MS) <= 0; waited += POLL_MS) {
        stopped = game_is_stopped(pid) ? stopped + POLL_MS : 0;
        if (stopped >= STOPPED_FOR_MS)
            return fail_with(error,
                             "process %d is stopped, so it cannot answer. Let it continue, or "
                             "use Sumac's commands in gdb: see 'help sumac' there.",
                             pid);
        if (timeout_ms && waited >= timeout_ms)
            return fail_with(error, "process %d does not answer", pid);
        progress_show("waiting for the game", 0, 0);
    }
    return true;
}

/* Sets `file` if a descriptor comes with the packet. */
static ssize_t receive(int game, struct control_reply *reply, int *file) {
    _Alignas(struct cmsghdr) char rights[CMSG_SPACE(sizeof(int))];
    struct msghdr packet = {.msg_iov = &(struct iovec){reply, sizeof *reply},
                            .msg_iovlen = 1,
                            .msg_control = rights,
                            .msg_controllen = sizeof rights};
    ssize_t size = recvmsg(game, &packet, MSG_CMSG_CLOEXEC);
    /* If the game closed the socket with packets unread, ECONNRESET comes before its reply. */
    if (size < 0 && errno == ECONNRESET) size = recvmsg(game, &packet, MSG_CMSG_CLOEXEC);
    struct cmsghdr *header = size > 0 ? CMSG_FIRSTHDR(&packet) : NULL;
    if (header && header->cmsg_type == SCM_RIGHTS && header->cmsg_len == CMSG_LEN(sizeof(int))) {
        if (*file >= 0) close(*file);
        memcpy(file, CMSG_DATA(header), sizeof *file);
    }
    return size;
}

static bool read_reply(pid_t pid, int game, struct control_reply *reply, int *file,
                       GError **error) {
    ssize_t size = receive(game, reply, file);
    if (size <= 0) return fail_with(error, "process %d ended before it answered", pid);
    bool has_message = (size_t)size >= offsetof(struct control_reply, allocations);
    if (has_message && reply->magic == CONTROL_MAGIC && reply->outcome == CONTROL_FAILED)
        return fail_with(error, "process %d: %.*s", pid, CONTROL_MAX_MESSAGE, reply->message);
    if (size != sizeof *reply || reply->magic != CONTROL_MAGIC || reply->version != CONTROL_VERSION)
        return fail_with(error,
                         "the answer of process %d is not valid. Use the sumac command "
                         "of the same release as its library.",
                         pid);
    return true;
}

static bool send_thread(int game, const struct control_thread *thread) {
    struct pollfd socket = {.fd = game, .events = POLLIN | POLLOUT};
    /* A packet from the game means that it has stopped waiting. */
    return poll(&socket, 1, CONTROL_REGISTERS_WITHIN_MS) > 0 && socket.revents == POLLOUT &&
           send(game, thread, sizeof *thread, MSG_NOSIGNAL) > 0;
}

/* A thread that was left in its wait shows only the arguments of its system call. Those that may be
 * pointers go in `last`, the record that ends the list of threads. */
static void add_arguments(struct control_thread *last, const struct control_thread *waiter) {
    for (size_t i = 0; i < waiter->register_count; i++)
        if (waiter->registers[i] > UINT16_MAX && /* nothing is mapped below that */
            last->register_count < CONTROL_MAX_REGISTERS)
            last->registers[last->register_count++] = waiter->registers[i];
}

struct offer {
    struct tracer *tracer;
    int game;
};

/* Stops the game's threads and sends their registers. The threads stay stopped until the game's
 * next packet, which it sends once it has been copied. */
static void stop_and_send(void *context) {
    const struct offer *offer = context;
    struct control_thread last = {0};
    tracer_stop(offer->tracer);
    for (guint i = 0; i < offer->tracer->tracees->len; i++) {
        const struct tracee *tracee = tracee_at(offer->tracer, i);
        if (tracee->state == TRACEE_LEFT) add_arguments(&last, &tracee->thread);
        if (tracee->state == TRACEE_STOPPED && !send_thread(offer->game, &tracee->thread)) return;
    }
    if (send_thread(offer->game, &last))
        poll(&(struct pollfd){.fd = offer->game, .events = POLLIN}, 1, COPY_WITHIN_MS);
}

/* The scan uses the threads' registers as roots. */
static void send_registers(pid_t pid, pid_t control_thread, int game) {
    g_autoptr(Tracer) tracer = tracer_new(pid, control_thread);
    if (!tracer_run(tracer, stop_and_send, &(struct offer){tracer, game}))
        send_thread(game, &(struct control_thread){0});
}

static void send_settings(int game, const char *text) {
    struct control_settings settings = {0};
    g_strlcpy(settings.text, text, sizeof settings.text);
    send(game, &settings, sizeof settings, MSG_NOSIGNAL);
}

static bool exchange(pid_t pid, int game, struct request request, struct control_reply *reply,
                     int *file, GError **error) {
    struct control_request packet = {CONTROL_MAGIC, CONTROL_VERSION, request.command, request.flags,
                                     ""};
    if (request.label) g_strlcpy(packet.label, request.label, sizeof packet.label);
    if (request.command == CONTROL_SNAPSHOT && (packet.flags & CONTROL_SCAN) &&
        peer_of(game) == pid)
        packet.flags |=
            CONTROL_OFFER_REGISTERS | (tracing_is_refused(pid) ? CONTROL_ALLOW_TRACING : 0);
    /* If this fails, the game has already sent an error or hung up. The read below tells which. */
    send(game, &packet, sizeof packet, MSG_NOSIGNAL);
    if (request.settings) send_settings(game, request.settings);
    do {
        if (!await_packet(pid, game, request.timeout_ms, error) ||
            !read_reply(pid, game, reply, file, error))
            return false;
        if (reply->outcome == CONTROL_PAUSED)
            send_registers(pid, (pid_t)reply->control_thread, game);
    } while (reply->outcome != CONTROL_DONE);
    return true;
}

static bool open_snapshot(pid_t pid, int file, struct response *response, GError **error) {
    if (file < 0)
        return fail_with(error, "cannot receive the answer of process %d: too many open files",
                         pid);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", file);
    response->snapshot = snapshot_open(path, error);
    return response->snapshot;
}

bool request_send(pid_t pid, struct request request, struct response *response, GError **error) {
    int game = game_connect(pid, error), file = -1;
    if (game < 0) return false;
    game_root_set(other_root_of(pid));
    bool done = exchange(pid, game, request, &response->reply, &file, error);
    close(game);
    progress_clear();
    if (request.command == CONTROL_SNAPSHOT || request.command == CONTROL_STATS ||
        request.command == CONTROL_CHECK)
        done = done && open_snapshot(pid, file, response, error);
    if (file >= 0) close(file);
    return done;
}

bool request_status(pid_t pid, struct control_reply *reply) {
    struct response response = {0};
    struct request request = {.command = CONTROL_STATUS, .timeout_ms = STATUS_WITHIN_MS};
    bool answered = !game_is_stopped(pid) && request_send(pid, request, &response, NULL);
    *reply = response.reply;
    return answered;
}

void response_clear(struct response *response) {
    g_clear_pointer(&response->snapshot, snapshot_free);
}
