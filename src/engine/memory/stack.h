/* The stack slot. Normally it is a pile whose cursor the game's inlined code moves. While checking,
 * or when the game has replaced it, the cursor is closed and a ledger lists the blocks, which gives
 * order checks and marks over any allocator. Only its own thread touches either. */
#pragma once

#include <sumac/scratch.h>

struct thread;

struct ledger {
    struct ledger_entry *entries; /* oldest first */
    size_t count;
    size_t capacity;
};

extern __attribute__((visibility("hidden"))) sumac_allocator stack_allocator;

/* Sends the calling thread's stack to a replacement, or to its pile if that is NULL. Returns false
 * if the stack is not empty. */
bool stack_route(struct thread *thread, sumac_allocator *replacement);

/* Gives back all of the calling thread's stack, live blocks included. */
void stack_destroy(struct thread *thread);
