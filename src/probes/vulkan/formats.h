/* The names of Vulkan's formats. */
#pragma once

#include <stddef.h>
#include <vulkan/vulkan_core.h>

/* Writes a name such as "R8G8B8A8_SRGB", or the number of a format that is newer than Vulkan 1.0.
 */
void formats_name(VkFormat format, char *text, size_t size);
