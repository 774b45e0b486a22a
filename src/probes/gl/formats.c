#include "gl/formats.h"

#include <stdio.h>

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

struct format {
    GLenum value;
    const char *name;
};

#define ONE(name)                                                                                  \
    { GL_##name, #name }
#define FOUR_KINDS(name) ONE(name), ONE(name##_SNORM), ONE(name##I), ONE(name##UI)
#define THREE_KINDS(name) ONE(name##F), ONE(name##I), ONE(name##UI)

static const struct {
    struct block block;
    struct format formats[28];
} sized[] = {
    {{8, 1, 1},
     {FOUR_KINDS(R8), ONE(ALPHA8), ONE(LUMINANCE8), ONE(INTENSITY8), ONE(SLUMINANCE8), ONE(SR8),
      ONE(R3_G3_B2), ONE(RGBA2), ONE(ALPHA4), ONE(LUMINANCE4), ONE(INTENSITY4),
      ONE(LUMINANCE4_ALPHA4), ONE(STENCIL_INDEX1), ONE(STENCIL_INDEX4), ONE(STENCIL_INDEX8)}},
    {{16, 1, 1},
     {FOUR_KINDS(RG8), FOUR_KINDS(R16), ONE(R16F), ONE(RGB565), ONE(RGB4), ONE(RGB5), ONE(RGBA4),
      ONE(RGB5_A1), ONE(ALPHA16), ONE(LUMINANCE16), ONE(INTENSITY16), ONE(LUMINANCE8_ALPHA8),
      ONE(SLUMINANCE8_ALPHA8), ONE(SRG8), ONE(ALPHA16F_ARB), ONE(LUMINANCE16F_ARB),
      ONE(INTENSITY16F_ARB), ONE(DEPTH_COMPONENT16), ONE(STENCIL_INDEX16)}},
    {{24, 1, 1}, {FOUR_KINDS(RGB8), ONE(SRGB8), ONE(DEPTH_COMPONENT24)}},
    {{32, 1, 1},
     {FOUR_KINDS(RGBA8),
      FOUR_KINDS(RG16),
      ONE(RG16F),
      THREE_KINDS(R32),
      ONE(SRGB8_ALPHA8),
      ONE(BGRA8),
      ONE(RGB10),
      ONE(RGB10_A2),
      ONE(RGB10_A2UI),
      ONE(R11F_G11F_B10F),
      ONE(RGB9_E5),
      ONE(LUMINANCE16_ALPHA16),
      ONE(LUMINANCE_ALPHA16F_ARB),
      ONE(ALPHA32F_ARB),
      ONE(LUMINANCE32F_ARB),
      ONE(INTENSITY32F_ARB),
      ONE(DEPTH_COMPONENT32),
      ONE(DEPTH_COMPONENT32F),
      ONE(DEPTH24_STENCIL8),
      ONE(DEPTH_STENCIL)}},
    {{48, 1, 1}, {FOUR_KINDS(RGB16), ONE(RGB16F), ONE(RGB12), ONE(RGBA12)}},
    {{64, 1, 1},
     {FOUR_KINDS(RGBA16), ONE(RGBA16F), THREE_KINDS(RG32), ONE(LUMINANCE_ALPHA32F_ARB),
      ONE(DEPTH32F_STENCIL8)}},
    {{96, 1, 1}, {THREE_KINDS(RGB32)}},
    {{128, 1, 1}, {THREE_KINDS(RGBA32)}},
    {{64, 4, 4},
     {ONE(COMPRESSED_RGB_S3TC_DXT1_EXT), ONE(COMPRESSED_RGBA_S3TC_DXT1_EXT),
      ONE(COMPRESSED_SRGB_S3TC_DXT1_EXT), ONE(COMPRESSED_SRGB_ALPHA_S3TC_DXT1_EXT),
      ONE(COMPRESSED_RED_RGTC1), ONE(COMPRESSED_SIGNED_RED_RGTC1), ONE(ETC1_RGB8),
      ONE(COMPRESSED_RGB8_ETC2), ONE(COMPRESSED_SRGB8_ETC2),
      ONE(COMPRESSED_RGB8_PUNCHTHROUGH_ALPHA1_ETC2), ONE(COMPRESSED_SRGB8_PUNCHTHROUGH_ALPHA1_ETC2),
      ONE(COMPRESSED_R11_EAC), ONE(COMPRESSED_SIGNED_R11_EAC), ONE(COMPRESSED_RED),
      ONE(COMPRESSED_RGB), ONE(COMPRESSED_SRGB)}},
    {{128, 4, 4},
     {ONE(COMPRESSED_RGBA_S3TC_DXT3_EXT), ONE(COMPRESSED_RGBA_S3TC_DXT5_EXT),
      ONE(COMPRESSED_SRGB_ALPHA_S3TC_DXT3_EXT), ONE(COMPRESSED_SRGB_ALPHA_S3TC_DXT5_EXT),
      ONE(COMPRESSED_RG_RGTC2), ONE(COMPRESSED_SIGNED_RG_RGTC2), ONE(COMPRESSED_RGBA_BPTC_UNORM),
      ONE(COMPRESSED_SRGB_ALPHA_BPTC_UNORM), ONE(COMPRESSED_RGB_BPTC_SIGNED_FLOAT),
      ONE(COMPRESSED_RGB_BPTC_UNSIGNED_FLOAT), ONE(COMPRESSED_RGBA8_ETC2_EAC),
      ONE(COMPRESSED_SRGB8_ALPHA8_ETC2_EAC), ONE(COMPRESSED_RG11_EAC),
      ONE(COMPRESSED_SIGNED_RG11_EAC), ONE(COMPRESSED_RG), ONE(COMPRESSED_RGBA),
      ONE(COMPRESSED_SRGB_ALPHA)}},
};

/* ASTC's formats are numbered in this order, once for linear colour and once for sRGB. */
static const struct block astc[] = {{128, 4, 4},   {128, 5, 4},  {128, 5, 5},  {128, 6, 5},
                                    {128, 6, 6},   {128, 8, 5},  {128, 8, 6},  {128, 8, 8},
                                    {128, 10, 5},  {128, 10, 6}, {128, 10, 8}, {128, 10, 10},
                                    {128, 12, 10}, {128, 12, 12}};

/* The formats that give no size, by their number of components, from 1 to 4. OpenGL 1.0 used that
 * number itself as the format. */
static const struct format unsized[][8] = {
    {{1, "LUMINANCE"},
     ONE(RED),
     ONE(ALPHA),
     ONE(LUMINANCE),
     ONE(INTENSITY),
     ONE(SLUMINANCE),
     ONE(STENCIL_INDEX),
     ONE(DEPTH_COMPONENT)},
    {{2, "LUMINANCE_ALPHA"}, ONE(RG), ONE(LUMINANCE_ALPHA), ONE(SLUMINANCE_ALPHA)},
    {{3, "RGB"}, ONE(RGB), ONE(SRGB)},
    {{4, "RGBA"}, ONE(RGBA), ONE(BGRA), ONE(SRGB_ALPHA)},
};

/* The name of `format`, or NULL if it is not in the list. */
static const char *name_among(GLenum format, const struct format *formats, size_t count) {
    for (size_t i = 0; i < count && formats[i].value; i++)
        if (formats[i].value == format) return formats[i].name;
    return NULL;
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
        if (name_among(format, sized[i].formats, COUNT_OF(sized[i].formats))) return sized[i].block;
    for (unsigned i = 0; i < COUNT_OF(unsized); i++)
        if (name_among(format, unsized[i], COUNT_OF(unsized[i])))
            return (struct block){unsized_bits(image, i + 1), 1, 1};
    for (size_t i = 0; i < COUNT_OF(astc); i++)
        if (format == GL_COMPRESSED_RGBA_ASTC_4x4_KHR + i ||
            format == GL_COMPRESSED_SRGB8_ALPHA8_ASTC_4x4_KHR + i)
            return astc[i];
    WARN_ONCE("the OpenGL format 0x%x is unknown, so such texels count as 4 bytes", format);
    return (struct block){32, 1, 1};
}

static void write_name(GLenum format, char *text, size_t size) {
    const char *name = NULL;
    for (size_t i = 0; !name && i < COUNT_OF(sized); i++)
        name = name_among(format, sized[i].formats, COUNT_OF(sized[i].formats));
    for (size_t i = 0; !name && i < COUNT_OF(unsized); i++)
        name = name_among(format, unsized[i], COUNT_OF(unsized[i]));
    bool is_srgb = format >= GL_COMPRESSED_SRGB8_ALPHA8_ASTC_4x4_KHR;
    GLenum index = format - (is_srgb ? GL_COMPRESSED_SRGB8_ALPHA8_ASTC_4x4_KHR
                                     : GL_COMPRESSED_RGBA_ASTC_4x4_KHR);
    if (name)
        snprintf(text, size, "%s", name);
    else if (index < COUNT_OF(astc))
        snprintf(text, size, "COMPRESSED_%s_ASTC_%ux%u", is_srgb ? "SRGB8_ALPHA8" : "RGBA",
                 astc[index].width, astc[index].height);
    else
        snprintf(text, size, "0x%04X", format);
}

sumac_gpu_shape formats_shape(const struct image *image, unsigned levels) {
    sumac_gpu_shape shape = {image->width, image->height, image->depth, levels, image->samples, ""};
    write_name(image->format, shape.format, sizeof shape.format);
    return shape;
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
