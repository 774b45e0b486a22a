/* The role of a function, judged by its symbol. No state. */
#pragma once

#include "stack/roles.h"

/* `traits` are the library_traits of the function's module. */
enum role role_of_name(const char *symbol, unsigned traits);
