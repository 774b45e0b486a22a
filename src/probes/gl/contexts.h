/* The game's contexts, which of them share objects, and which is current on each thread. One lock
 * guards them and all their objects. */
#pragma once

#include "gl/objects.h"

void contexts_note_created(const struct call *call);
void contexts_note_current_in_glx(const struct call *call);
void contexts_note_current_in_egl(const struct call *call);

/* With no CONTEXT, all those of the DISPLAY. One that is current lasts until it no longer is. */
void contexts_note_destroyed(const struct call *call);

/* Takes the lock, and returns the current context's group. If there is none, or it has no objects
 * and tracking is off, it returns NULL without the lock. */
struct share_group *contexts_enter(void);
void contexts_leave(void);

/* These ask the current context. The name must be one that it knows, or the game would see an
 * error. They return 0 if it has no such function. */
bool contexts_is_embedded(void);
bool contexts_has_object(enum object_kind kind, GLuint name);
GLint contexts_get_integer(GLenum name);
