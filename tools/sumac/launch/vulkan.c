#include "launch/vulkan.h"

#include "common/messages.h"
#include "launch/preload.h"

#include <errno.h>
#include <stdlib.h>

#define ENABLING_VARIABLE "SUMAC_VULKAN_LAYER"

/* The library is preloaded, so its bare name finds the right build for any architecture, even in a
 * container. As the first implicit layer it is nearest to the game, and does not take an overlay's
 * objects for the game's. */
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

/* Puts a folder at the start of a variable's list. `usual` is what the list is when it is not set.
 */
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

    /* The loader searches XDG_CONFIG_DIRS before /etc, XDG_DATA_HOME and XDG_DATA_DIRS. A loader
     * that knows VK_IMPLICIT_LAYER_PATH searches only that if it is set, and
     * VK_ADD_IMPLICIT_LAYER_PATH before anything else. */
    put_first("XDG_CONFIG_DIRS", data, "/etc/xdg");
    put_first(getenv("VK_IMPLICIT_LAYER_PATH") ? "VK_IMPLICIT_LAYER_PATH"
                                               : "VK_ADD_IMPLICIT_LAYER_PATH",
              folder, NULL);
    setenv(ENABLING_VARIABLE, "1", true);
    return true;
}
