/* Finds what is at one address: frames, a variable or a vtable. Each address is resolved once. */
#pragma once

#include "symbols/symbols.h"

/* Every struct frame that this folder returns is the first member of a cached_frame. */
struct cached_frame {
    struct frame frame;
    enum owner owner;     /* cached by own_frame.c */
    const void *function; /* cached by frame_function */

    /* The most recent argument and result of tail_caller. They are kept in an address's innermost
     * frame. */
    bool tail_known;
    struct address tail_callee;
    const struct frame *tail;
};

/* The innermost frame of the call that returns to this address. Never NULL. */
const struct frame *symbols_frame(struct symbols *symbols, struct address return_address);

/* Makes up an address whose only frame is this line of a script. */
struct address symbols_script_address(struct symbols *symbols, const char *file, uint32_t line);

/* Makes up an address whose only frame is the function with this name in generated code. */
struct address symbols_generated_address(struct symbols *symbols, const char *name);

/* A pointer that identifies the frame's function in any build, made from its name and its file's
 * name. If the function has no name, the pointer identifies only this frame. */
const void *frame_function(struct symbols *symbols, const struct frame *frame);

/* The symbol's name, demangled and without the arguments of templates. */
const char *symbols_short_name(struct symbols *symbols, const struct symbol *symbol);

/* The demangled name of the variable at an address, or NULL. Sets `within` to the offset in it. */
const char *symbols_variable(struct symbols *symbols, struct address address, uint64_t *within);

/* The short name of the C++ class of an object that starts with the pointer `vtable`, or NULL if
 * that does not point to a vtable. */
const char *symbols_class(struct symbols *symbols, struct address vtable);

/* Like symbols_class, but the name is whole, as the demangler gives it. The caller frees it. */
char *symbols_full_class(struct address vtable);

/* The mangled name of the vtable at this address, or NULL. The caller frees it. */
char *vtable_symbol_at(struct address vtable);
