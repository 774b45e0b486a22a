/* Finds a call's subject, which is the object that the call is about, by its name or by the target
 * to which it is bound. The caller holds the lock in contexts.h. */
#pragma once

#include "gl/contexts.h"

enum { FACES = 6 };

/* The index of a binding point that is not one of an array of them. */
#define NO_INDEX UINT64_MAX

struct target {
    enum object_kind kind;
    GLenum name;
    GLenum binding; /* the query that gives the object which is bound to this target */
    GLenum limit;   /* the query for how many indexed binding points it has, or 0 */
};

/* Returns NULL if objects of this kind cannot be bound to the target, as with a proxy target. */
const struct target *subject_find_target(enum object_kind kind, GLenum name);

/* Steps through the targets of textures. Pass NULL to get the first. It returns NULL after the
 * last. */
const struct target *subject_next_texture_target(const struct target *target);

/* The call's TARGET, or the point that its name implies. A face of a cube map gives
 * GL_TEXTURE_CUBE_MAP. */
GLenum subject_target(const struct call *call);

/* The face of a cube map that the call is about, or 0. */
unsigned subject_face(const struct call *call);

/* The tree for objects of this kind. */
void **subject_names(struct context *context, enum object_kind kind);

/* The object with this name, or NULL if there is none. A name that is new to the probe is checked
 * with the driver, since binding a name that the game never generated creates an object in some
 * contexts and not in others. Only vertex arrays and transform feedback have an object named 0. */
struct object *subject_named(struct context *context, enum object_kind kind, GLuint name);

/* The call's CONTAINER, or else the container that is bound to `target`. NULL if there is none. */
struct object *subject_container(const struct call *call, enum object_kind kind, GLenum target);

/* The object whose storage or parameters the call changes, or NULL. */
struct object *subject_of(const struct call *call);
