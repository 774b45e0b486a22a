/* Reads any bytes as a sequence of heap calls on three threads that take turns, come and go. Seeded
 * tests and the fuzzer share it. The program must be linked with the clock of clock.h. */
#pragma once

#include "base/base.h"

/* Starts and ends with an empty heap. Runs the validator after every `validate_every` steps. */
void script_run(const uint8_t *bytes, size_t size, unsigned validate_every);
