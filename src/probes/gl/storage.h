/* The effects of the calls that give objects storage. The caller holds the lock in contexts.h. An
 * object's site is the call that gave it storage. New storage is a new allocation, but another
 * level or face is not.
 *
 * A call that fails counts nothing. The probe never calls glGetError, which would hide the error
 * from the game. Instead it checks the arguments, and asks a driver that has direct state access
 * what size the object now has. The driver reads no pointer of a failed call, so the probe must not
 * either.
 *
 * One case is not counted: when the source of an EGL image is given new storage, the image keeps
 * the old storage. */
#pragma once

#include "gl/calls.h"

/* The first is for glTexImage, which gives one level of one face. The second is for glTexStorage,
 * which gives all the levels of an immutable texture. */
void storage_note_image(const struct call *call);
void storage_note_texture(const struct call *call);

/* These are for glGenerateMipmap, for a change to some texels, which may generate mipmaps too, and
 * for glTexParameter. */
void storage_note_mipmaps(const struct call *call);
void storage_note_texels(const struct call *call);
void storage_note_parameter(const struct call *call);

/* A buffer's storage is immutable if the call has FLAGS. */
void storage_note_buffer(const struct call *call);
void storage_note_renderbuffer(const struct call *call);

/* The object now uses an imported image or imported memory. It counts no bytes, since they were
 * allocated elsewhere. */
void storage_note_import(const struct call *call);
void storage_note_immutable_import(const struct call *call);

/* The texture now uses the storage of its SOURCE, and holds that object. Only the SOURCE counts the
 * bytes. */
void storage_note_view(const struct call *call);
void storage_note_buffer_texture(const struct call *call);
void storage_note_renderbuffer_texture(const struct call *call);
