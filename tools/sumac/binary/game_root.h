/* The paths that a game records are those of its container, if it is in one. */
#pragma once

/* Takes over the path of the root of the game that the command is speaking to. NULL is this root.
 */
void game_root_set(char *root);

/* Where a file that the game named is to be found from here. The caller frees it. */
char *game_root_find(const char *path);
