/* A hook is a function that makes an OpenGL call for the game and then notes it. Each hook stands
 * for one real function, so a library that wraps or translates OpenGL is never led back to itself.
 * When hooks call each other, only the outermost notes anything. One lock guards the table of
 * hooks. */
#pragma once

#include "gl/calls.h"

/* ASSEMBLY_FUNCTION gives the text of a function in assembly. GROW tells unwinders that the
 * function's stack has grown. */
#define ASSEMBLY_FUNCTION(name, code)                                                              \
    ".pushsection .text; .balign 16; .globl " #name "; .type " #name ", %function\n" #name         \
    ": .cfi_startproc\n" code ".cfi_endproc; .size " #name ", . - " #name "; .popsection"
#define GROW(bytes) ".cfi_adjust_cfa_offset " #bytes "\n"

/* Returns the hook for `function`. It returns `function` itself if that is already a hook, or if
 * all the hooks are used up. */
void *hooks_wrap(const struct followed_call *call, void *function);

/* An import that the loader will bind at its first call. */
struct lazy_import {
    void **slot;
    void *const *table; /* the module's DT_PLTGOT: word 1 names the module, and word 2 binds */
    size_t number;      /* the relocation's index in DT_JMPREL, or on i386 its offset in bytes */
};

/* Returns a hook for the first call through a lazy import, or NULL if all the hooks are used up.
 * That call lets the loader bind the import, since only the loader knows the module's scope. The
 * hook then puts the bound function's own hook in the slot. Calls that other threads make through
 * the slot in between are not seen. */
void *hooks_wrap_lazy(const struct followed_call *call, struct lazy_import import);

/* Sets a function to call after each call about a display, such as a swap. */
void hooks_watch_for_modules(void (*look)(void));
