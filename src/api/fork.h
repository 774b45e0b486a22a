/* Keeps the heap whole across fork. */
#pragma once

/* Does nothing the second time. The earlier the better: the first handlers to be registered are
 * the last to prepare, and so lock the heap only after the game's have taken their own locks. */
void api_register_fork_handlers(void);
