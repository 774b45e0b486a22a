/* Hooks: functions that make a call for the game and then note it. Each stands for one function, so
 * that a library which wraps or translates OpenGL is never led back to itself. Of hooks that call
 * each other, only the outermost notes anything. */
#pragma once

#include "gl/calls.h"

/* The text of a function in assembly, and the note for unwinders that its stack has grown. */
#define ASSEMBLY_FUNCTION(name, code)                                                              \
    ".pushsection .text; .balign 16; .globl " #name "; .type " #name ", %function\n" #name         \
    ": .cfi_startproc\n" code ".cfi_endproc; .size " #name ", . - " #name "; .popsection"
#define GROW(bytes) ".cfi_adjust_cfa_offset " #bytes "\n"

/* The hook for a function; or the function itself, if it is a hook or there are none left. */
void *hooks_wrap(const struct followed_call *call, void *function);

/* An import that the loader will bind at its first call. */
struct lazy_import {
    void **slot;
    void *const *table; /* the module's DT_PLTGOT: word 1 names the module, and word 2 binds */
    size_t number;      /* the relocation's index in DT_JMPREL, or on i386 its offset in bytes */
};

/* A hook for that first call, which leaves the function's own hook in the slot; or NULL. The loader
 * still chooses the function, since only it knows the module's scope. */
void *hooks_wrap_lazy(const struct followed_call *call, struct lazy_import import);

/* `look` is called after each call about a display, such as a swap. */
void hooks_watch_for_modules(void (*look)(void));
