#include "gl/objects.h"

#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_MAX_LEVEL = 1000 };

struct hold {
    struct key key; /* the slot */
    struct object *holder, *held;
    LIST_ENTRY(hold) link; /* among held->holders */
};

static uint32_t serial_number;
static size_t registered; /* how many allocations are registered with Sumac */

static const char *family_of(const struct object *object) {
    static const char *const families[] = {
        [TEXTURE] = "GL texture", [BUFFER] = "GL buffer", [RENDERBUFFER] = "GL renderbuffer"};
    return families[object->key.kind];
}

/* The game believes that a deleted object is gone, so its label says what keeps it. */
static void write_label(const struct object *object, char *text, size_t size) {
    static const char *const holders[] = {[TEXTURE] = "texture",
                                          [RENDERBUFFER] = "renderbuffer",
                                          [FRAMEBUFFER] = "framebuffer",
                                          [VERTEX_ARRAY] = "vertex array",
                                          [TRANSFORM_FEEDBACK] = "transform feedback"};
    const struct object *holder = LIST_FIRST(&object->holders)->holder;
    const char *separator = *object->label ? ": " : "";
    if (holder->key.kind == BINDINGS)
        snprintf(text, size, "deleted, but bound in a context%s%s", separator, object->label);
    else if (holder->key.kind == EGL_IMAGES)
        snprintf(text, size, "deleted, but held by an EGL image%s%s", separator, object->label);
    else
        snprintf(text, size, "deleted, but held by %s %u%s%s", holders[holder->key.kind],
                 (GLuint)holder->key.handle, separator, object->label);
}

static void publish(const struct object *object, const struct allocation *allocation) {
    if (!allocation->handle) return;
    char text[2 * LABEL_SIZE];
    bool is_kept = object->is_deleted && !LIST_EMPTY(&object->holders);
    if (is_kept) write_label(object, text, sizeof text);
    sumac_update_gpu_object(family_of(object), allocation->handle,
                            allocation->size - allocation->uncounted,
                            is_kept ? text : object->label);
}

static void describe(const struct object *object, const struct allocation *allocation) {
    if (allocation->handle)
        sumac_describe_gpu_object(family_of(object), allocation->handle, &object->shape);
}

/* The game can reuse a name while the deleted object of that name is still held. So the handle for
 * Sumac has a serial number as well as the name. */
static void register_anew(const struct object *object, struct allocation *allocation) {
    if (!allocation->handle) {
        serial_number = serial_number + 1 ?: 1;
        allocation->handle = (uint64_t)serial_number << 32 | (GLuint)object->key.handle;
        registered++;
    }
    sumac_register_gpu_object(family_of(object), allocation->handle,
                              allocation->size - allocation->uncounted);
    if (*object->label || object->is_deleted) publish(object, allocation);
    if (object->shape.width) describe(object, allocation);
}

static void unregister(const struct object *object, struct allocation *allocation) {
    if (!allocation->handle) return;
    sumac_unregister_resource(family_of(object), allocation->handle);
    allocation->handle = 0;
    registered--;
}

void objects_allocate(struct object *object, uint64_t size) {
    bool is_counted = is_tracking();
    object->storage.size = size;
    object->storage.uncounted = is_counted ? 0 : size;
    if (is_counted)
        register_anew(object, &object->storage);
    else
        unregister(object, &object->storage);
}

void objects_deallocate(struct object *object) {
    for (struct allocation *each = LIST_FIRST(&object->commitments), *next; each; each = next) {
        next = LIST_NEXT(each, link);
        objects_end_commitment(object, each);
    }
    unregister(object, &object->storage);
    tdestroy(object->parts, free);
    free(object->sparse);
    object->storage = (struct allocation){0};
    object->shape = (sumac_gpu_shape){0};
    object->parts = object->sparse = NULL;
}

void objects_resize(struct object *object, struct allocation *allocation, uint64_t size) {
    allocation->size = size;
    if (size < allocation->uncounted || (!allocation->handle && !is_tracking()))
        allocation->uncounted = size;
    if (allocation->handle)
        publish(object, allocation);
    else if (size > allocation->uncounted)
        register_anew(object, allocation);
}

void objects_reshape(struct object *object, sumac_gpu_shape shape) {
    if (!memcmp(&object->shape, &shape, sizeof shape)) return;
    object->shape = shape;
    describe(object, &object->storage);
}

void objects_end_commitment(struct object *object, struct allocation *commitment) {
    unregister(object, commitment);
    LIST_REMOVE(commitment, link);
    free(commitment);
}

void objects_relabel(struct object *object) {
    publish(object, &object->storage);
    struct allocation *commitment;
    LIST_FOREACH(commitment, &object->commitments, link) publish(object, commitment);
}

bool objects_are_counted(void) {
    return registered || is_tracking();
}

struct object *objects_obtain(void **tree, struct key key) {
    struct object *object = tree_find(tree, key);
    if (!object && (object = tree_obtain(tree, key, sizeof *object)))
        object->max_level = DEFAULT_MAX_LEVEL;
    return object;
}

/* Frees the object if it is deleted and nothing holds it. Call this when an object has been
 * deleted, or has lost a holder. */
static void free_if_unused(struct object *object) {
    if (!object->is_deleted) return;
    if (!LIST_EMPTY(&object->holders)) return objects_relabel(object);
    objects_release_holds(object);
    objects_deallocate(object);
    free(object);
}

static void set_hold(struct hold *hold, struct object *held) {
    struct object *old = hold->held;
    if (old == held) return;
    if (old) LIST_REMOVE(hold, link);
    hold->held = held;
    if (held) LIST_INSERT_HEAD(&held->holders, hold, link);
    if (old) free_if_unused(old);
}

static void remove_hold(struct hold *hold) {
    set_hold(hold, NULL);
    tree_delete(&hold->holder->holds, hold);
}

static struct hold *find_hold(const struct object *holder, struct slot slot) {
    return tree_find(&holder->holds, (struct key){slot.point, slot.index});
}

void objects_hold(struct object *holder, struct slot slot, struct object *held) {
    struct hold *hold =
        held ? tree_obtain(&holder->holds, (struct key){slot.point, slot.index}, sizeof *hold)
             : find_hold(holder, slot);
    if (!hold) return;
    hold->holder = holder;
    set_hold(hold, held);
}

void objects_remove_slot(struct object *holder, struct slot slot) {
    struct hold *hold = find_hold(holder, slot);
    if (hold) remove_hold(hold);
}

struct object *objects_held(const struct object *holder, struct slot slot) {
    const struct hold *hold = find_hold(holder, slot);
    return hold ? hold->held : NULL;
}

/* Whether `object` is a container that is bound in `holder`. Only the binding points of a
 * container's own context can hold it, so its first holder is enough to check. */
static bool is_container_in(const struct object *object, const struct object *holder) {
    return object->key.kind >= FRAMEBUFFER && !LIST_EMPTY(&object->holders) &&
           LIST_FIRST(&object->holders)->holder == holder;
}

void objects_unbind(struct object *object, const struct object *holder) {
    for (struct hold *hold = LIST_FIRST(&object->holders), *next; hold; hold = next) {
        next = LIST_NEXT(hold, link);
        if (hold->holder == holder || is_container_in(hold->holder, holder)) remove_hold(hold);
    }
}

static void mark_deleted(void *object) {
    ((struct object *)object)->is_deleted = true;
    free_if_unused(object);
}

void objects_delete(void **tree, struct object *object) {
    tree_remove(tree, object);
    mark_deleted(object);
}

void objects_delete_all(void **tree) {
    tdestroy(*tree, mark_deleted);
    *tree = NULL;
}

static void free_hold(void *hold) {
    set_hold(hold, NULL);
    free(hold);
}

void objects_release_holds(struct object *holder) {
    tdestroy(holder->holds, free_hold);
    holder->holds = NULL;
}
