/* The data of the HTML page's flame graphs: the stacks of all groups merged into a tree, once from
 * main inwards and once from the sites outwards. Boxes too thin to zoom in on are left out. */
#pragma once

#include "report/analysis.h"

void json_add_flame(GString *out, const struct analysis *analysis);
