/* What the calls that give objects storage do to the current context's.
 *
 * Asking for an error would hide it from the game. So a call that has failed is told by its
 * arguments, or by asking a driver that has direct state what size the object now has. The driver
 * reads no pointer of such a call, and so neither may the probe. */
#pragma once

#include "gl/calls.h"

/* One level of one face, and all the levels of an immutable texture. */
void storage_note_image(const struct call *call);
void storage_note_texture(const struct call *call);

/* glGenerateMipmap; and a change to some texels, which may generate mipmaps too. */
void storage_note_mipmaps(const struct call *call);
void storage_note_texels(const struct call *call);
void storage_note_parameter(const struct call *call);

/* Storage with FLAGS is immutable. */
void storage_note_buffer(const struct call *call);
void storage_note_renderbuffer(const struct call *call);

/* The object now uses memory that was allocated elsewhere, and counts as nothing. */
void storage_note_import(const struct call *call);
void storage_note_immutable_import(const struct call *call);

/* The texture now uses the storage of its SOURCE, and holds it. */
void storage_note_view(const struct call *call);
void storage_note_buffer_texture(const struct call *call);
void storage_note_renderbuffer_texture(const struct call *call);
