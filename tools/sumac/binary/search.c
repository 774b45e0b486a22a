#include "binary/search.h"

#include "common/messages.h"

#include <dlfcn.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <fts.h>
#include <glib.h>
#include <linux/openat2.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SYSTEM_DEBUG_DIR "/usr/lib/debug"

/* Where Steam's container and Flatpak show the host's files. */
#define HOST_PREFIX "/run/host"

struct search {
    GPtrArray *dirs;   /* the user's, then the system's */
    GHashTable *index; /* paths in the user's directories by build id; built on first use */
    bool debuginfod;
    unsigned game; /* the game's pid, or 0 */
};

/* What a file must be to be accepted. */
struct wanted {
    const char *build_id;
    bool dwarf;
    const uint32_t *checksum; /* identifies a file that has no build id; may be NULL */
};

struct search *search_new(const struct search_options *options) {
    struct search *search = g_new0(struct search, 1);
    search->dirs = g_ptr_array_new_with_free_func(g_free);
    for (char **dir = options ? options->debug_dirs : NULL; dir && *dir; dir++)
        g_ptr_array_add(search->dirs, g_strdup(*dir));
    g_ptr_array_add(search->dirs, g_strdup(SYSTEM_DEBUG_DIR));
    search->debuginfod = options && options->debuginfod;
    return search;
}

void search_free(struct search *search) {
    g_ptr_array_unref(search->dirs);
    if (search->index) g_hash_table_unref(search->index);
    g_free(search);
}

void search_set_game(struct search *search, unsigned pid) {
    search->game = pid;
}

static bool is_wanted(const struct elf_file *file, const struct wanted *wanted) {
    if (strcmp(file->build_id, wanted->build_id) != 0) return false;
    if (wanted->dwarf && !elf_file_has_dwarf(file)) return false;
    return !wanted->checksum || elf_file_checksum(file) == *wanted->checksum;
}

G_GNUC_PRINTF(2, 3)
static struct elf_file *try_path(const struct wanted *wanted, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *path = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    struct elf_file *file = elf_file_open(path);
    if (file && is_wanted(file, wanted)) return file;
    elf_file_close(file);
    return NULL;
}

static void index_file(GHashTable *index, const char *path) {
    struct elf_file *file = elf_file_open(path);
    if (!file) return;
    if (*file->build_id &&
        (elf_file_has_dwarf(file) || !g_hash_table_contains(index, file->build_id)))
        g_hash_table_insert(index, g_strdup(file->build_id), g_strdup(path));
    elf_file_close(file);
}

/* Users keep builds under any name and in any layout, so this opens every file. If two files have
 * the same build id, the one with DWARF wins. */
static GHashTable *index_user_dirs(const struct search *search) {
    GHashTable *index = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (guint i = 0; i + 1 < search->dirs->len; i++) {
        char *roots[] = {search->dirs->pdata[i], NULL};
        FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
        if (!walk) continue;
        for (FTSENT *entry; (entry = fts_read(walk));)
            if (entry->fts_info == FTS_F || entry->fts_info == FTS_SL)
                index_file(index, entry->fts_path);
        fts_close(walk);
    }
    return index;
}

static struct elf_file *try_index(struct search *search, const struct wanted *wanted) {
    if (!search->index) search->index = index_user_dirs(search);
    const char *path = g_hash_table_lookup(search->index, wanted->build_id);
    return path ? try_path(wanted, "%s", path) : NULL;
}

/* libdebuginfod is loaded only on request, because it pulls in curl and a TLS library. */
static struct elf_file *try_debuginfod(struct search *search, const struct wanted *wanted) {
    if (!search->debuginfod) return NULL;
    void *library = dlopen("libdebuginfod.so.1", RTLD_LAZY | RTLD_NODELETE);
    const char *servers = getenv("DEBUGINFOD_URLS");
    if (!library || !servers || !*servers) {
        print_message("--debuginfod does nothing until %s",
                      library ? "DEBUGINFOD_URLS names a server" : "libdebuginfod is installed");
        search->debuginfod = false;
        return NULL;
    }
    void *(*begin)(void) = dlsym(library, "debuginfod_begin");
    int (*find)(void *, const char *, int, char **) = dlsym(library, "debuginfod_find_debuginfo");
    void (*end)(void *) = dlsym(library, "debuginfod_end");
    void *client = begin && find && end ? begin() : NULL;
    if (!client) return NULL;

    char *path = NULL;
    int descriptor = find(client, wanted->build_id, 0, &path);
    end(client);
    if (descriptor < 0) return NULL;
    close(descriptor);
    struct elf_file *file = try_path(wanted, "%s", path);
    free(path);
    return file;
}

static struct elf_file *try_build_id_dirs(const struct search *search, const char *build_id) {
    struct wanted wanted = {.build_id = build_id};
    struct elf_file *file = NULL;
    for (guint i = 0; !file && *build_id && i < search->dirs->len; i++)
        file = try_path(&wanted, "%s/.build-id/%.2s/%s.debug", (char *)search->dirs->pdata[i],
                        build_id, build_id + 2);
    return file;
}

static struct elf_file *try_debug_link(const struct search *search, const struct elf_file *binary) {
    uint32_t checksum;
    const char *link = binary ? dwelf_elf_gnu_debuglink(binary->elf, &checksum) : NULL;
    if (!link) return NULL;
    struct wanted wanted = {binary->build_id, true, *binary->build_id ? NULL : &checksum};
    g_autofree char *directory = g_path_get_dirname(binary->path);
    struct elf_file *file = try_path(&wanted, "%s/%s", directory, link);
    if (!file) file = try_path(&wanted, "%s/.debug/%s", directory, link);
    for (guint i = 0; !file && i < search->dirs->len; i++) {
        const char *dir = search->dirs->pdata[i];
        file = try_path(&wanted, "%s/%s/%s", dir, directory, link);
        if (!file) file = try_path(&wanted, "%s/%s", dir, link);
    }
    return file;
}

struct elf_file *search_binary(struct search *search, const char *path, const char *build_id,
                               bool *changed) {
    struct wanted wanted = {.build_id = build_id};
    g_autofree char *from_here = game_root_find(path);
    struct elf_file *file = elf_file_open(from_here);
    if (file && is_wanted(file, &wanted)) return file;
    *changed = file != NULL;
    elf_file_close(file);

    g_autofree char *name = g_path_get_basename(path);
    file = *build_id ? try_path(&wanted, "/proc/%u/exe", search->game) : NULL;
    if (!file) file = try_index(search, &wanted);
    for (guint i = 0; !file && i + 1 < search->dirs->len; i++)
        file = try_path(&wanted, "%s/%s", (char *)search->dirs->pdata[i], name);
    return file;
}

struct elf_file *search_debug_file(struct search *search, const char *path, const char *build_id,
                                   const struct elf_file *binary) {
    struct wanted wanted = {.build_id = build_id, .dwarf = true};
    struct elf_file *file = try_build_id_dirs(search, build_id);
    if (!file) file = try_debug_link(search, binary);
    if (file || !*build_id) return file;
    file = try_path(&wanted, "%s.debug", binary ? binary->path : path);
    if (!file) file = try_index(search, &wanted);
    return file ? file : try_debuginfod(search, &wanted);
}

struct elf_file *search_shared_debug_file(struct search *search, const struct elf_file *debug_file,
                                          const char *name, const char *build_id) {
    struct wanted wanted = {.build_id = build_id};
    g_autofree char *directory = g_path_get_dirname(debug_file->path);
    struct elf_file *file = try_path(&wanted, "%s/%s", *name == '/' ? "" : directory, name);
    if (!file) file = try_build_id_dirs(search, build_id);
    if (!file) file = try_index(search, &wanted);
    return file ? file : try_debuginfod(search, &wanted);
}

static char *game_root;

void game_root_set(char *root) {
    g_free(game_root);
    game_root = root;
}

/* Returns the path by which this process reaches `path` in the game's root. A symbolic link with an
 * absolute target must be resolved in the game's root too. That takes openat2, so before Linux 5.6
 * such a link is resolved in this process's root. */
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
