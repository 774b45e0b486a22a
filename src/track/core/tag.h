/* Tags and their budgets. Tags are numbered from 1 and never go away; tag 0 is none, and counts
 * nothing. Reading needs no lock. */
#pragma once

#include "track/core/block.h"
#include "track/threads/thread.h"

enum { TAG_NAME_MAX = 64 };

/* One more than the highest tag. */
uint32_t tag_count(void);
const char *tag_name(uint32_t tag);
struct sumac_tag_stats tag_get_stats(uint32_t number);

/* The most by which its peak can be off. */
uint32_t tag_peak_error(uint32_t number);

/* Finds or makes a tag; 0 if there is no room for another. */
uint32_t tag_named(const char *name);

void tag_set_budget(uint32_t tag, uint64_t bytes, sumac_budget_fn *callback, void *context);

/* Counts one block out of its tag and another in; either may be NULL. Call it outside any critical
 * section, since it runs the game's callback if the budget is passed. */
void tag_move(const struct block *from, const struct block *to);
