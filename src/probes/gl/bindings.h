/* What the calls that bind, attach and delete objects do to the current context's. */
#pragma once

#include "gl/calls.h"

void bindings_note_created_textures(const struct call *call);
void bindings_note_deleted(const struct call *call);

/* glActiveTexture, glClientActiveTexture, glPopAttrib and glPopClientAttrib. */
void bindings_note_active_unit(const struct call *call);
void bindings_note_client_unit(const struct call *call);
void bindings_note_restored(const struct call *call);
void bindings_note_client_restored(const struct call *call);

/* Binding an object to a TARGET; and to one or more units or indexed points. */
void bindings_note_target(const struct call *call);
void bindings_note_texture(const struct call *call);
void bindings_note_image_unit(const struct call *call);
void bindings_note_indexed(const struct call *call);

/* A bindless handle keeps its texture while it is resident in any context. */
void bindings_note_handle(const struct call *call);
void bindings_note_resident(const struct call *call);
void bindings_note_not_resident(const struct call *call);

/* Attaching to a framebuffer, and to a vertex array. */
void bindings_note_attachment(const struct call *call);
void bindings_note_array(const struct call *call);
void bindings_note_interleaved(const struct call *call);

/* glObjectLabel and glLabelObjectEXT, whose lengths have different meanings. */
void bindings_note_label(const struct call *call);
void bindings_note_extension_label(const struct call *call);
