/* Finds which of a list of patterns a site's stack matches. Each return address is tried once. */
#pragma once

#include "reader/sites.h"
#include "symbols/pattern.h"

/* Both arguments must outlive the result. */
struct matcher *matcher_new(const struct sites *sites, const GPtrArray *patterns);
void matcher_free(struct matcher *matcher);

/* The index of the first pattern that matches the macro's file or any frame, or -1. */
int matcher_find(struct matcher *matcher, uint32_t site);
