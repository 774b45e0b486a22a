/* Tags and their budgets. Tags are numbered from 1 and never go away; tag 0 is none, and counts
 * nothing. Reading needs no lock. */
#pragma once

#include "os/base.h"

#include <sumac/track.h>

enum { TAG_NAME_MAX = 64, TAGS_MAX = 256 };

/* One more than the highest tag. */
uint32_t tag_count(void);
const char *tag_name(uint32_t tag);
struct sumac_tag_stats tag_get_stats(uint32_t tag);
