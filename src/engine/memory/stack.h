/* The stack slot. Normally it is the thread's arena, whose cursor the game's inlined code moves.
 * While checking, or when the game has replaced the slot, that cursor is closed and every call goes
 * through the stack log. Only the thread itself touches its stack, so there is no lock. */
#pragma once

#include "thread.h"

extern INTERNAL sumac_allocator stack_allocator;

/* Sends the calling thread's stack calls to a replacement, or to its arena if that is NULL. Returns
 * false if the stack is not empty. */
bool stack_route(struct thread *thread, sumac_allocator *replacement);
