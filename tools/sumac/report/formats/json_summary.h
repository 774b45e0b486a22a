/* The members of the JSON document that describe the whole run. */
#pragma once

#include "report/analysis.h"

void json_add_summary(GString *out, const struct analysis *analysis);

/* Call this last: it says which modules had to be opened for the rest of the document. */
void json_add_modules(GString *out, const struct analysis *analysis);
