/* A device's memory, buffers and images, and their registration with Sumac. One lock guards those
 * of all devices.
 *
 * Every byte counts once. A buffer or image that is bound to a part of some memory takes its bytes
 * from that memory, which keeps the rest. One that has the memory to itself counts as nothing, and
 * lends the memory its label. */
#pragma once

#include "common/support.h"

#include <vulkan/vulkan_core.h>

struct device_objects {
    uint64_t id; /* handles are unique only within a device */
    void *tree;
};

/* `type` is that of memory, a buffer or an image. */
void memory_note_created(struct device_objects *objects, VkObjectType type, uint64_t handle,
                         uint64_t size);
void memory_note_bound(struct device_objects *objects, VkObjectType type, uint64_t handle,
                       uint64_t memory, uint64_t offset);

/* Other types are ignored. `label` may be NULL. */
void memory_note_label(struct device_objects *objects, VkObjectType type, uint64_t handle,
                       const char *label);

/* Call these before the driver can give the handle out again. */
void memory_note_destroyed(struct device_objects *objects, VkObjectType type, uint64_t handle);
void memory_note_all_destroyed(struct device_objects *objects);
