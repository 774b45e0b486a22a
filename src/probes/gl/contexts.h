/* The game's contexts, which of them share objects, and which is current on each thread. One lock
 * guards the contexts and all their objects. A shared object counts once, until the last context
 * that shares it is destroyed. */
#pragma once

#include "gl/driver.h"
#include "gl/objects.h"

struct share_group {
    size_t contexts;
    void *objects;         /* a tree of the shared objects */
    struct object handles; /* holds each texture that has a bindless handle, until it is deleted */
    bool has_own_mipmaps;  /* some texture has had GL_GENERATE_MIPMAP */
};

struct context {
    struct context *next;
    uintptr_t display, handle;
    struct share_group *group;
    size_t threads; /* how many threads have this context current */
    bool is_destroyed;

    /* The name of GLX's or EGL's GetProcAddress. NULL until the context has been current. */
    const char *finder_name;
    struct driver driver;

    struct object bindings;
    void *objects; /* a tree of its containers, and of the textures that have the name 0 */
    uint32_t active_unit, client_unit;
    /* Whether the game has ever used a texture unit, or bound an object, other than number 0. */
    bool has_used_units, has_bound[NAMED_KINDS];
};

void contexts_note_created(const struct call *call);
void contexts_note_current_in_glx(const struct call *call);
void contexts_note_current_in_egl(const struct call *call);

/* Destroys the call's CONTEXT, or all contexts of the DISPLAY if the call has no CONTEXT. A context
 * that is current on some thread lasts until it no longer is. */
void contexts_note_destroyed(const struct call *call);

void contexts_note_image_created(const struct call *call);
void contexts_note_image_destroyed(const struct call *call);

/* The object from which an EGL image was made, or NULL. The lock must be held. */
struct object *contexts_image_source(uintptr_t display, uintptr_t image);

/* Takes the lock, and returns this thread's current context. If there is no current context, it
 * returns NULL and does not take the lock. */
struct context *contexts_enter(void);
void contexts_leave(void);
