#include "vulkan/formats.h"

#include "common/support.h"

#include <stdio.h>

#define ONE(name) [VK_FORMAT_##name] = #name
#define NORMS(start, end) ONE(start##_UNORM##end), ONE(start##_SNORM##end)
#define COLOURS(start) ONE(start##_UNORM_BLOCK), ONE(start##_SRGB_BLOCK)
#define INTEGERS(start, end)                                                                       \
    NORMS(start, end), ONE(start##_USCALED##end), ONE(start##_SSCALED##end),                       \
        ONE(start##_UINT##end), ONE(start##_SINT##end)
#define OF_8_BITS(start, end) INTEGERS(start, end), ONE(start##_SRGB##end)
#define OF_16_BITS(start) INTEGERS(start, ), ONE(start##_SFLOAT)
#define WIDE(start) ONE(start##_UINT), ONE(start##_SINT), ONE(start##_SFLOAT)

/* clang-format off */
static const char *const names[] = {
    ONE(UNDEFINED), ONE(R4G4_UNORM_PACK8), ONE(R4G4B4A4_UNORM_PACK16), ONE(B4G4R4A4_UNORM_PACK16),
    ONE(R5G6B5_UNORM_PACK16), ONE(B5G6R5_UNORM_PACK16), ONE(R5G5B5A1_UNORM_PACK16),
    ONE(B5G5R5A1_UNORM_PACK16), ONE(A1R5G5B5_UNORM_PACK16),
    OF_8_BITS(R8, ), OF_8_BITS(R8G8, ), OF_8_BITS(R8G8B8, ), OF_8_BITS(B8G8R8, ),
    OF_8_BITS(R8G8B8A8, ), OF_8_BITS(B8G8R8A8, ), OF_8_BITS(A8B8G8R8, _PACK32),
    INTEGERS(A2R10G10B10, _PACK32), INTEGERS(A2B10G10R10, _PACK32),
    OF_16_BITS(R16), OF_16_BITS(R16G16), OF_16_BITS(R16G16B16), OF_16_BITS(R16G16B16A16),
    WIDE(R32), WIDE(R32G32), WIDE(R32G32B32), WIDE(R32G32B32A32),
    WIDE(R64), WIDE(R64G64), WIDE(R64G64B64), WIDE(R64G64B64A64),
    ONE(B10G11R11_UFLOAT_PACK32), ONE(E5B9G9R9_UFLOAT_PACK32),
    ONE(D16_UNORM), ONE(X8_D24_UNORM_PACK32), ONE(D32_SFLOAT), ONE(S8_UINT), ONE(D16_UNORM_S8_UINT),
    ONE(D24_UNORM_S8_UINT), ONE(D32_SFLOAT_S8_UINT),
    COLOURS(BC1_RGB), COLOURS(BC1_RGBA), COLOURS(BC2), COLOURS(BC3), NORMS(BC4, _BLOCK),
    NORMS(BC5, _BLOCK), ONE(BC6H_UFLOAT_BLOCK), ONE(BC6H_SFLOAT_BLOCK), COLOURS(BC7),
    COLOURS(ETC2_R8G8B8), COLOURS(ETC2_R8G8B8A1), COLOURS(ETC2_R8G8B8A8),
    NORMS(EAC_R11, _BLOCK), NORMS(EAC_R11G11, _BLOCK),
    COLOURS(ASTC_4x4), COLOURS(ASTC_5x4), COLOURS(ASTC_5x5), COLOURS(ASTC_6x5), COLOURS(ASTC_6x6),
    COLOURS(ASTC_8x5), COLOURS(ASTC_8x6), COLOURS(ASTC_8x8), COLOURS(ASTC_10x5), COLOURS(ASTC_10x6),
    COLOURS(ASTC_10x8), COLOURS(ASTC_10x10), COLOURS(ASTC_12x10), COLOURS(ASTC_12x12),
};
/* clang-format on */

void formats_name(VkFormat format, char *text, size_t size) {
    if ((size_t)format < COUNT_OF(names) && names[format])
        snprintf(text, size, "%s", names[format]);
    else
        snprintf(text, size, "VkFormat %d", format);
}
