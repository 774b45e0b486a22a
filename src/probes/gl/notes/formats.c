#include "gl/notes/formats.h"

/* OpenGL ES has these, and the desktop's headers do not. */
enum {
    GL_ETC1_RGB8 = 0x8d64,
    GL_HALF_FLOAT_ES = 0x8d61,
    GL_BGRA8 = 0x93a1,
    GL_SR8 = 0x8fbd,
    GL_SRG8 = 0x8fbe,
};

/* A format stores a block of texels in so many bits. */
struct block {
    unsigned bits, width, height;
};

#define FOUR_KINDS(name) GL_##name, GL_##name##_SNORM, GL_##name##I, GL_##name##UI
#define THREE_KINDS(name) GL_##name##F, GL_##name##I, GL_##name##UI

static const struct {
    struct block block;
    uint16_t formats[28];
} sized[] = {
    {{8, 1, 1},
     {FOUR_KINDS(R8), GL_ALPHA8, GL_LUMINANCE8, GL_INTENSITY8, GL_SLUMINANCE8, GL_SR8, GL_R3_G3_B2,
      GL_RGBA2, GL_ALPHA4, GL_LUMINANCE4, GL_INTENSITY4, GL_LUMINANCE4_ALPHA4, GL_STENCIL_INDEX1,
      GL_STENCIL_INDEX4, GL_STENCIL_INDEX8}},
    {{16, 1, 1},
     {FOUR_KINDS(RG8), FOUR_KINDS(R16), GL_R16F, GL_RGB565, GL_RGB4, GL_RGB5, GL_RGBA4, GL_RGB5_A1,
      GL_ALPHA16, GL_LUMINANCE16, GL_INTENSITY16, GL_LUMINANCE8_ALPHA8, GL_SLUMINANCE8_ALPHA8,
      GL_SRG8, GL_ALPHA16F_ARB, GL_LUMINANCE16F_ARB, GL_INTENSITY16F_ARB, GL_DEPTH_COMPONENT16,
      GL_STENCIL_INDEX16}},
    {{24, 1, 1}, {FOUR_KINDS(RGB8), GL_SRGB8, GL_DEPTH_COMPONENT24}},
    {{32, 1, 1},
     {FOUR_KINDS(RGBA8),
      FOUR_KINDS(RG16),
      GL_RG16F,
      THREE_KINDS(R32),
      GL_SRGB8_ALPHA8,
      GL_BGRA8,
      GL_RGB10,
      GL_RGB10_A2,
      GL_RGB10_A2UI,
      GL_R11F_G11F_B10F,
      GL_RGB9_E5,
      GL_LUMINANCE16_ALPHA16,
      GL_LUMINANCE_ALPHA16F_ARB,
      GL_ALPHA32F_ARB,
      GL_LUMINANCE32F_ARB,
      GL_INTENSITY32F_ARB,
      GL_DEPTH_COMPONENT32,
      GL_DEPTH_COMPONENT32F,
      GL_DEPTH24_STENCIL8,
      GL_DEPTH_STENCIL}},
    {{48, 1, 1}, {FOUR_KINDS(RGB16), GL_RGB16F, GL_RGB12, GL_RGBA12}},
    {{64, 1, 1},
     {FOUR_KINDS(RGBA16), GL_RGBA16F, THREE_KINDS(RG32), GL_LUMINANCE_ALPHA32F_ARB,
      GL_DEPTH32F_STENCIL8}},
    {{96, 1, 1}, {THREE_KINDS(RGB32)}},
    {{128, 1, 1}, {THREE_KINDS(RGBA32)}},
    {{64, 4, 4},
     {GL_COMPRESSED_RGB_S3TC_DXT1_EXT, GL_COMPRESSED_RGBA_S3TC_DXT1_EXT,
      GL_COMPRESSED_SRGB_S3TC_DXT1_EXT, GL_COMPRESSED_SRGB_ALPHA_S3TC_DXT1_EXT,
      GL_COMPRESSED_RED_RGTC1, GL_COMPRESSED_SIGNED_RED_RGTC1, GL_ETC1_RGB8,
      GL_COMPRESSED_RGB8_ETC2, GL_COMPRESSED_SRGB8_ETC2,
      GL_COMPRESSED_RGB8_PUNCHTHROUGH_ALPHA1_ETC2, GL_COMPRESSED_SRGB8_PUNCHTHROUGH_ALPHA1_ETC2,
      GL_COMPRESSED_R11_EAC, GL_COMPRESSED_SIGNED_R11_EAC, GL_COMPRESSED_RED, GL_COMPRESSED_RGB,
      GL_COMPRESSED_SRGB}},
    {{128, 4, 4},
     {GL_COMPRESSED_RGBA_S3TC_DXT3_EXT, GL_COMPRESSED_RGBA_S3TC_DXT5_EXT,
      GL_COMPRESSED_SRGB_ALPHA_S3TC_DXT3_EXT, GL_COMPRESSED_SRGB_ALPHA_S3TC_DXT5_EXT,
      GL_COMPRESSED_RG_RGTC2, GL_COMPRESSED_SIGNED_RG_RGTC2, GL_COMPRESSED_RGBA_BPTC_UNORM,
      GL_COMPRESSED_SRGB_ALPHA_BPTC_UNORM, GL_COMPRESSED_RGB_BPTC_SIGNED_FLOAT,
      GL_COMPRESSED_RGB_BPTC_UNSIGNED_FLOAT, GL_COMPRESSED_RGBA8_ETC2_EAC,
      GL_COMPRESSED_SRGB8_ALPHA8_ETC2_EAC, GL_COMPRESSED_RG11_EAC, GL_COMPRESSED_SIGNED_RG11_EAC,
      GL_COMPRESSED_RG, GL_COMPRESSED_RGBA, GL_COMPRESSED_SRGB_ALPHA}},
};

/* ASTC's formats are numbered in this order, once for linear colour and once for sRGB. */
static const struct block astc[] = {{128, 4, 4},   {128, 5, 4},  {128, 5, 5},  {128, 6, 5},
                                    {128, 6, 6},   {128, 8, 5},  {128, 8, 6},  {128, 8, 8},
                                    {128, 10, 5},  {128, 10, 6}, {128, 10, 8}, {128, 10, 10},
                                    {128, 12, 10}, {128, 12, 12}};

/* By the number of components, from 1. OpenGL 1.0 gave just that number. */
static const uint16_t unsized[][8] = {
    {1, GL_RED, GL_ALPHA, GL_LUMINANCE, GL_INTENSITY, GL_SLUMINANCE, GL_STENCIL_INDEX,
     GL_DEPTH_COMPONENT},
    {2, GL_RG, GL_LUMINANCE_ALPHA, GL_SLUMINANCE_ALPHA},
    {3, GL_RGB, GL_SRGB},
    {4, GL_RGBA, GL_BGRA, GL_SRGB_ALPHA},
};

static bool is_among(GLenum format, const uint16_t *formats, size_t count) {
    for (size_t i = 0; i < count && formats[i]; i++)
        if (formats[i] == format) return true;
    return false;
}

static unsigned unsized_bits(const struct image *image, unsigned components) {
    if (image->format == GL_DEPTH_COMPONENT) return image->type == GL_UNSIGNED_SHORT ? 16 : 32;
    switch (image->type) {
    case GL_UNSIGNED_SHORT_5_6_5:
    case GL_UNSIGNED_SHORT_4_4_4_4:
    case GL_UNSIGNED_SHORT_5_5_5_1:
        return 16;
    case GL_HALF_FLOAT_ES:
        return 16 * components;
    case GL_FLOAT:
        return (image->is_embedded ? 32 : 8) * components;
    default:
        return 8 * components;
    }
}

static struct block block_of(const struct image *image) {
    GLenum format = image->format;
    for (size_t i = 0; i < COUNT_OF(sized); i++)
        if (is_among(format, sized[i].formats, COUNT_OF(sized[i].formats))) return sized[i].block;
    for (unsigned i = 0; i < COUNT_OF(unsized); i++)
        if (is_among(format, unsized[i], COUNT_OF(unsized[i])))
            return (struct block){unsized_bits(image, i + 1), 1, 1};
    for (size_t i = 0; i < COUNT_OF(astc); i++)
        if (format == GL_COMPRESSED_RGBA_ASTC_4x4_KHR + i ||
            format == GL_COMPRESSED_SRGB8_ALPHA8_ASTC_4x4_KHR + i)
            return astc[i];
    WARN_ONCE("the OpenGL format 0x%x is unknown, so such texels count as 4 bytes", format);
    return (struct block){32, 1, 1};
}

static uint32_t halved(uint32_t length, unsigned times) {
    return length && !(length >> times) ? 1 : length >> times;
}

struct image formats_level(const struct image *image, unsigned level) {
    struct image smaller = *image;
    smaller.width = halved(image->width, level);
    if (image->target != GL_TEXTURE_1D_ARRAY) smaller.height = halved(image->height, level);
    if (image->target == GL_TEXTURE_3D) smaller.depth = halved(image->depth, level);
    return smaller;
}

uint64_t formats_size(const struct image *image) {
    struct block block = block_of(image);
    uint64_t across = (image->width + block.width - 1) / block.width;
    uint64_t down = (image->height + block.height - 1) / block.height;
    return across * down * image->depth * image->samples * (block.bits / 8);
}

uint64_t formats_chain_size(const struct image *image, unsigned first, unsigned end) {
    uint64_t size = 0;
    for (unsigned level = first; level < end; level++) {
        struct image smaller = formats_level(image, level);
        size += formats_size(&smaller);
    }
    return size;
}

unsigned formats_level_count(const struct image *image) {
    uint32_t lengths = image->width | (image->target == GL_TEXTURE_1D_ARRAY ? 0 : image->height) |
                       (image->target == GL_TEXTURE_3D ? image->depth : 0);
    return lengths ? 32 - (unsigned)__builtin_clz(lengths) : 0;
}
