/* Recordings of input. Each line of one is a number of frames and the keys that are down for them,
 * such as "30 right fire"; # starts a comment. Neither reading nor writing takes an allocation
 * number. These say why on standard error when they fail. */
#pragma once

#include "base.h"

/* Reads and checks the whole file. */
bool replay_open(const char *path);

/* The next frame's keys, and KEY_QUIT after the last. */
unsigned replay_keys(void);

bool recording_open(const char *path);
void recording_add(unsigned keys);
bool recording_close(void);
