/* Builds a text report for a terminal or a file: escaped, coloured, and cut to the width. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

enum style { PLAIN, BOLD, DIM, RED, YELLOW };

struct screen {
    GString *text;
    bool colour;
    unsigned width;  /* 0: lines are never cut or wrapped */
    unsigned height; /* how many rows a report may fill, unless the user asks for more */
    bool wraps;      /* long lines are left to the terminal, instead of being cut */
    unsigned column, rows;
};

struct screen screen_for(FILE *out);
void screen_restart(struct screen *screen);

/* Writes the text and frees it. */
void screen_finish(struct screen *screen, FILE *out);

/* Formats, escapes and appends text. */
G_GNUC_PRINTF(3, 4) void put(struct screen *screen, enum style style, const char *format, ...);
void end_line(struct screen *screen);

/* Puts up to `most` sentences, each starting on a new line. */
void put_sentences(struct screen *screen, enum style style, const GPtrArray *sentences, guint most);
