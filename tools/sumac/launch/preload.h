/* What a game is to preload: libsumac, and then the probes that were asked for. */
#pragma once

#include "launch/program.h"
#include <glib.h>
#include <stdbool.h>

struct probes {
    gboolean gpu, lua;
};

/* The value of LD_PRELOAD under which the program, and whatever it starts, runs on Sumac. */
char *preload_for(const struct program *program, struct probes probes, GError **error);

/* A directory of the user's own that a game in Steam's container can read. NULL and an error if it
 * cannot be made. */
char *preload_directory(GError **error);

/* Makes Vulkan's loader use Sumac's layer in the game. */

/* Writes the layer's manifest, and sets the variables by which the loader finds it. */
bool vulkan_enable_layer(GError **error);
