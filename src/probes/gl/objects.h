/* OpenGL's objects, how long they last, and their registration with Sumac. The lock in contexts.h
 * guards them.
 *
 * Deleting an object only frees its name. It lasts until nothing holds it: no container, no binding
 * point of any context, and no texture or EGL image that uses its storage. All of that is followed
 * while tracking is off too, since an object that is attached then may get new storage later. */
#pragma once

#include "gl/calls.h"

#include <sys/queue.h>

/* Bytes that count as one block. */
struct allocation {
    uint64_t handle; /* a serial number above the object's name, or 0 while it is not registered */
    uint64_t size;
    uint64_t uncounted; /* the part of the size that is older than the tracking */
    LIST_ENTRY(allocation) link;
};

struct object {
    struct key key; /* its kind and name */
    bool is_deleted;
    LIST_HEAD(, hold) holders; /* the holds that others have on it */
    void *holds;               /* a tree of those that it has on others */
    char label[LABEL_SIZE];

    struct allocation storage;
    sumac_gpu_shape shape; /* its width is 0 unless the storage is an image */
    bool is_immutable;
    void *parts; /* a tree of a mutable texture's images, or of a sparse object's committed pages */
    struct sparse_layout *sparse;        /* NULL unless its storage is sparse */
    LIST_HEAD(, allocation) commitments; /* one for each call whose pages are still committed */

    /* Of a texture. */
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

/* Adds an object to a tree, unless it is there. NULL without memory. */
struct object *objects_obtain(void **tree, struct key key);

/* Puts an object, or NULL, in a slot. Emptying a slot keeps its record for the next object, and
 * removing it does not. */
void objects_hold(struct object *holder, struct slot slot, struct object *held);
void objects_remove_slot(struct object *holder, struct slot slot);
struct object *objects_held(const struct object *holder, struct slot slot);

/* Removes an object from every slot of `holder`, and of the containers that `holder` holds. */
void objects_unbind(struct object *object, const struct object *holder);

void objects_delete(void **tree, struct object *object);
void objects_delete_all(void **tree);

/* Empties every slot of a holder that is in no tree. */
void objects_release_holds(struct object *holder);

/* Gives the object new storage, which counts as a new block; or leaves it with none. */
void objects_allocate(struct object *object, uint64_t size);
void objects_deallocate(struct object *object);

/* Changes the size of an object's storage or commitment, which stays the same block. If it is not
 * registered, what it gains while tracking is on becomes a new block. */
void objects_resize(struct object *object, struct allocation *allocation, uint64_t size);

/* Call it after the change in the storage that gave the object this shape. */
void objects_reshape(struct object *object, sumac_gpu_shape shape);

/* Frees one of the object's commitments. */
void objects_end_commitment(struct object *object, struct allocation *commitment);

/* Tells Sumac that the object's label has changed. */
void objects_relabel(struct object *object);

/* Whether Sumac is counting objects, or still has some from a time when it was. */
bool objects_are_counted(void);
