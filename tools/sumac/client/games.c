#include "client/games.h"

#include "common/messages.h"
#include "common/proc.h"
#include "common/text.h"
#include "format/control.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

/* Returns the inode number of one of a process's namespaces, or 0 if it cannot be read. */
static ino_t namespace_of(pid_t pid, const char *kind) {
    g_autofree char *path = g_strdup_printf("/proc/%d/ns/%s", pid, kind);
    struct stat status;
    return stat(path, &status) == 0 ? status.st_ino : 0;
}

/* The line NSpid lists the id in each pid namespace, from this process's namespace inwards. */
pid_t id_inside(pid_t id) {
    g_autofree char *status = proc_read(id, "status");
    char *line = status ? strstr(status, "\nNSpid:\t") : NULL;
    if (!line) return id;
    *strchrnul(line + 1, '\n') = '\0';
    return (pid_t)strtol(strrchr(line, '\t'), NULL, 10);
}

char *socket_name_of(pid_t pid) {
    ino_t inode = namespace_of(pid, "pid") ?: namespace_of(getpid(), "pid");
    if (!inode || inode == CONTROL_FIRST_PID_NAMESPACE) return g_strdup_printf("%d", pid);
    return g_strdup_printf("%d-%llu", id_inside(pid), (unsigned long long)inode);
}

pid_t peer_of(int connection) {
    struct ucred peer = {0};
    getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    return peer.uid == geteuid() ? peer.pid : 0;
}

char *other_root_of(pid_t pid) {
    ino_t theirs = namespace_of(pid, "mnt");
    return theirs && theirs != namespace_of(getpid(), "mnt") ? g_strdup_printf("/proc/%d/root", pid)
                                                             : NULL;
}

char *control_directory(void) {
    const char *chosen = getenv(CONTROL_DIRECTORY_VARIABLE);
    if (chosen && *chosen) return g_strdup(chosen);
    return g_strdup_printf(CONTROL_DIRECTORY_PREFIX "%u", geteuid());
}

static bool is_private(const char *directory) {
    struct stat status;
    return lstat(directory, &status) == 0 && S_ISDIR(status.st_mode) &&
           status.st_uid == geteuid() && !(status.st_mode & 077);
}

bool make_private_directory(const char *path, GError **error) {
    if (mkdir(path, 0700) != 0 && errno != EEXIST)
        return fail_with(error, "cannot make %s: %s", path, g_strerror(errno));
    return is_private(path) ||
           fail_with(error, "%s is not a directory that only you can enter. Remove it.", path);
}

bool game_is_stopped(pid_t pid) {
    return g_ascii_tolower(proc_state(pid)) == 't';
}

char *game_command_line(pid_t pid) {
    g_autofree char *line = proc_command_line_of(pid);
    return safe_text(*line ? line : "?");
}

static bool is_gone(pid_t pid) {
    return kill(pid, 0) != 0 && errno == ESRCH;
}

static void explain_missing_socket(pid_t pid, const char *directory, GError **error) {
    g_autofree char *proc = g_strdup_printf("/proc/%d", pid);
    g_autofree char *maps = proc_read(pid, "maps");
    struct stat status;
    if (is_gone(pid) || proc_state(pid) == 'Z')
        fail_with(error, "there is no process %d. 'sumac ps' lists the games.", pid);
    else if (stat(proc, &status) == 0 && status.st_uid != geteuid())
        fail_with(error, "process %d belongs to another user, and only that user can control it",
                  pid);
    else if (!maps || !strstr(maps, "/libsumac.so"))
        fail_with(
            error,
            "process %d has no socket, and does not preload Sumac. Start it with 'sumac run'.",
            pid);
    else if (proc_status_number(pid, "Threads") == 1)
        fail_with(error,
                  "process %d runs on Sumac, but has only one thread, so it has no socket.\n"
                  "Start it with 'sumac run --set control=on', or with --track.",
                  pid);
    else
        fail_with(error,
                  "process %d runs on Sumac, but has no socket in %s.\n"
                  "Start it with 'sumac run' or with control=on, and without control=0.",
                  pid, directory);
}

/* The pid at the start of a socket's name; 0 for any other name. */
static pid_t pid_in(const char *name) {
    return g_regex_match_simple("^[0-9]{1,9}(-[0-9]+)?$", name, G_REGEX_RAW, 0)
               ? (pid_t)strtol(name, NULL, 10)
               : 0;
}

static bool is_named_for(const char *name, pid_t pid) {
    g_autofree char *expected = socket_name_of(pid);
    return !strcmp(name, expected);
}

/* Sets errno on failure. */
static int connect_in(const char *directory, const char *name) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_snprintf(address.sun_path, sizeof address.sun_path, "%s/%s", directory, name);
    int game = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (game < 0 || connect(game, (struct sockaddr *)&address, sizeof address) == 0) return game;
    int cause = errno;
    close(game);
    /* Remove a dead game's socket. If the socket belongs to a game that is just starting, the game
     * makes it again. */
    if (cause == ECONNREFUSED && (!is_named_for(name, pid_in(name)) || is_gone(pid_in(name))))
        unlink(address.sun_path);
    errno = cause;
    return -1;
}

int game_connect(pid_t pid, GError **error) {
    g_autofree char *directory = control_directory();
    if (g_file_test(directory, G_FILE_TEST_EXISTS) && !make_private_directory(directory, error))
        return -1;
    g_autofree char *name = socket_name_of(pid);
    int game = connect_in(directory, name);
    if (game >= 0) return game;
    if (errno == ENOENT || errno == ECONNREFUSED)
        explain_missing_socket(pid, directory, error);
    else
        fail_with(error, "cannot reach process %d: %s", pid, g_strerror(errno));
    return -1;
}

bool game_has_socket(pid_t pid) {
    g_autofree char *directory = control_directory();
    g_autofree char *name = socket_name_of(pid);
    int game = is_private(directory) ? connect_in(directory, name) : (errno = ENOENT, -1);
    return game >= 0 ? close(game) == 0 : errno != ENOENT && errno != ECONNREFUSED;
}

bool game_cannot_answer(pid_t pid) {
    g_autoptr(GArray) threads = proc_threads_of(pid);
    return threads->len &&
           (proc_state(g_array_index(threads, pid_t, 0)) == 'T' || !game_has_socket(pid));
}

static int compare_pids(const void *a, const void *b) {
    return *(const pid_t *)a - *(const pid_t *)b;
}

/* Returns the pid, in this namespace, of the game that listens on a socket, or 0. If the game's
 * queue of connections is full, the pid can be taken only from the socket's name. */
static pid_t pid_listening_on(const char *directory, const char *name) {
    if (!pid_in(name)) return 0;
    int game = connect_in(directory, name);
    if (game < 0) return errno == EAGAIN && is_named_for(name, pid_in(name)) ? pid_in(name) : 0;
    pid_t pid = peer_of(game);
    close(game);
    return pid;
}

GArray *games_list(void) {
    GArray *pids = g_array_new(false, false, sizeof(pid_t));
    g_autofree char *directory = control_directory();
    g_autoptr(GDir) entries = is_private(directory) ? g_dir_open(directory, 0, NULL) : NULL;
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        pid_t pid = pid_listening_on(directory, name);
        if (pid) g_array_append_val(pids, pid);
    }
    g_array_sort(pids, compare_pids);
    return pids;
}

bool game_descends_from(pid_t pid, pid_t ancestor) {
    while (pid > 1 && pid != ancestor) pid = (pid_t)proc_status_number(pid, "PPid");
    return pid == ancestor;
}
