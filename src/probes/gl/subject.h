/* Finds the object that a call is about, by its name or by the target to which it is bound. */
#pragma once

#include "gl/contexts.h"

enum { FACES = 6 };

/* The index of a binding point that is not one of an array of them. */
#define NO_INDEX UINT64_MAX

struct target {
    enum object_kind kind;
    GLenum name;
    GLenum binding; /* what to ask the driver for the object that is bound to it */
    GLenum limit;   /* what to ask for how many indexed binding points it has, or 0 */
};

/* NULL if objects of this kind cannot be bound there, as with a proxy. */
const struct target *subject_find_target(enum object_kind kind, GLenum name);

/* Takes NULL for the first. */
const struct target *subject_next_texture_target(const struct target *target);

/* The call's TARGET or implied point, with a cube map for one of its faces. */
GLenum subject_target(const struct call *call);

/* The face of a cube map that the call is about, or 0. */
unsigned subject_face(const struct call *call);

/* The tree for objects of this kind. */
void **subject_names(struct context *context, enum object_kind kind);

/* The object of this name, or NULL if there is none. A name that is new to the probe is checked
 * with the driver, since a call with a name that the game has not made may or may not make an
 * object. Vertex arrays and transform feedback have an object named 0. */
struct object *subject_named(struct context *context, enum object_kind kind, GLuint name);

/* The call's CONTAINER, or else the container that is bound to `target`. NULL if there is none. */
struct object *subject_container(const struct call *call, enum object_kind kind, GLenum target);

/* The object whose storage or parameters the call changes, or NULL. */
struct object *subject_of(const struct call *call);
