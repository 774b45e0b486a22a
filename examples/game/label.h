/* Text drawn once into a texture. Labels are counted references. */
#pragma once

#include "platform/base.h"

#include <sumac/ref.h>

struct label {
    sumac_ref ref;
    SDL_Texture *texture;
};

/* Autoreleased: it is gone at the end of the frame unless it is retained. */
struct label *label_create(const char *text, int scale, Uint32 colour);

static inline void label_release(struct label *label) {
    if (label) sumac_release(&label->ref);
}
