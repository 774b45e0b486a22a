/* Makes C++ names readable. The caller frees each result with g_free. */
#pragma once

#include <stdbool.h>

/* Demangles, without parameters or the suffix of a compiler's clone. */
char *name_demangle(const char *symbol);

/* The whole signature, as the sanitizers show it. */
char *name_with_parameters(const char *symbol);

/* Empties the template arguments, and drops the standard library's inner namespaces. */
char *name_shorten(const char *name);

/* Shortens a class name likewise, but keeps the template arguments if the name is short. */
char *name_shorten_class(const char *name);

/* A type's name as a programmer would write it, without the standard templates' default arguments.
 * A name that is still long loses all its arguments. */
char *name_of_type(const char *name);

/* The class of the object in a control block that make_shared made; NULL for any other name. */
char *name_made_shared(const char *control_block);

/* Whether a demangled name is malloc, operator new, a well-known wrapper or a Rust game's global
 * allocator. `function` may be NULL. */
bool name_is_allocator(const char *function);

/* Whether a function is of Rust's standard library, by its mangled and its shortened name. */
bool name_is_rusts_own(const char *symbol, const char *shortened);
