/* A device's memory, buffers and images, and their registration with Sumac. One lock guards the
 * objects of all devices. Below, a resource is a buffer or an image.
 *
 * Every byte counts once, so the objects add up to the memory that was allocated:
 *
 * - A resource that is bound to a part of some memory counts its own bytes, and the memory counts
 *   the bytes that nothing is bound to.
 * - A byte that several resources alias belongs to the one that was bound first.
 * - A resource that starts at offset 0 and takes over half of its memory counts nothing. The memory
 *   counts the bytes, and takes the resource's label and shape.
 * - A sparse resource counts nothing. The memory that backs it counts.
 * - Imported memory counts nothing, and nor do the resources in it. If the game exported that
 *   memory itself, an import starts to count once the original is freed. */
#pragma once

#include "common/support.h"

#include <vulkan/vulkan_core.h>

struct device_objects {
    uint64_t id; /* mixed into handles, which are unique only within a device */
    void *tree;
};

/* Returns a key for the file behind a descriptor, by which an import is matched with its export.
 * Call this before the import, which may close the descriptor. */
struct key memory_identify_file(int descriptor);

/* These note new device memory, and the export of some. `file` is NULL for an import of a host
 * pointer. */
void memory_note_allocated(struct device_objects *objects, uint64_t handle, uint64_t size);
void memory_note_imported(struct device_objects *objects, uint64_t handle, uint64_t size,
                          const struct key *file);
void memory_note_exported(struct device_objects *objects, uint64_t handle, struct key file);

/* `type` says whether the resource is a buffer or an image. `shape` is NULL for a buffer. */
void memory_note_created(struct device_objects *objects, VkObjectType type, uint64_t handle,
                         uint64_t size, const sumac_gpu_shape *shape);
void memory_note_bound(struct device_objects *objects, VkObjectType type, uint64_t handle,
                       uint64_t memory, uint64_t offset);

/* An object that is not memory, a buffer or an image is ignored. `label` may be NULL. */
void memory_note_label(struct device_objects *objects, VkObjectType type, uint64_t handle,
                       const char *label);

/* Call these before the driver can give the handle out again. */
void memory_note_destroyed(struct device_objects *objects, VkObjectType type, uint64_t handle);
void memory_note_all_destroyed(struct device_objects *objects);
