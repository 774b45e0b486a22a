/* The `pages` member of the JSON document: how each page of the heap is used. */
#pragma once

#include "report/snapshot.h"

/* Unless `cells` is 0, each page is also divided into that many parts, for the HTML page's map. */
void json_add_pages(GString *out, const struct snapshot *snapshot, unsigned cells);
