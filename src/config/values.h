/* An option's description, and reading its value in the ways that people type it. No state. */
#pragma once

#include "base/text.h"
#include "config/options.h"

enum option_type {
    OPTION_SWITCH,   /* bool */
    OPTION_SIZE,     /* size_t */
    OPTION_DURATION, /* uint64_t */
    OPTION_NUMBER,   /* int */
    OPTION_CHOICE,   /* int */
    OPTION_TEXT,     /* char[OPTION_TEXT_MAX] */
};

/* Until when an option can be changed in a running game. */
enum option_life {
    OPTION_LIVE,
    OPTION_UNTIL_TRACKING, /* until tracking first starts */
    OPTION_OF_HEAP,        /* never, since the heap was set up for it */
    OPTION_OF_PROCESS,     /* never, since it decides how a process starts */
};

struct option {
    const char *name;
    enum option_type type;
    size_t offset;       /* in struct options */
    const char *initial; /* the default, as a user would type it */
    const char *help;
    size_t least, most; /* of a size, a time or a number; most is 0 for no bound */
    /* For a choice, its words in the order of its enum, separated by '|'. For a text, a description
     * of what it takes. */
    const char *form;
    /* Validates a text, and lets "off" clear it; NULL accepts any text. */
    bool (*accepts)(const char *text);
    enum option_life life;
    int needs; /* enum level: the lowest at which the option, once set, does anything */
};

/* Stores the value, or returns false and leaves the option as it was. */
bool option_set(struct options *into, const struct option *option, const char *value,
                size_t length);

/* Returns option->needs if the option is set in `in`, and otherwise 0. */
int option_level_needed(const struct options *in, const struct option *option);

/* Says what values the option takes, such as "a size from 8M". */
void option_add_form(struct text *text, const struct option *option);

/* Reads a size such as "8M" or "1.5 GiB". */
bool option_read_size(const char *text, size_t length, size_t *size);

/* Compares ignoring case, and taking '-' for '_'. */
bool option_word_is(const char *text, size_t length, const char *word, size_t word_length);
