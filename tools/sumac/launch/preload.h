/* Prepares what a game loads: libsumac, and then the probes that were asked for. */
#pragma once

#include "launch/program.h"

struct probes {
    gboolean gpu, lua;
};

/* Returns the value of LD_PRELOAD that puts the program, and whatever it starts, on Sumac. If the
 * 32-bit library is installed too, each process gets the build that fits it. */
char *preload_for(const struct program *program, struct probes probes, GError **error);

/* Returns a private directory that a game in Steam's container can read too: normally the control
 * directory. Returns NULL and an error if it cannot be made. */
char *preload_directory(GError **error);

/* Makes Vulkan's loader use Sumac's layer in the game. It writes the layer's manifest, and sets the
 * variables by which the loader finds it. */
bool vulkan_enable_layer(GError **error);
