/* Makes Sumac's calls to the system fail, through the linker's --wrap.
 *
 * SUMAC_TEST_FAULT="KIND N" fails the N-th call of one kind, counted from the start of the process.
 * The kind "everything" counts calls of all kinds, and fails the N-th and all that follow. */
#pragma once

#include <stdbool.h>

/* Whether a call has been made to fail yet, in this process or in a copy of it. */
bool saboteur_has_struck(void);

/* Whether every call fails by now. */
bool saboteur_is_relentless(void);

/* Whether memory that was to become accessible again has stayed protected. */
bool saboteur_has_denied_access(void);

/* From now on every call succeeds. */
void saboteur_retire(void);

/* A failed mremap may have unmapped its target, and another thread may have mapped something there.
 * The saboteur plays that thread; this says whether its mapping was left alone. */
bool saboteur_mapping_is_intact(void);
