/* Finding a C++ runtime that is linked into a module, with no help from symbols. No state. */
#pragma once

#include "os/elf/image.h"

/* An address at or a little below the start of the runtime's code, or 0 if the module has no
 * runtime. The compiler puts the runtime last on the linker's command line, so the rest of the
 * module's code is the runtime's. */
uintptr_t static_runtime_start(const struct image *image);
