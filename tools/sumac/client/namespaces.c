#include "client/namespaces.h"

#include "common/proc.h"
#include "format/control.h"

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

/* 0 if it cannot be read. */
static ino_t namespace_of(pid_t pid, const char *kind) {
    g_autofree char *path = g_strdup_printf("/proc/%d/ns/%s", pid, kind);
    struct stat status;
    return stat(path, &status) == 0 ? status.st_ino : 0;
}

/* The line has the id in each namespace, from this one inwards. */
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
