/* The game's contexts, which of them share objects, and which is current on each thread. One lock
 * guards them and all their objects. */
#pragma once

#include "gl/driver.h"
#include "gl/objects.h"

struct share_group {
    size_t contexts;
    void *objects;         /* a tree */
    struct object handles; /* holds each texture that has a bindless handle, until it is deleted */
    bool has_own_mipmaps;  /* some texture has had GL_GENERATE_MIPMAP */
};

struct context {
    struct context *next;
    uintptr_t display, handle;
    struct share_group *group;
    size_t threads; /* on which it is current */
    bool is_destroyed;

    const char *finder_name; /* GLX's or EGL's, once it has been current */
    struct driver driver;

    struct object bindings;
    void *objects; /* a tree of its containers, and of the textures that have the name 0 */
    uint32_t active_unit, client_unit;
    bool has_used_units, has_bound[NAMED_KINDS]; /* ever, other than number 0 */
};

void contexts_note_created(const struct call *call);
void contexts_note_current_in_glx(const struct call *call);
void contexts_note_current_in_egl(const struct call *call);

/* With no CONTEXT, all those of the DISPLAY. One that is current lasts until it no longer is. */
void contexts_note_destroyed(const struct call *call);

void contexts_note_image_created(const struct call *call);
void contexts_note_image_destroyed(const struct call *call);

/* The object from which an EGL image was made, or NULL. The lock must be held. */
struct object *contexts_image_source(uintptr_t display, uintptr_t image);

/* Takes the lock, and returns the current context. If there is none, it returns NULL without the
 * lock. */
struct context *contexts_enter(void);
void contexts_leave(void);
