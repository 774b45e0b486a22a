/* Hooks: functions that make a call for the game and then note it. Each stands for one function, so
 * that a library which wraps or translates OpenGL is never led back to itself. Of hooks that call
 * each other, only the outermost notes anything. */
#pragma once

#include "gl/calls.h"

/* The hook for a function; or the function itself, if it is a hook or there are none left. */
void *hooks_wrap(const struct followed_call *call, void *function);

/* A hook that finds its function by name when it is first called; or NULL. */
void *hooks_wrap_name(const struct followed_call *call, const char *name);

/* `look` is called after each call about a display, such as a swap. */
void hooks_watch_for_modules(void (*look)(void));
