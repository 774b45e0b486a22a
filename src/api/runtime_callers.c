#include "api/runtime_callers.h"

#include "format/libraries.h"
#include "os/elf/image.h"

const void *_Atomic known_game_callers[KNOWN_CALLERS];

void runtime_callers_prepare(void) {}

bool runtime_is_caller(const void *caller) {
    if (runtime_is_known_game_caller(caller)) return false;
    struct image image;
    if (image_at((uintptr_t)caller, &image) &&
        library_traits(image.name) & (LIBRARY_RUNTIME | LIBRARY_KNOWN))
        return true;
    STORE_RELAXED(known_game_callers[(uintptr_t)caller % KNOWN_CALLERS], caller);
    return false;
}
