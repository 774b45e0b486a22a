/* The SUMAC_OPTIONS of a game that is about to start. Later settings override earlier ones. */
#pragma once

#include "common/common.h"

/* Starts with those in the environment. NULL if they are bad. */
GString *settings_inherit(GError **error);

/* Adds an argument of --set, once the library has accepted it. Files are named from this directory,
 * wherever a launcher goes, and are checked now rather than after an hour of play. */
bool settings_add(GString *settings, const char *argument, GError **error);
