/* OpenGL's objects, how long they last, and their registration with Sumac. The lock in contexts.h
 * guards them.
 *
 * Deleting an object only frees its name. The object lasts, and keeps its site, until nothing holds
 * it. These can hold an object:
 *
 * - a vertex array, framebuffer or transform feedback object that was not bound at the deletion;
 * - a binding point or a resident handle in another context;
 * - a view, a buffer texture or an EGL image that uses the object's storage.
 *
 * Holds are followed while tracking is off too, since an object that is attached then may get new
 * storage later. If an object is older than the tracking, only its new storage counts, with the
 * levels and pages that it gains. */
#pragma once

#include "gl/calls.h"

#include <sys/queue.h>

/* Bytes that Sumac counts as one block: an object's storage, or the pages of one sparse
 * commitment. */
struct allocation {
    uint64_t handle; /* a serial number << 32 | the object's name, or 0 if not registered */
    uint64_t size;
    uint64_t uncounted; /* the part of the size that is older than the tracking */
    LIST_ENTRY(allocation) link;
};

struct object {
    struct key key; /* its kind and name */
    bool is_deleted;
    LIST_HEAD(, hold) holders; /* the holds that other objects have on this one */
    void *holds;               /* a tree of this object's holds on others */
    char label[LABEL_SIZE];

    struct allocation storage;
    sumac_gpu_shape shape; /* its width is 0 unless the storage is an image */
    bool is_immutable;
    void *parts; /* a tree of a mutable texture's images, or of a sparse object's committed pages */
    struct sparse_layout *sparse;        /* NULL unless its storage is sparse */
    LIST_HEAD(, allocation) commitments; /* one for each call whose pages are still committed */

    /* The rest is only for textures. */
    GLenum target;
    uint32_t base_level, max_level, page_size_index;
    bool makes_own_mipmaps, wants_sparse;
    uint32_t first_level, first_layer; /* where a view starts in the texture that it shows */
};

/* A place in an object that can hold another. */
struct slot {
    uint64_t point, index;
};

/* Where a texture or renderbuffer holds the object whose storage it uses. */
#define SOURCE_SLOT ((struct slot){0, 0})

/* Returns the object with this key, and adds it to the tree if it is new. NULL if memory is
 * exhausted. */
struct object *objects_obtain(void **tree, struct key key);

/* objects_hold puts an object, or NULL, in a slot. An emptied slot keeps its record for the next
 * object, whereas objects_remove_slot frees the record. objects_held returns the slot's object. */
void objects_hold(struct object *holder, struct slot slot, struct object *held);
void objects_remove_slot(struct object *holder, struct slot slot);
struct object *objects_held(const struct object *holder, struct slot slot);

/* Removes an object from every slot of `holder`, and of the containers that `holder` holds. */
void objects_unbind(struct object *object, const struct object *holder);

void objects_delete(void **tree, struct object *object);
void objects_delete_all(void **tree);

/* Empties every slot of a holder that is in no tree. */
void objects_release_holds(struct object *holder);

/* objects_allocate gives the object new storage, which counts as a new block at the current line.
 * objects_deallocate leaves the object with no storage. */
void objects_allocate(struct object *object, uint64_t size);
void objects_deallocate(struct object *object);

/* Changes the size of an object's storage or commitment, which stays the same block. If the
 * allocation is not registered, the bytes that it gains while tracking is on become a new block. */
void objects_resize(struct object *object, struct allocation *allocation, uint64_t size);

/* Records the object's shape. Call it after the change of storage that gave the object this
 * shape. */
void objects_reshape(struct object *object, sumac_gpu_shape shape);

/* Frees one of the object's commitments. */
void objects_end_commitment(struct object *object, struct allocation *commitment);

/* Tells Sumac that the object's label has changed. */
void objects_relabel(struct object *object);

/* Whether tracking is on, or some objects are still registered from a time when it was. */
bool objects_are_counted(void);
