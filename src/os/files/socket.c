#include "os/files/socket.h"

#include "os/files/file.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

_Static_assert(SOCKET_PATH_MAX == sizeof((struct sockaddr_un){0}.sun_path), "as the kernel has it");

int socket_listen(const char *directory, const char *path, const char **failed_step) {
    struct stat status;
    *failed_step = "cannot make the directory";
    if ((mkdir(directory, 0700) != 0 && errno != EEXIST) || lstat(directory, &status) != 0)
        return -1;
    *failed_step = "the directory is not private to this user";
    if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid() || (status.st_mode & 077))
        return errno = EPERM, -1;

    *failed_step = "cannot make a socket";
    int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (listener < 0) return -1;
    *failed_step = "cannot listen";
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    text_copy(address.sun_path, sizeof address.sun_path, path);
    unlink(path); /* an earlier process may have left it */
    if (bind(listener, (struct sockaddr *)&address, sizeof address) == 0 &&
        chmod(path, 0600) == 0 && listen(listener, SOMAXCONN) == 0)
        return listener;
    KEEP_ERRNO();
    file_close(listener);
    return -1;
}

bool socket_is_unlinked(const char *path) {
    return access(path, F_OK) != 0 && errno == ENOENT;
}

void socket_unlink(const char *path) {
    KEEP_ERRNO();
    unlink(path);
}

int socket_connect(const char *path) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    text_copy(address.sun_path, sizeof address.sun_path, path);
    if (*path == '@') *address.sun_path = '\0';
    int server = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (server < 0 || connect(server, (struct sockaddr *)&address, sizeof address) == 0)
        return server;
    file_close(server);
    return -1;
}

int socket_accept(int listener) {
    return accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
}

static struct ucred peer_of(int client) {
    struct ucred peer = {.uid = (uid_t)-1};
    getsockopt(client, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    return peer;
}

bool socket_peer_is_this_user(int client) {
    return peer_of(client).uid == geteuid();
}

int socket_peer_process(int client) {
    return peer_of(client).pid;
}

bool socket_send(int client, const void *packet, size_t size, const int *files, size_t file_count) {
    _Alignas(struct cmsghdr) char rights[CMSG_SPACE(SOCKET_FILES_MAX * sizeof *files)] = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){(void *)packet, size}, .msg_iovlen = 1};
    if (file_count) {
        size_t length = file_count * sizeof *files;
        message.msg_control = rights;
        message.msg_controllen = CMSG_SPACE(length);
        struct cmsghdr *header = CMSG_FIRSTHDR(&message);
        *header = (struct cmsghdr){
            .cmsg_len = CMSG_LEN(length), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        memcpy(CMSG_DATA(header), files, length);
    }
    return sendmsg(client, &message, MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
}

bool socket_receive(int client, void *packet, size_t size) {
    return recv(client, packet, size, MSG_DONTWAIT | MSG_TRUNC) == (ssize_t)size;
}

int socket_poll(struct pollfd *sockets, size_t count, int timeout_ms) {
    return poll(sockets, count, timeout_ms);
}
