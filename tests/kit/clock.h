/* The only clock that the heap sees in a program linked with --wrap=vdso_read_clock. It moves a
 * microsecond each time that it is read, and otherwise only when told to. */
#pragma once

#include <stdint.h>

void clock_advance_ms(uint64_t milliseconds);
