/* Decides the layout of every node from the claims of variables, vtables and typed pointers. */
#pragma once

#include "graph/typing/claims.h"

/* Fills in `reading->taken`, which must be zeroed. A node gets a layout only if a chain of claims
 * from a variable or a vtable proposes it, and no claim on the node contradicts it. The result does
 * not depend on the order of nodes or edges. */
void infer_layouts(struct reading *reading);
