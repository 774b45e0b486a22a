/* The sizes of images, as their formats define them. A driver may pad them. */
#pragma once

#include "gl/call.h"

struct image {
    GLenum target, format;
    GLenum type; /* of the pixels that were given, or 0. It decides if the format has no size */
    uint32_t width, height, depth, samples;
    bool is_embedded; /* OpenGL ES keeps floats as floats, and the desktop does not */
};

/* The bytes of the level that is this far above the image: of one face, and all layers. */
uint64_t formats_level_size(const struct image *image, unsigned level);

/* How many levels a whole chain of mipmaps has. */
unsigned formats_level_count(const struct image *image);
