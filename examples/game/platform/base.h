/* What every part of the game shares. */
#pragma once

#include <SDL.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    TILE = 16,
    COLUMNS = 20,
    ROWS = 14,
    STATUS_HEIGHT = 16,
    WIDTH = COLUMNS * TILE,
    HEIGHT = ROWS * TILE + STATUS_HEIGHT,
    FRAMES_PER_SECOND = 60,
};

/* A frame's input is a set of these. */
enum key {
    KEY_UP = 1 << 0,
    KEY_DOWN = 1 << 1,
    KEY_LEFT = 1 << 2,
    KEY_RIGHT = 1 << 3,
    KEY_FIRE = 1 << 4,
    KEY_ENTER = 1 << 5,
    KEY_ESCAPE = 1 << 6,
    KEY_OVERLAY = 1 << 7,
    KEY_FLAG = 1 << 8,
    KEY_DUMP = 1 << 9,
    KEY_WHY = 1 << 10,
    KEY_QUIT = 1 << 11,
};

/* Colours are 0xAARRGGBB. */
#define BLACK 0xff14101cu
#define WHITE 0xfff4f0e6u
#define GREY 0xff8c8ca0u
#define YELLOW 0xffffd84au
#define ORANGE 0xfff58a2au
#define RED 0xffd8383cu

#define LENGTH(array) (sizeof(array) / sizeof *(array))

/* Returns its argument, or exits with a message if that is NULL. */
static inline void *must(void *result) {
    if (result) return result;
    fprintf(stderr, "ember: %s\n", *SDL_GetError() ? SDL_GetError() : "out of memory");
    exit(1);
}
