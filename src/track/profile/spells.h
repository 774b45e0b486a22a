/* When each account's churn happened. A **spell** is an account's churn in one window and one slice
 * of time. All accounts share a fixed number of spells. When those run short, the slices double in
 * length; once they are long, the oldest spells are forgotten instead. A spell that is kept is
 * always exact. The ledger's lock guards the spells. */
#pragma once

#include "format/profile.h"
#include "track/profile/moment.h"

/* An account's spells are a list, newest first. This is its head, and starts as 0. */
typedef uint16_t spell_list;

bool spells_start(void);

/* How many more can be added. */
uint32_t spells_room(void);

/* Returns whether that took a new spell. There must be room for one. */
bool spells_add(spell_list *list, const struct stamp *stamp, const struct snapshot_churn *churn);

/* Makes what room the present slices allow. Returns how many spells it has looked at. */
uint32_t spells_thin(spell_list *list);

/* Call it whenever every list has been thinned once more. It may give up some detail. */
void spells_end_round(void);

void spells_release(spell_list *list);

/* Visits the list's spells, and then one for whatever they lack of `total`. With `is_merged` that
 * may be from any time. The site and tag are left 0. */
void spells_describe(spell_list list, const struct snapshot_churn *total, bool is_merged,
                     void (*visit)(struct snapshot_spell *spell, void *context), void *context);
