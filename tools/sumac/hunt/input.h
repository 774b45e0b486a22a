/* What the user tells a hunt: lines on standard input, and signals.
 *
 * An empty line or SIGUSR1 is a mark. Every other line is passed on to the game. There is one input
 * in a process, since it installs signal handlers. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum input_event {
    INPUT_NOTHING, /* a short time has passed, so the caller can look at the game again */
    INPUT_MARK,
    INPUT_ENDED, /* standard input has; this comes once */
    INPUT_STOP,  /* SIGINT, SIGTERM or SIGHUP */
};

struct input {
    int to_game;     /* the non-blocking pipe to the game's standard input, or -1 */
    GString *unread; /* bytes that have been read and not yet acted on */
    size_t early;    /* how many of those came while a mark was being taken */
    bool is_in_line; /* the start of the current line has been passed on */
    bool is_at_end, has_told_end;
};

/* Takes `to_game`, and starts to catch the signals. */
void input_open(struct input *input, int to_game);

enum input_event input_next(struct input *input);

/* Call it once a mark is done. The marks that have come since then are ignored, because no cycle
 * lies before them. */
void input_drop_early_marks(struct input *input);

/* The signal behind INPUT_STOP, once, if a process sent it; otherwise 0. A signal from the
 * terminal has reached the game too. */
int input_take_sent_signal(void);

/* Ends the game's standard input. */
void input_close(struct input *input);
