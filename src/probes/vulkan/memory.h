/* A device's memory, buffers and images, and their registration with Sumac. One lock guards those
 * of all devices.
 *
 * Every byte counts once. A buffer or image that is bound to a part of some memory takes its bytes
 * from that memory, which keeps the rest. One that has the memory to itself counts as nothing, and
 * lends the memory its label and shape. A byte that several resources alias belongs to the one that
 * was bound first. Imported memory was allocated elsewhere, so it counts as nothing, with all that
 * is in it.
 */
#pragma once

#include "common/support.h"

#include <vulkan/vulkan_core.h>

struct device_objects {
    uint64_t id; /* handles are unique only within a device */
    void *tree;
};

/* How memory that imports a file descriptor is matched with the memory that exported it. Take it
 * before the import, which may close the descriptor. */
struct key memory_identify_file(int descriptor);

/* `file` is NULL for an import of the game's own memory. */
void memory_note_allocated(struct device_objects *objects, uint64_t handle, uint64_t size);
void memory_note_imported(struct device_objects *objects, uint64_t handle, uint64_t size,
                          const struct key *file);
void memory_note_exported(struct device_objects *objects, uint64_t handle, struct key file);

/* `type` is that of a buffer, whose `shape` is NULL, or of an image. */
void memory_note_created(struct device_objects *objects, VkObjectType type, uint64_t handle,
                         uint64_t size, const sumac_gpu_shape *shape);
void memory_note_bound(struct device_objects *objects, VkObjectType type, uint64_t handle,
                       uint64_t memory, uint64_t offset);

/* Other types are ignored. `label` may be NULL. */
void memory_note_label(struct device_objects *objects, VkObjectType type, uint64_t handle,
                       const char *label);

/* Call these before the driver can give the handle out again. */
void memory_note_destroyed(struct device_objects *objects, VkObjectType type, uint64_t handle);
void memory_note_all_destroyed(struct device_objects *objects);
