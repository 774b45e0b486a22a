/* GLib aborts when it cannot allocate. This makes the command say why, and exit with 1. */
#pragma once

void exit_when_out_of_memory(void);
