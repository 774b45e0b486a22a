/* Builds the settings for a game, in the syntax of SUMAC_OPTIONS. Later settings override earlier
 * ones. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Returns the settings in the environment, or NULL and an error if they are invalid. */
GString *settings_inherit(GError **error);

/* Validates and appends an argument of --set. Paths are made absolute, because a launcher may
 * change directory. Files are checked now, so that a mistake does not show only when the game
 * exits. */
bool settings_add(GString *settings, const char *argument, GError **error);

/* Calls settings_add for a flag such as --break. Does nothing if `value` is NULL, which means that
 * the flag was not given. */
bool settings_add_if_given(GString *settings, const char *key, const char *value, GError **error);

/* Returns KEY='DIRECTORY/PATTERN', which the caller frees. The library will take `directory`
 * literally, and will expand sequences such as %p only in `pattern`. */
char *setting_for_output(const char *key, const char *directory, const char *pattern);
