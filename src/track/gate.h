/* The gates. Every tracked call changes the heap and its blocks' headers only inside its thread's
 * gate, so whoever has closed them all sees a heap at rest. */
#pragma once

#include "os/base.h"

/* Waits until no other thread is inside a gate, and keeps them out until gates_open. The calls
 * nest, and the closing thread may still allocate. It must not take the loader's lock or any of
 * libc's meanwhile. Returns false, having done nothing, in a signal handler that interrupted Sumac:
 * the heap is not at rest then. */
bool gates_close(void);
void gates_open(void);
