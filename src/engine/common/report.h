/* The engine's messages. Any thread may call these, with no lock held. */
#pragma once

#include "mode.h"

#include <stdio.h>

/* While tracking, reports the message as the option on_error says, with up to three sites and the
 * stack from `caller` (NULL means from this call). Otherwise it prints the first few messages, and
 * the program goes on. */
void misuse_report(const void *caller, const struct sumac_labelled_site *sites, size_t count,
                   const char *format, ...) __attribute__((cold, format(printf, 4, 5)));
#define MISUSE(...) misuse_report(NULL, NULL, 0, __VA_ARGS__)

/* Prints a name from the game's data with its control characters escaped. */
void print_escaped(const char *text, FILE *stream);
