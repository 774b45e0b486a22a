/* Builds the settings for a game, as SUMAC_OPTIONS has them. Later settings override earlier ones.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Returns the settings in the environment, or NULL and an error if they are invalid. */
GString *settings_inherit(GError **error);

/* Validates and appends an argument of --set. Paths are made absolute, because a launcher may
 * change directory. Files are checked now, so that a mistake does not show only when the game
 * exits. */
bool settings_add(GString *settings, const char *argument, GError **error);
