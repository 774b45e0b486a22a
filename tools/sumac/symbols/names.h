/* C++ names made fit to read. Results are the caller's to g_free. */
#pragma once

/* Demangles, without parameters or the suffix of a compiler's clone. */
char *name_demangle(const char *symbol);

/* Empties the template arguments, and drops the standard library's inner namespaces. */
char *name_shorten(const char *name);

/* The same for a class, whose template arguments stay as long as the name is short. */
char *name_shorten_class(const char *name);
