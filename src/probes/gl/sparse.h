/* Sparse buffers and textures, which take memory only for the pages that the game commits. The
 * pages that one call commits are one block, at that call's line. The block shrinks as its pages
 * are given up. The caller holds the lock in contexts.h. */
#pragma once

#include "gl/formats.h"
#include "gl/objects.h"

/* Call these for new storage that is sparse. A cube map's image has a layer for each face. */
void sparse_lay_out_buffer(const struct call *call, struct object *buffer, uint64_t size);
void sparse_lay_out_texture(const struct call *call, struct object *texture,
                            const struct image *image, unsigned levels);

void sparse_note_buffer_pages(const struct call *call);
void sparse_note_texture_pages(const struct call *call);
