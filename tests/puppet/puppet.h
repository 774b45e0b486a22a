/* A stand-in for a game. It reads an order from each line of its input, and answers with a line. */
#pragma once

#include <stddef.h>

/* An order is a name, a number and then the rest of the line. */
struct order {
    long number;
    const char *text;
};

struct trick {
    const char *name;
    long (*perform)(struct order order);
};

/* puppet_holders.c: blocks that are held in every way, told apart by their sizes. */
long make_holders(struct order order);
long hold_in_register(struct order order);
long make_texts(struct order order);
long protect_block(struct order order);

/* puppet_process.c: what games do to their process. The last has no name. */
extern const struct trick process_tricks[];

/* Answers orders until the input ends. */
void obey(void);
