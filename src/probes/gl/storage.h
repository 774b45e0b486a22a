/* What the calls that give objects storage, name them and delete them do to the current context's.
 * Asking for an error would hide it from the game, so a call that must have failed is told by its
 * arguments. The driver reads no pointer of such a call, and so neither may the probe. */
#pragma once

#include "gl/call.h"

/* One level of one face, and all the levels of an immutable texture. */
void storage_note_image(const struct call *call);
void storage_note_texture(const struct call *call);

void storage_note_created_textures(const struct call *call);
void storage_note_mipmaps(const struct call *call);
void storage_note_parameter(const struct call *call);
void storage_note_buffer(const struct call *call);
void storage_note_immutable_buffer(const struct call *call);
void storage_note_renderbuffer(const struct call *call);
void storage_note_deleted_textures(const struct call *call);
void storage_note_deleted_buffers(const struct call *call);
void storage_note_deleted_renderbuffers(const struct call *call);

/* glObjectLabel and glLabelObjectEXT, whose lengths have different meanings. */
void storage_note_label(const struct call *call);
void storage_note_label_of_extension(const struct call *call);
