#include "launch/library.h"

#include "client/games.h"
#include "common/messages.h"
#include "format/control.h"

#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define SELF "/proc/self/exe"

char *own_path(void) {
    char *path = g_file_read_link(SELF, NULL);
    return path ? path : g_strdup(SUMAC_BINDIR "/sumac");
}

/* Follows the relative path from the configured bindir to the configured libdir, which stays valid
 * when the installation is moved. */
static char *installed_directory(const char *command_dir) {
    g_auto(GStrv) from = g_strsplit(SUMAC_BINDIR, "/", -1);
    g_auto(GStrv) to = g_strsplit(SUMAC_LIBDIR, "/", -1);
    size_t common = 0;
    while (from[common] && !g_strcmp0(from[common], to[common])) common++;
    GString *path = g_string_new(command_dir);
    for (size_t i = common; from[i]; i++) g_string_append(path, "/..");
    for (size_t i = common; to[i]; i++) g_string_append_printf(path, "/%s", to[i]);
    return g_string_free(path, false);
}

static char *library_in(const char *base, const char *directory, unsigned machine) {
    g_autofree char *joined = g_build_filename(base, directory, SUMAC_SONAME, NULL);
    char *path = g_canonicalize_filename(joined, "/");
    if (machine_of(path) != machine) g_clear_pointer(&path, g_free);
    return path;
}

/* NULL if there is none for this machine. */
static char *find_library(unsigned machine) {
    static const char *const places[] = {
        "../../src",
        "../../i386/src", /* in a build tree */
        "../lib/i386-linux-gnu",
        "../lib32",
        "../lib/i386",
        "../lib",
    };
    g_autofree char *command = own_path();
    g_autofree char *command_dir = g_path_get_dirname(command);
    g_autofree char *installed = installed_directory(command_dir);
    bool in_build_tree = g_str_has_suffix(command_dir, "/tools/sumac");
    char *path = in_build_tree ? NULL : library_in(installed, "", machine);
    for (size_t i = 0; !path && i < G_N_ELEMENTS(places); i++)
        if (in_build_tree == g_str_has_prefix(places[i], "../../"))
            path = library_in(command_dir, places[i], machine);
    return path;
}

static char *own_library(GError **error) {
    char *path = find_library(machine_of(SELF));
    if (path) return path;
    g_autofree char *command = own_path();
    fail_with(error,
              "cannot find " SUMAC_SONAME " from %s.\n"
              "Install Sumac again, or move the command and its library together.",
              command);
    return NULL;
}

static void *library_function(const char *name, GError **error) {
    g_autofree char *path = own_library(error);
    if (!path) return NULL;
    /* The settings are meant for the game, not for the copy of the library loaded here. */
    g_autofree char *settings = g_strdup(getenv("SUMAC_OPTIONS"));
    unsetenv("SUMAC_OPTIONS");
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (settings) setenv("SUMAC_OPTIONS", settings, true);
    void *function = library ? dlsym(library, name) : NULL;
    if (!function) fail_with(error, "cannot load the library: %s", dlerror());
    return function;
}

bool library_check_options(const char *settings, GError **error) {
    int (*check)(const char *, char *, size_t) = library_function("sumac_check_options", error);
    if (!check) return false;
    char message[8192];
    return check(settings, message, sizeof message) == 0 ||
           fail_with(error, "%s", g_strchomp(message));
}

char *library_describe_options(GError **error) {
    void (*describe)(char *, size_t) = library_function("sumac_describe_options", error);
    if (!describe) return NULL;
    char help[16384];
    describe(help, sizeof help);
    return g_strdup(help);
}

/* A link would lead nowhere in Steam's container, which has a /usr of its own. So it is the last
 * resort, for a directory from which nothing may be run. */
static bool copy_or_link(const char *library, const char *path, const char *directory,
                         GError **error) {
    struct statvfs mount;
    if (statvfs(directory, &mount) == 0 && mount.f_flag & ST_NOEXEC)
        return symlink(library, path) == 0 || errno == EEXIST ||
               fail_with(error, "cannot make the link %s: %s", path, g_strerror(errno));
    g_autofree char *contents = NULL;
    gsize size;
    return g_file_get_contents(library, &contents, &size, error) &&
           g_file_set_contents_full(path, contents, (gssize)size, G_FILE_SET_CONTENTS_CONSISTENT,
                                    0700, error);
}

/* The platforms after the first share its file. */
static bool place_library(const char *directory, const char *const *platforms, const char *library,
                          GError **error) {
    g_autofree char *first = g_build_filename(directory, *platforms, SUMAC_SONAME, NULL);
    for (const char *const *platform = platforms; *platform; platform++) {
        g_autofree char *parent = g_build_filename(directory, *platform, NULL);
        g_autofree char *path = g_build_filename(parent, SUMAC_SONAME, NULL);
        if (access(path, F_OK) == 0) continue;
        if (g_mkdir_with_parents(parent, 0700) != 0)
            return fail_with(error, "cannot make %s: %s", parent, g_strerror(errno));
        if (link(first, path) != 0 && !copy_or_link(library, path, parent, error)) return false;
    }
    return true;
}

/* It changes when the library is built again. */
static char *identity_of(const char *library) {
    struct stat status = {0};
    if (library) stat(library, &status);
    return g_strdup_printf("%s %lld %lld.%ld", library ?: "", (long long)status.st_size,
                           (long long)status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

static bool can_be_preloaded(const char *path) {
    return *path == '/' && !strpbrk(path, " :$");
}

static char *copies_base(void) {
    char *base = control_directory();
    if (can_be_preloaded(base)) return base;
    g_free(base);
    return g_strdup_printf(CONTROL_DIRECTORY_PREFIX "%u", geteuid());
}

/* A path in LD_PRELOAD cannot contain a space or a colon, and cannot differ by architecture. A
 * directory of copies solves both: the loader replaces $PLATFORM with one of the names below.
 * `other` is the 32-bit library, or NULL. */
static char *copy_libraries(const char *library, const char *other, GError **error) {
    static const char *const any_platform[] = {"", NULL};
    static const char *const own_platforms[] = {"x86_64", "haswell", "xeon_phi", NULL};
    static const char *const other_platforms[] = {"i386", "i486", "i586", "i686", NULL};
    g_autofree char *base = copies_base();
    g_autofree char *own_identity = identity_of(library);
    g_autofree char *other_identity = identity_of(other);
    g_autofree char *both = g_strjoin("\n", own_identity, other_identity, NULL);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, both, -1);
    g_autofree char *directory = g_strdup_printf("%s/preload-%.16s", base, digest);
    bool placed = make_private_directory(base, error) &&
                  place_library(directory, other ? own_platforms : any_platform, library, error) &&
                  (!other || place_library(directory, other_platforms, other, error));
    return placed ? g_build_filename(directory, other ? "$PLATFORM" : "", SUMAC_SONAME, NULL)
                  : NULL;
}

/* Sumac goes first, so that its malloc is the one used. */
static char *put_first(const char *library) {
    GString *list = g_string_new(library);
    const char *existing = getenv("LD_PRELOAD");
    g_auto(GStrv) others = g_strsplit_set(existing ? existing : "", ": ", -1);
    for (char **other = others; *other; other++) {
        g_autofree char *name = g_path_get_basename(*other);
        if (**other && !g_str_has_prefix(name, "libsumac.so"))
            g_string_append_printf(list, ":%s", *other);
    }
    return g_string_free(list, false);
}

char *library_preload_for(const struct program *program, GError **error) {
    g_autofree char *library = own_library(error);
    if (!library) return NULL;
    unsigned own_machine = machine_of(library);
    g_autofree char *library32 = own_machine == EM_X86_64 ? find_library(EM_386) : NULL;
    if (program->machine && program->machine != own_machine &&
        !(program->machine == EM_386 && library32)) {
        fail_with(error,
                  "%s is built for %s, and this Sumac only for %s.\n"
                  "Install Sumac's library for that architecture too.",
                  program->path, machine_name(program->machine), machine_name(own_machine));
        return NULL;
    }
    const char *matching = program->machine == EM_386 && library32 ? library32 : library;
    bool needs_copy = !can_be_preloaded(matching);
    g_autofree char *copies = library32 || needs_copy
                                  ? copy_libraries(library, library32, needs_copy ? error : NULL)
                                  : NULL;
    if (copies) return put_first(copies);
    return needs_copy ? NULL : put_first(matching);
}
