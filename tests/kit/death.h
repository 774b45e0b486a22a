/* Running something that should end the program. */
#pragma once

struct death {
    int signal;      /* 0 if it ended in another way */
    char said[1024]; /* on standard error */
};

/* Runs it in a forked child. */
struct death death_of(void (*action)(void));
