/* What the user tells a hunt: lines on standard input, and signals.
 *
 * An empty line or SIGUSR1 is a mark. Every other line is passed on to a game that the hunt
 * started, whose standard input is a pipe. A process can have only one struct input, because
 * input_open installs signal handlers. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum input_event {
    INPUT_NOTHING, /* a short time has passed, so the caller can look at the game again */
    INPUT_MARK,
    INPUT_ENDED, /* standard input has ended; this event comes once */
    INPUT_STOP,  /* SIGINT, SIGTERM or SIGHUP */
};

struct input {
    int to_game;     /* the non-blocking pipe to the game's standard input, or -1 */
    GString *unread; /* bytes that have been read and not yet acted on */
    size_t early;    /* how many bytes of `unread` came while a mark was being taken */
    bool is_in_line; /* the start of the current line has been passed on */
    bool is_at_end, has_told_end;
};

/* Takes ownership of `to_game`, and starts to catch the signals. */
void input_open(struct input *input, int to_game);

enum input_event input_next(struct input *input);

/* Call this when a mark is done. Any marks that came while it was being taken are ignored, because
 * no cycle was played before them. */
void input_drop_early_marks(struct input *input);

/* If another process sent the signal that caused INPUT_STOP, returns that signal, once. Otherwise
 * returns 0. A signal from the terminal need not be passed on, since it has reached the game
 * too. */
int input_take_sent_signal(void);

/* Ends the game's standard input. */
void input_close(struct input *input);
