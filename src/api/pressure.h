/* What is tried when an allocation fails, before the failure is returned to the game. */
#pragma once

#include "base/base.h"

/* Call it after an allocation of `size` bytes has failed. The first call runs the reclaimers and
 * drains the quarantine. Later calls ask the game's low-memory callback. *attempts must start at 0.
 * Returns whether to try the allocation again. */
bool api_relieve_pressure(size_t size, unsigned *attempts);
