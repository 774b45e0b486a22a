#include "live/ask.h"

#include "live/games.h"
#include "live/registers.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { POLL_MS = 100, STOPPED_FOR_MS = 1500 };

static bool await_packet(pid_t pid, int game, unsigned within_ms, GError **error) {
    struct pollfd socket = {.fd = game, .events = POLLIN};
    for (unsigned waited = 0, stopped = 0; poll(&socket, 1, POLL_MS) <= 0; waited += POLL_MS) {
        stopped = game_is_stopped(pid) ? stopped + POLL_MS : 0;
        if (stopped >= STOPPED_FOR_MS)
            return fail_with(error,
                             "process %d is stopped, so it cannot answer. Let it continue, or in "
                             "gdb:\ncall (int) sumac_dump_unflagged_allocs(\"FILE\")",
                             pid);
        if (within_ms && waited >= within_ms)
            return fail_with(error, "process %d does not answer", pid);
        progress_show("waiting for the game", 0, 0);
    }
    return true;
}

static ssize_t receive(int game, struct answer *answer) {
    _Alignas(struct cmsghdr) char rights[CMSG_SPACE(sizeof(int))];
    struct msghdr packet = {.msg_iov = &(struct iovec){&answer->reply, sizeof answer->reply},
                            .msg_iovlen = 1,
                            .msg_control = rights,
                            .msg_controllen = sizeof rights};
    ssize_t size = recvmsg(game, &packet, MSG_CMSG_CLOEXEC);
    /* That the game closed with packets unread is reported ahead of its reply. */
    if (size < 0 && errno == ECONNRESET) size = recvmsg(game, &packet, MSG_CMSG_CLOEXEC);
    struct cmsghdr *header = size > 0 ? CMSG_FIRSTHDR(&packet) : NULL;
    if (header && header->cmsg_type == SCM_RIGHTS && header->cmsg_len == CMSG_LEN(sizeof(int))) {
        int file;
        memcpy(&file, CMSG_DATA(header), sizeof file);
        answer_clear(answer);
        /* Never in the place of a standard stream that was closed. */
        answer->file = MAX(fcntl(file, F_DUPFD_CLOEXEC, 3), 0);
        close(file);
        g_snprintf(answer->path, sizeof answer->path, "/proc/self/fd/%d", answer->file);
    }
    return size;
}

static bool read_reply(pid_t pid, int game, struct answer *answer, GError **error) {
    struct control_reply *reply = &answer->reply;
    ssize_t size = receive(game, answer);
    if (size <= 0) return fail_with(error, "process %d ended before it answered", pid);
    bool has_message = (size_t)size >= offsetof(struct control_reply, allocations);
    if (has_message && reply->magic == CONTROL_MAGIC && reply->outcome == CONTROL_FAILED)
        return fail_with(error, "process %d: %.*s", pid, CONTROL_MAX_MESSAGE, reply->message);
    if (size != sizeof *reply || reply->magic != CONTROL_MAGIC || reply->version != CONTROL_VERSION)
        return fail_with(error,
                         "the answer of process %d makes no sense. Use the sumac command "
                         "of the same release as its library.",
                         pid);
    return true;
}

/* False if the game is in another pid namespace, where its threads have other ids. */
static bool is_at(int game, pid_t pid) {
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(game, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.pid == pid;
}

static bool converse(pid_t pid, int game, struct question question, struct answer *answer,
                     GError **error) {
    struct control_request request = {CONTROL_MAGIC, CONTROL_VERSION, question.command,
                                      question.flags, ""};
    if (question.label) g_strlcpy(request.label, question.label, sizeof request.label);
    if ((request.flags & CONTROL_SCAN) && is_at(game, pid))
        request.flags |= CONTROL_OFFER_REGISTERS;
    /* If this fails, the game has left its reason or hung up, and reading finds out which. */
    send(game, &request, sizeof request, MSG_NOSIGNAL);
    do {
        if (!await_packet(pid, game, question.within_ms, error) ||
            !read_reply(pid, game, answer, error))
            return false;
        if (answer->reply.outcome == CONTROL_PAUSED)
            send_registers(pid, (pid_t)answer->reply.control_thread, game);
    } while (answer->reply.outcome != CONTROL_DONE);
    bool needs_file = question.command == CONTROL_SNAPSHOT || question.command == CONTROL_STATS ||
                      question.command == CONTROL_CHECK;
    return answer->file || !needs_file ||
           fail_with(error, "cannot receive the answer of process %d: too many open files", pid);
}

bool ask(pid_t pid, struct question question, struct answer *answer, GError **error) {
    int game = game_connect(pid, error);
    if (game < 0) return false;
    bool answered = converse(pid, game, question, answer, error);
    close(game);
    progress_clear();
    return answered;
}

void answer_clear(struct answer *answer) {
    if (answer->file) close(answer->file);
    answer->file = 0;
}
