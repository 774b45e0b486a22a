/* The sizes and shapes of images, as their formats define them. A driver may pad them. */
#pragma once

#include "gl/calls.h"

struct image {
    GLenum target, format;
    GLenum type; /* of the pixels that were given, or 0. It decides if the format has no size */
    uint32_t width, height, depth, samples;
    bool is_embedded; /* OpenGL ES keeps floats as floats, and the desktop does not */
};

/* The bytes of an image, with all its layers. */
uint64_t formats_size(const struct image *image);

/* With the name of its format, less the GL_. */
sumac_gpu_shape formats_shape(const struct image *image, unsigned levels);

/* The mipmap that is this many levels above an image. */
struct image formats_level(const struct image *image, unsigned level);

/* The bytes of an image's levels from `first` up to `end`, which is not included. */
uint64_t formats_chain_size(const struct image *image, unsigned first, unsigned end);

/* How many levels a whole chain of mipmaps has. */
unsigned formats_level_count(const struct image *image);
