/* Finds what is at one address: frames, a variable or a vtable. Each address is resolved once. */
#pragma once

#include "symbols/symbols.h"

/* Every frame that is returned here is the start of one of these. */
struct cached_frame {
    struct frame frame;
    enum owner owner;     /* cached by own_frame.c */
    const void *function; /* cached by frame_function */

    /* The last argument and result of tail_caller, kept in the innermost frame of an address. */
    bool tail_known;
    struct address tail_callee;
    const struct frame *tail;
};

/* The innermost frame of the call that returns to this address. Never NULL. */
const struct frame *symbols_frame(struct symbols *symbols, struct address return_address);

/* An address whose only frame is this line of a script. */
struct address symbols_script_address(struct symbols *symbols, const char *file, uint32_t line);

/* An address whose only frame is the function of this name in generated code. */
struct address symbols_generated_address(struct symbols *symbols, const char *name);

/* What tells the frame's function from others, in any build: its name and file. Without a name,
 * only the frame itself. */
const void *frame_function(struct symbols *symbols, const struct frame *frame);

/* Demangled, and without the arguments of templates. */
const char *symbols_short_name(struct symbols *symbols, const struct symbol *symbol);

/* The demangled name of the variable at an address, or NULL. Sets `within` to the offset in it. */
const char *symbols_variable(struct symbols *symbols, struct address address, uint64_t *within);

/* The C++ class of an object that starts with this pointer, or NULL if it points to no vtable. */
const char *symbols_class(struct symbols *symbols, struct address vtable);

/* That class's name as the demangler gives it. The caller frees it. */
char *symbols_full_class(struct address vtable);

/* The mangled name of that class's vtable, or NULL. The caller frees it. */
char *vtable_symbol_at(struct address vtable);
