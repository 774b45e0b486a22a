/* The flow between the menu and the levels. */
#pragma once

#include "platform/base.h"

struct game_options {
    const char *data, *dump_path;
    bool must_repeat; /* nothing may depend on the clock or on other threads */
};

/* False, with a message, if the menu cannot be loaded. */
bool game_open(const struct game_options *options);
void game_close(void);

/* Plays and draws one frame, and ends it. False once the player has quit. */
bool game_frame(unsigned keys);

/* The keys of a player who flags, plays from the first level to the last, dumps and quits. */
unsigned game_autoplay_keys(void);
