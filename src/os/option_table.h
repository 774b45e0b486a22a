/* The table that describes the options, shared by the files that parse and list them. */
#pragma once

#include "os/options.h"

enum option_type {
    OPTION_SWITCH,   /* bool */
    OPTION_SIZE,     /* size_t */
    OPTION_DURATION, /* uint64_t */
    OPTION_NUMBER,   /* int */
    OPTION_CHOICE,   /* int */
    OPTION_TEXT,     /* char[OPTION_TEXT_MAX] */
};

struct option {
    const char *name;
    enum option_type type;
    size_t offset;       /* in struct options */
    const char *initial; /* the default, as a user would type it */
    const char *help;
    size_t least, most; /* of a size or a number; most is 0 for no bound */
    /* A choice's words, in the order of its enum and separated by '|'; or what a text looks like.
     */
    const char *form;
    bool (*accepts)(const char *text); /* of a text; NULL accepts any */
};

extern HIDDEN const struct option option_table[];
extern HIDDEN const size_t option_count;

/* Stores the value, or returns false and leaves the option as it was. */
bool option_set(struct options *into, const struct option *option, const char *value,
                size_t length);

/* Says what values the option takes, such as "a size from 8M". */
void option_add_form(struct text *text, const struct option *option);

/* Compares ignoring case, and taking '-' for '_'. */
bool option_word_is(const char *text, size_t length, const char *word, size_t word_length);
