/* Finds what holds each object of every state, for a snapshot. */
#pragma once

#include "lua/library.h"

/* It changes the states, so it is only for a copy of the process that is then thrown away. */
sumac_script_walker_fn objects_walk;
