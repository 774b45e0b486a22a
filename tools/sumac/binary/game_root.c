#include "binary/game_root.h"

#include <fcntl.h>
#include <glib.h>
#include <linux/openat2.h>
#include <stdbool.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Where Steam's container and Flatpak show the host's files. */
#define HOST_PREFIX "/run/host"

static char *game_root;

void game_root_set(char *root) {
    g_free(game_root);
    game_root = root;
}

/* An absolute link must be followed from the game's root too. Before Linux 5.6 it is not. */
static char *inside_root(const char *path) {
    int root = open(game_root, O_PATH | O_CLOEXEC);
    struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
    int file = (int)syscall(SYS_openat2, root, path, &how, sizeof how);
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", file);
    g_autofree char *resolved = g_file_read_link(link, NULL);
    if (file >= 0) close(file);
    if (root >= 0) close(root);
    return g_build_filename(game_root, resolved ?: path, NULL);
}

char *game_root_find(const char *path) {
    g_autofree char *inside = game_root && *path == '/' ? inside_root(path) : NULL;
    if (inside && access(inside, F_OK) == 0) return g_steal_pointer(&inside);
    bool is_the_hosts = g_str_has_prefix(path, HOST_PREFIX "/") && access(path, F_OK) != 0;
    return g_strdup(path + (is_the_hosts ? strlen(HOST_PREFIX) : 0));
}
