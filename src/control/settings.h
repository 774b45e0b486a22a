/* Changes to a running game's level and options, made on the control thread. That thread has no
 * standard error, so a call that fails adds its reason to `why`. */
#pragma once

#include "base/text.h"
#include "format/level.h"

/* Sets the function that is called after each change of options. Call this before the control
 * thread starts. */
void settings_set_listener(void (*on_change)(void));

bool settings_set_level(enum level level, struct text *why);

/* `settings` are as in SUMAC_OPTIONS. If one of them is refused, none is taken. */
bool settings_change(const char *settings, struct text *why);

/* Checks the heap, and returns false if it is damaged. Draining the quarantine would then abort the
 * game. */
bool settings_may_drain_quarantine(struct text *why);
