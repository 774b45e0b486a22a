#include "launch/library.h"

#include "common/messages.h"
#include "format/proxy.h"

#include <dlfcn.h>
#include <elf.h>
#include <stdlib.h>
#include <string.h>

#define SELF "/proc/self/exe"

char *own_path(void) {
    g_autofree char *path = g_file_read_link(SELF, NULL);
    g_autofree char *directory = path ? g_path_get_dirname(path) : g_strdup(SUMAC_BINDIR);
    return g_build_filename(directory, "sumac", NULL);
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

char *library_find(unsigned machine) {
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

char *library_own(GError **error) {
    char *path = library_find(machine_of(SELF));
    if (path) return path;
    g_autofree char *command = own_path();
    fail_with(error,
              "cannot find " SUMAC_SONAME " from %s.\n"
              "Install Sumac again, or move the command and its library together.",
              command);
    return NULL;
}

static void *library_function(const char *name, GError **error) {
    g_autofree char *path = library_own(error);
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

char *library_find_probe(const char *library, const char *file_name) {
    static const char *const folders[] = {SUMAC_PROBES, "probes",
                                          "../tools/proxy" /* in a build tree */};
    g_autofree char *directory = g_path_get_dirname(library);
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
        g_autofree char *path = g_build_filename(directory, folders[i], file_name, NULL);
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR)) return g_steal_pointer(&path);
    }
    return NULL;
}

char *library_find_proxy(void) {
    g_autofree char *library = library_find(EM_386);
    return library ? library_find_probe(library, PROXY_NAME) : NULL;
}
