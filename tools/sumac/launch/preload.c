#include "launch/preload.h"

#include "client/games.h"
#include "common/messages.h"
#include "format/control.h"
#include "format/libraries.h"
#include "launch/library.h"

#include <elf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* Copies the library. A symbolic link would lead nowhere in Steam's container, which has a /usr of
 * its own. So a link is made only on a noexec mount, where a copy could not be loaded. */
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

/* Puts the library in each platform's subdirectory. The first gets a copy, and the others get hard
 * links to that copy. */
static bool place_library(const char *directory, const char *const *platforms, const char *library,
                          GError **error) {
    g_autofree char *name = g_path_get_basename(library);
    g_autofree char *first = g_build_filename(directory, *platforms, name, NULL);
    for (const char *const *platform = platforms; *platform; platform++) {
        g_autofree char *parent = g_build_filename(directory, *platform, NULL);
        g_autofree char *path = g_build_filename(parent, name, NULL);
        if (access(path, F_OK) == 0) continue;
        if (g_mkdir_with_parents(parent, 0700) != 0)
            return fail_with(error, "cannot make %s: %s", parent, g_strerror(errno));
        if (link(first, path) != 0 && !copy_or_link(library, path, parent, error)) return false;
    }
    return true;
}

/* Appends the library's path, size and time, so that `text` changes when the library is rebuilt. */
static void add_identity(GString *text, const char *library) {
    struct stat status = {0};
    if (library) stat(library, &status);
    g_string_append_printf(text, "%s %lld %lld.%ld\n", library ?: "", (long long)status.st_size,
                           (long long)status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

static bool can_be_preloaded(const char *path) {
    return *path == '/' && !strpbrk(path, " :$");
}

char *preload_directory(GError **error) {
    char *base = control_directory();
    if (!can_be_preloaded(base)) {
        g_free(base);
        base = g_strdup_printf(CONTROL_DIRECTORY_PREFIX "%u", geteuid());
    }
    if (!make_private_directory(base, error)) g_clear_pointer(&base, g_free);
    return base;
}

static const char *const probe_names[] = {"libsumac-gl.so", "libsumac-vulkan.so",
                                          "libsumac-lua.so"};

/* The paths of one library's builds for each architecture. */
struct builds {
    const char *own;
    const char *other; /* the 32-bit build, or NULL */
};

static void add_identities(GString *text, const char *libsumac) {
    add_identity(text, libsumac);
    for (size_t i = 0; libsumac && i < G_N_ELEMENTS(probe_names); i++) {
        g_autofree char *probe = library_find_probe(libsumac, probe_names[i]);
        add_identity(text, probe);
    }
}

/* A path in LD_PRELOAD cannot contain a space or a colon. It also cannot differ by architecture,
 * yet a 64-bit launcher may start a 32-bit game. A directory of copies solves both problems,
 * because each process's loader replaces $PLATFORM with one of the names below. libsumac is copied
 * beside each probe, which is where a probe looks for it when opened alone. */
static char *copy_libraries(struct builds libsumac, struct builds library, GError **error) {
    static const char *const any_platform[] = {"", NULL};
    static const char *const own_platforms[] = {"x86_64", "haswell", "xeon_phi", NULL};
    static const char *const other_platforms[] = {"i386", "i486", "i586", "i686", NULL};
    g_autofree char *base = preload_directory(error);
    if (!base) return NULL;
    g_autofree char *name = g_path_get_basename(library.own);
    g_autoptr(GString) identities = g_string_new(NULL);
    add_identities(identities, libsumac.own);
    add_identities(identities, libsumac.other);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, identities->str, -1);
    g_autofree char *directory = g_strdup_printf("%s/preload-%.16s", base, digest);
    const char *const *platforms = library.other ? own_platforms : any_platform;
    bool placed =
        place_library(directory, platforms, libsumac.own, error) &&
        place_library(directory, platforms, library.own, error) &&
        (!library.other || (place_library(directory, other_platforms, libsumac.other, error) &&
                            place_library(directory, other_platforms, library.other, error)));
    return placed ? g_build_filename(directory, library.other ? "$PLATFORM" : "", name, NULL)
                  : NULL;
}

static bool add_library(GString *list, const struct program *program, struct builds libsumac,
                        struct builds library, GError **error) {
    const char *matching =
        program->machine == EM_386 && library.other ? library.other : library.own;
    bool needs_copy = !can_be_preloaded(matching);
    g_autofree char *copies = library.other || needs_copy
                                  ? copy_libraries(libsumac, library, needs_copy ? error : NULL)
                                  : NULL;
    g_string_append_printf(list, "%s%s", list->len ? ":" : "", copies ?: matching);
    return copies || !needs_copy;
}

static bool add_probe(GString *list, const struct program *program, struct builds libsumac,
                      const char *file_name, GError **error) {
    g_autofree char *probe = library_find_probe(libsumac.own, file_name);
    g_autofree char *probe32 =
        libsumac.other ? library_find_probe(libsumac.other, file_name) : NULL;
    bool needs_32 = libsumac.other && program->machine == EM_386;
    if (probe && (probe32 || !needs_32))
        return add_library(list, program, libsumac, (struct builds){probe, probe32}, error);
    return fail_with(error,
                     "there is no %s beside %s.\nBuild Sumac with -Dprobes=enabled, or leave out "
                     "--gpu and --lua.",
                     file_name, probe ? libsumac.other : libsumac.own);
}

/* Appends the libraries that are already in LD_PRELOAD. They go after Sumac, so that Sumac's malloc
 * is the one used. Another libsumac is dropped, and so is a probe that `list` already has. */
static void add_existing(GString *list) {
    g_auto(GStrv) others = g_strsplit_set(getenv("LD_PRELOAD") ?: "", ": ", -1);
    for (char **other = others; *other; other++) {
        g_autofree char *name = g_path_get_basename(*other);
        bool is_listed = library_traits(name) & LIBRARY_SUMAC && strstr(list->str, name);
        if (**other && !is_listed && !g_str_has_prefix(name, "libsumac.so"))
            g_string_append_printf(list, ":%s", *other);
    }
}

char *preload_for(const struct program *program, struct probes probes, GError **error) {
    g_autofree char *library = library_own(error);
    if (!library) return NULL;
    unsigned own_machine = machine_of(library);
    g_autofree char *library32 = own_machine == EM_X86_64 ? library_find(EM_386) : NULL;
    if (program->machine && program->machine != own_machine &&
        !(program->machine == EM_386 && library32)) {
        fail_with(error,
                  "%s is built for %s, and this Sumac only for %s.\n"
                  "Install Sumac's library for that architecture too.",
                  program->path, machine_name(program->machine), machine_name(own_machine));
        return NULL;
    }
    const bool is_wanted[G_N_ELEMENTS(probe_names)] = {probes.gpu, probes.gpu, probes.lua};
    struct builds libsumac = {library, library32};
    g_autoptr(GString) list = g_string_new(NULL);
    if (!add_library(list, program, libsumac, libsumac, error)) return NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(probe_names); i++)
        if (is_wanted[i] && !add_probe(list, program, libsumac, probe_names[i], error)) return NULL;
    add_existing(list);
    return g_strdup(list->str);
}

#define ENABLING_VARIABLE "SUMAC_VULKAN_LAYER"

/* The manifest of Sumac's Vulkan layer. The layer's library is preloaded, so its bare name finds
 * the right build for any architecture, even in a container. It is made the first implicit layer,
 * which is the one nearest to the game. So it does not take an overlay's objects for the game's. */
static const char manifest[] =
    "{\"file_format_version\": \"1.1.2\", \"layer\": {\n"
    "  \"name\": \"VK_LAYER_SUMAC_memory\", \"type\": \"GLOBAL\",\n"
    "  \"description\": \"Reports device memory to Sumac\",\n"
    "  \"library_path\": \"libsumac-vulkan.so\",\n"
    "  \"api_version\": \"1.4.0\", \"implementation_version\": \"1\",\n"
    "  \"functions\": {\n"
    "    \"vkNegotiateLoaderLayerInterfaceVersion\": \"sumac_negotiate_vulkan_layer\"},\n"
    "  \"enable_environment\": {\"" ENABLING_VARIABLE "\": \"1\"},\n"
    "  \"disable_environment\": {\"SUMAC_NO_VULKAN_LAYER\": \"1\"}}}\n";

/* Puts a folder at the start of the list in an environment variable. `usual` is the list that
 * applies when the variable is not set. */
static void put_first(const char *variable, const char *folder, const char *usual) {
    const char *others = getenv(variable);
    g_autofree char *all = g_strjoin(":", folder, others && *others ? others : usual, NULL);
    if (!others || !g_str_has_prefix(others, folder)) setenv(variable, all, true);
}

bool vulkan_enable_layer(GError **error) {
    g_autofree char *base = preload_directory(error);
    if (!base) return false;
    g_autofree char *data = g_build_filename(base, "share", NULL);
    g_autofree char *folder = g_build_filename(data, "vulkan", "implicit_layer.d", NULL);
    g_autofree char *path = g_build_filename(folder, "sumac.json", NULL);
    if (g_mkdir_with_parents(folder, 0700) != 0)
        return fail_with(error, "cannot make %s: %s", folder, g_strerror(errno));
    if (!g_file_set_contents(path, manifest, -1, error)) return false;

    /* Vulkan's loader searches XDG_CONFIG_DIRS before /etc, XDG_DATA_HOME and XDG_DATA_DIRS. A
     * newer loader searches only VK_IMPLICIT_LAYER_PATH if that is set. Otherwise it searches
     * VK_ADD_IMPLICIT_LAYER_PATH before anything else. */
    put_first("XDG_CONFIG_DIRS", data, "/etc/xdg");
    put_first(getenv("VK_IMPLICIT_LAYER_PATH") ? "VK_IMPLICIT_LAYER_PATH"
                                               : "VK_ADD_IMPLICIT_LAYER_PATH",
              folder, NULL);
    setenv(ENABLING_VARIABLE, "1", true);
    return true;
}
