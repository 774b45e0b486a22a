/* Start-up and the choice of mode, which the first heap call makes for good. */
#pragma once

#include "os/base.h"

/* Starts Sumac if this is the first call, and says whether it is tracking. */
bool api_tracking(void);

/* After an allocation of `size` failed: collects and asks the game's low-memory callback.
 * Returns whether to try again. */
bool api_relieve_pressure(size_t size);
