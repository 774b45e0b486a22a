/* Makes C++ and Rust names readable, and recognises allocators by name. The caller frees each
 * string with g_free. */
#pragma once

#include <stdbool.h>

/* Demangles, without parameters or the suffix of a compiler's clone. */
char *name_demangle(const char *symbol);

/* Demangles to the whole signature, as the sanitizers show it. */
char *name_with_parameters(const char *symbol);

/* Empties the template arguments, and drops the standard library's inner namespaces. */
char *name_shorten(const char *name);

/* Shortens a class name as name_shorten does, but keeps the template arguments of a short name. */
char *name_shorten_class(const char *name);

/* Returns a type's name as a programmer would write it, without the default arguments of standard
 * templates. A name that is still long loses all its template arguments. */
char *name_of_type(const char *name);

/* Given the class of a control block from make_shared, returns the class of the object inside it.
 * Returns NULL for any other class. */
char *name_made_shared(const char *control_block);

/* Whether a demangled name is malloc, operator new, a well-known wrapper or a Rust game's global
 * allocator. `function` may be NULL. */
bool name_is_allocator(const char *function);

/* Whether a function belongs to Rust's standard library. `symbol` is its mangled name, and
 * `shortened` is the result of name_shorten. */
bool name_is_rusts_own(const char *symbol, const char *shortened);
