#include "vulkan/memory.h"

#include <pthread.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

struct object {
    struct key key;
    uint64_t size;
    uint64_t counted; /* the bytes that it is registered with */
    char label[LABEL_SIZE];

    LIST_HEAD(, object) bound; /* of memory: the buffers and images in it */
    struct object *memory;     /* of those, or NULL */
    LIST_ENTRY(object) link;
    bool fills_memory;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static const char *kind_of(const struct object *object) {
    if (object->key.kind == VK_OBJECT_TYPE_DEVICE_MEMORY) return "Vulkan memory";
    return object->key.kind == VK_OBJECT_TYPE_BUFFER ? "Vulkan buffer" : "Vulkan image";
}

static struct key key_of(const struct device_objects *objects, VkObjectType type, uint64_t handle) {
    return (struct key){type, handle ^ objects->id << 56};
}

static void publish(const struct object *object) {
    sumac_update_gpu_object(kind_of(object), object->key.handle, object->counted, object->label);
}

static void lend_label(const struct object *object) {
    if (!object->memory || !object->fills_memory || *object->memory->label) return;
    memcpy(object->memory->label, object->label, sizeof object->label);
    publish(object->memory);
}

/* The giver goes first, so that the sum never passes for a peak. */
static void move_bytes(struct object *from, struct object *to, uint64_t bytes) {
    if (!bytes) return;
    from->counted -= bytes;
    publish(from);
    to->counted += bytes;
    publish(to);
}

static void unbind(struct object *object) {
    LIST_REMOVE(object, link);
    move_bytes(object, object->memory, object->counted);
    object->memory = NULL;
}

static void forget(struct device_objects *objects, struct object *object) {
    if (object->memory) unbind(object);
    while (!LIST_EMPTY(&object->bound)) unbind(LIST_FIRST(&object->bound));
    sumac_unregister_resource(kind_of(object), object->key.handle);
    tree_delete(&objects->tree, object);
}

void memory_note_created(struct device_objects *objects, VkObjectType type, uint64_t handle,
                         uint64_t size) {
    if (!is_tracking()) return;
    pthread_mutex_lock(&lock);
    struct object *object = tree_find(&objects->tree, key_of(objects, type, handle));
    if (object) forget(objects, object);
    if ((object = tree_obtain(&objects->tree, key_of(objects, type, handle), sizeof *object))) {
        object->size = size;
        object->counted = type == VK_OBJECT_TYPE_DEVICE_MEMORY ? size : 0;
        sumac_register_gpu_object(kind_of(object), object->key.handle, object->counted);
    }
    pthread_mutex_unlock(&lock);
}

/* Objects may overlap, and then the later ones get only what is left. */
static void bind(struct object *object, struct object *memory, uint64_t offset) {
    object->memory = memory;
    object->fills_memory = !offset && object->size > memory->size / 2;
    LIST_INSERT_HEAD(&memory->bound, object, link);
    if (object->fills_memory)
        lend_label(object);
    else
        move_bytes(memory, object, object->size < memory->counted ? object->size : memory->counted);
}

void memory_note_bound(struct device_objects *objects, VkObjectType type, uint64_t handle,
                       uint64_t memory, uint64_t offset) {
    pthread_mutex_lock(&lock);
    struct object *object = tree_find(&objects->tree, key_of(objects, type, handle));
    struct object *known =
        tree_find(&objects->tree, key_of(objects, VK_OBJECT_TYPE_DEVICE_MEMORY, memory));
    if (object && known && !object->memory) {
        bind(object, known, offset);
    } else if (object && memory && !object->memory) {
        object->counted = object->size; /* its memory is older than the tracking */
        publish(object);
    }
    pthread_mutex_unlock(&lock);
}

void memory_note_label(struct device_objects *objects, VkObjectType type, uint64_t handle,
                       const char *label) {
    pthread_mutex_lock(&lock);
    struct object *object = tree_find(&objects->tree, key_of(objects, type, handle));
    if (object) {
        snprintf(object->label, sizeof object->label, "%s", label ?: "");
        publish(object);
        lend_label(object);
    }
    pthread_mutex_unlock(&lock);
}

void memory_note_destroyed(struct device_objects *objects, VkObjectType type, uint64_t handle) {
    pthread_mutex_lock(&lock);
    struct object *object = tree_find(&objects->tree, key_of(objects, type, handle));
    if (object) forget(objects, object);
    pthread_mutex_unlock(&lock);
}

static void release(void *pointer) {
    struct object *object = pointer;
    sumac_unregister_resource(kind_of(object), object->key.handle);
    free(object);
}

void memory_note_all_destroyed(struct device_objects *objects) {
    pthread_mutex_lock(&lock);
    tdestroy(objects->tree, release);
    objects->tree = NULL;
    pthread_mutex_unlock(&lock);
}
