/* The programs that a launcher script runs besides the game. The script relies on their statuses,
 * and they do not free their memory, so they are not to be judged for leaks. */
#pragma once

#include <stdbool.h>

bool program_is_shell(const char *path);

/* True for a common tool, by its name, in one of the system's directories. Any other program there
 * may be the game. */
bool program_is_utility(const char *path);
