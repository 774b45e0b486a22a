/* Changing options in a running game, which only the control thread does. A numeric option that may
 * change is atomic. A text option is not, so the game's threads read one only between options_hold
 * and options_release. */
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

/* The level that the game should be at after the change. It is the level that the change asks for,
 * or else `now`, raised if one of the settings needs a higher level. */
int options_change_level(const struct options_change *change, int now);

/* Stores the new values, except for `track`. Returns false, having changed nothing, if a thread
 * holds the options. The process must not fork during the call. */
bool options_change_apply(const struct options_change *change);

/* A hold keeps the options from changing. These calls are safe in any state, and options_hold waits
 * only for a few texts to be copied. */
void options_hold(void);
void options_release(void);
void options_after_fork(void);
