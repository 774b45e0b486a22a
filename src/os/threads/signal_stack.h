/* Stacks for signal handlers, without which none runs once a thread's own stack has overflowed. */
#pragma once

/* Gives the calling thread one until it ends, unless it has one. It may allocate. The first call
 * must return before any other is made. */
void signal_stack_provide(void);
