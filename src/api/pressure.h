/* What is tried when an allocation fails, before the failure is returned to the game. */
#pragma once

#include "base/base.h"

/* After an allocation of `size` failed: collects, then asks the game's low-memory callback.
 * `attempts` starts at 0. Returns whether to try again. */
bool api_relieve_pressure(size_t size, unsigned *attempts);
