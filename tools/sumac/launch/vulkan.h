/* Makes Vulkan's loader use Sumac's layer in the game. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Writes the layer's manifest, and sets the variables by which the loader finds it. */
bool vulkan_enable_layer(GError **error);
