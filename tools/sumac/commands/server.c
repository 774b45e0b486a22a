#include "commands/server.h"

#include "binary/search.h"
#include "client/games.h"
#include "commands.h"
#include "format/control.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

/* The server keeps its own descriptors above the ones that a subcommand uses. */
enum { LISTENER = SUBCOMMAND_DESCRIPTORS, GAME, FIRST_FREE };

/* Receives a request, and moves the descriptors that come with it to 0, 1 and so on. Returns the
 * packet's size, or 0 on failure. */
static ssize_t receive_request(int client, char *packet) {
    int descriptors[SUBCOMMAND_DESCRIPTORS];
    _Alignas(struct cmsghdr) char rights[CMSG_SPACE(sizeof descriptors)];
    struct msghdr message = {.msg_iov = &(struct iovec){packet, SUBCOMMAND_MAX_PACKET},
                             .msg_iovlen = 1,
                             .msg_control = rights,
                             .msg_controllen = sizeof rights};
    ssize_t size = recvmsg(client, &message, 0);
    struct cmsghdr *header = size > 0 ? CMSG_FIRSTHDR(&message) : NULL;
    if (!header || header->cmsg_type != SCM_RIGHTS ||
        header->cmsg_len != CMSG_LEN(sizeof descriptors))
        return 0;
    memcpy(descriptors, CMSG_DATA(header), sizeof descriptors);
    for (int i = 0; i < SUBCOMMAND_DESCRIPTORS; i++) dup2(descriptors[i], i);
    return size;
}

/* Runs one subcommand, in a fork of the server. A game in the server's own mount namespace is
 * refused, so that it runs the command itself, in its own environment. */
static int serve_client(int client) {
    char *root = other_root_of(peer_of(client));
    game_root_set(root);
    char packet[SUBCOMMAND_MAX_PACKET + 1] = "", *words[SUBCOMMAND_MAX_ARGUMENTS + 1] = {0};
    ssize_t size = root ? receive_request(client, packet) : 0;
    int count = 0;
    for (char *at = packet; at < packet + size && count < SUBCOMMAND_MAX_ARGUMENTS;
         at += strlen(at) + 1)
        words[count++] = at;
    if (!count || send(client, "", 1, MSG_NOSIGNAL) != 1) return EXIT_FAILURE;
    if (!strcmp(words[0], SUBCOMMAND_EXPLAIN)) return explain_command(count, words);
    if (!strcmp(words[0], SUBCOMMAND_NAME_SNAPSHOT)) return name_snapshot_command(count, words);
    if (!strcmp(words[0], SUBCOMMAND_FIND_LINE)) return find_line_command(count, words);
    return finish_dump_command(count, words);
}

static void leave_everything_else(int listener, int game) {
    int moved[] = {fcntl(listener, F_DUPFD, FIRST_FREE), fcntl(game, F_DUPFD, FIRST_FREE)};
    int null = open("/dev/null", O_RDWR);
    for (int i = 0; i < LISTENER; i++) dup2(null, i);
    dup2(moved[0], LISTENER);
    dup2(moved[1], GAME);
    g_autoptr(GDir) open_ones = g_dir_open("/proc/self/fd", 0, NULL);
    int highest = 0;
    for (const char *name; open_ones && (name = g_dir_read_name(open_ones));)
        highest = MAX(highest, (int)strtol(name, NULL, 10));
    g_clear_pointer(&open_ones, g_dir_close);
    for (int descriptor = FIRST_FREE; descriptor <= highest; descriptor++) close(descriptor);
    if (setsid() < 0 || chdir("/") != 0) _exit(EXIT_FAILURE);
}

static _Noreturn void serve(int listener, int game) {
    leave_everything_else(listener, game);
    prctl(PR_SET_NAME, "sumac-server");
    signal(SIGCHLD, SIG_IGN);
    struct pollfd watched[] = {{.fd = LISTENER, .events = POLLIN}, {.fd = GAME, .events = POLLIN}};
    while (poll(watched, G_N_ELEMENTS(watched), -1) > 0 && !watched[1].revents) {
        int client = accept(LISTENER, NULL, NULL);
        if (client < 0) break;
        if (peer_of(client) && fork() == 0) exit(serve_client(client));
        close(client);
    }
    _exit(EXIT_SUCCESS);
}

/* Whether this process adopts orphans. If so, the detached server would become a child that the
 * game does not expect. */
static bool adopts_orphans(void) {
    int is_subreaper = 0;
    prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper);
    return is_subreaper || getpid() == 1;
}

static bool start_detached(int listener, int game) {
    pid_t child = fork();
    if (child == 0) {
        if (fork() == 0) serve(listener, game);
        _exit(EXIT_SUCCESS);
    }
    if (child > 0) waitpid(child, NULL, 0);
    return child > 0;
}

void server_start(void) {
    if (getenv(SUBCOMMAND_SERVER_VARIABLE) || adopts_orphans()) return;
    g_autofree char *unique = g_uuid_string_random();
    g_autofree char *name = g_strconcat("@sumac-", unique, NULL);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_strlcpy(address.sun_path + 1, name + 1, sizeof address.sun_path - 1);
    int game = (int)syscall(SYS_pidfd_open, getpid(), 0);
    int listener = socket(AF_UNIX, SOCK_SEQPACKET, 0);
    if (game >= 0 && listener >= 0 &&
        bind(listener, (struct sockaddr *)&address, sizeof address) == 0 &&
        listen(listener, SOMAXCONN) == 0 && start_detached(listener, game))
        setenv(SUBCOMMAND_SERVER_VARIABLE, name, true);
    if (game >= 0) close(game);
    if (listener >= 0) close(listener);
}
