/* The effects of the calls that bind, attach, label and delete objects. Each function notes one
 * kind of call, after the driver has run it. The caller holds the lock in contexts.h. */
#pragma once

#include "gl/calls.h"

void bindings_note_created_textures(const struct call *call);
void bindings_note_deleted(const struct call *call);

/* glActiveTexture, glClientActiveTexture, glPopAttrib and glPopClientAttrib. */
void bindings_note_active_unit(const struct call *call);
void bindings_note_client_unit(const struct call *call);
void bindings_note_restored(const struct call *call);
void bindings_note_client_restored(const struct call *call);

/* The first binds an object to a TARGET. The others bind to one or more texture units, image units
 * or indexed points. */
void bindings_note_target(const struct call *call);
void bindings_note_texture(const struct call *call);
void bindings_note_image_unit(const struct call *call);
void bindings_note_indexed(const struct call *call);

/* A bindless handle keeps its texture while it is resident in any context. */
void bindings_note_handle(const struct call *call);
void bindings_note_resident(const struct call *call);
void bindings_note_not_resident(const struct call *call);

/* The first attaches an object to a framebuffer, and the others attach buffers to a vertex
 * array. */
void bindings_note_attachment(const struct call *call);
void bindings_note_array(const struct call *call);
void bindings_note_interleaved(const struct call *call);

/* glObjectLabel and glLabelObjectEXT, whose lengths have different meanings. */
void bindings_note_label(const struct call *call);
void bindings_note_extension_label(const struct call *call);
