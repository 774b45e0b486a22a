/* Changing options in a running game, which only the control thread does. A number that may change
 * is atomic. A text is not, so the game's threads read one only while they hold the options. */
#pragma once

#include "base/text.h"
#include "config/options.h"

struct options_change {
    struct options wanted;
    uint64_t named; /* a bit for each row of option_table */
};

#define OPTIONS_CHANGE_NAMES(change, field)                                                        \
    options_change_names(change, offsetof(struct options, field))
bool options_change_names(const struct options_change *change, size_t offset);

/* Each returns false, and adds the reason to `why`, if a setting cannot be taken. */
bool options_change_parse(struct options_change *change, const char *settings, struct text *why);
bool options_change_is_allowed(const struct options_change *change, bool has_tracked,
                               struct text *why);

/* The level that the game is to be at: the one asked for or `now`, or higher if a setting needs it.
 */
int options_change_level(const struct options_change *change, int now);

/* False, having changed nothing, if the options are being held. No fork may happen meanwhile. */
bool options_change_apply(const struct options_change *change);

/* These may be called in any state. A hold waits only for a few texts to be copied. */
void options_hold(void);
void options_release(void);
void options_after_fork(void);
