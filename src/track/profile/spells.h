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

/* How many more spells can be added. */
uint32_t spells_room(void);

/* Starts to fetch the spell that spells_add will most likely change. */
void spells_prefetch(spell_list list);

/* Adds churn to the list, and returns whether that used a new spell. spells_room must be above
 * 0. */
bool spells_add(spell_list *list, const struct stamp *stamp, const struct snapshot_churn *churn);

/* Combines the list's spells that share a slice, and drops those that are to be forgotten. Returns
 * how many spells it examined. */
uint32_t spells_thin(spell_list *list);

/* Call it whenever every list has been thinned once more. It may give up some detail. */
void spells_end_round(void);

void spells_release(spell_list *list);

/* Visits the list's spells. If they add up to less than `total`, it then visits one more spell with
 * the difference. With `is_merged`, that difference may be from any time. The site and tag are left
 * 0. */
void spells_describe(spell_list list, const struct snapshot_churn *total, bool is_merged,
                     void (*visit)(struct snapshot_spell *spell, void *context), void *context);
