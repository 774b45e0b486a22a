/* Makes C++ names readable. The caller frees each result with g_free. */
#pragma once

#include <stdbool.h>

/* Demangles, without parameters or the suffix of a compiler's clone. */
char *name_demangle(const char *symbol);

/* Empties the template arguments, and drops the standard library's inner namespaces. */
char *name_shorten(const char *name);

/* Shortens a class name likewise, but keeps the template arguments if the name is short. */
char *name_shorten_class(const char *name);

/* Whether a demangled name is malloc, operator new or a well-known wrapper. It may be NULL. */
bool name_is_allocator(const char *function);

/* Whether a function is of Rust's standard library, by its mangled and its shortened name. */
bool name_is_rusts_own(const char *symbol, const char *shortened);
