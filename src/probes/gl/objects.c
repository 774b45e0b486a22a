#include "gl/objects.h"

#include <search.h>
#include <stdlib.h>

static const char *const kinds[] = {
    [TEXTURE] = "GL texture", [BUFFER] = "GL buffer", [RENDERBUFFER] = "GL renderbuffer"};

static struct key key_of(const struct share_group *group, enum object_kind kind, GLuint name) {
    return (struct key){kind, (uint64_t)group->id << 32 | name};
}

struct object *objects_obtain(struct share_group *group, enum object_kind kind, GLuint name) {
    if (!is_tracking()) return tree_find(&group->objects, key_of(group, kind, name));
    return tree_obtain(&group->objects, key_of(group, kind, name),
                       kind == TEXTURE ? sizeof(struct texture) : sizeof(struct object));
}

static void unregister(struct object *object) {
    if (object->is_registered)
        sumac_unregister_resource(kinds[object->key.kind], object->key.handle);
    object->is_registered = false;
}

void objects_publish(struct object *object, bool is_new_storage) {
    const char *kind = kinds[object->key.kind];
    if (is_new_storage && !is_tracking()) return unregister(object);
    if (is_new_storage) sumac_register_gpu_object(kind, object->key.handle, object->size);
    object->is_registered |= is_new_storage;
    if (!is_new_storage || *object->label)
        sumac_update_gpu_object(kind, object->key.handle, object->size, object->label);
}

void objects_delete(struct share_group *group, enum object_kind kind, GLuint name) {
    struct object *object = tree_find(&group->objects, key_of(group, kind, name));
    if (!object) return;
    unregister(object);
    tree_delete(&group->objects, object);
}

static void release(void *object) {
    unregister(object);
    free(object);
}

void objects_delete_all(struct share_group *group) {
    tdestroy(group->objects, release);
    group->objects = NULL;
}
