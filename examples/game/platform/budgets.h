/* The game's kinds of memory. Each is a tag with a budget, which count with tracking off too. */
#pragma once

#include "base.h"

#include <sumac/sumac.h>

enum budget { FOR_CONTENT, FOR_ACTORS, FOR_LABELS, BUDGETS };

void budgets_open(void);

/* Charges what this thread allocates to a budget. Give the result to sumac_set_tag afterwards. */
sumac_tag budget_begin(enum budget budget);

/* One line for the overlay, in frame memory. */
const char *budget_describe(enum budget budget);
