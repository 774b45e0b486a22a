/* The sizes and shapes of images. A size is worked out from the format, levels, faces, layers and
 * samples. It leaves out the padding that a driver adds, so real memory is a little more. */
#pragma once

#include "gl/calls.h"

struct image {
    GLenum target, format;
    /* The type of the pixels that the game gave, or 0. It decides the size of a texel if the format
     * does not. */
    GLenum type;
    uint32_t width, height, depth, samples;
    bool is_embedded; /* OpenGL ES keeps floats as floats, and the desktop does not */
};

/* The bytes of an image, with all its layers. */
uint64_t formats_size(const struct image *image);

/* The image's shape. The format is the one that the game asked for, named without "GL_", or in hex
 * if it is unknown. */
sumac_gpu_shape formats_shape(const struct image *image, unsigned levels);

/* The mipmap that is `level` levels smaller than `image`. */
struct image formats_level(const struct image *image, unsigned level);

/* The bytes of an image's levels from `first` up to `end`, which is not included. */
uint64_t formats_chain_size(const struct image *image, unsigned first, unsigned end);

/* How many levels a whole chain of mipmaps has. */
unsigned formats_level_count(const struct image *image);
