/* Writes the profile's sections. The world must be stopped. */
#pragma once

#include "snapshot/tables.h"
#include "track/profile/profile.h"

/* With `only_recent`, there is no timeline, and only the accounts that have had a recent call. */
void profile_write(struct residence residence, bool only_recent, struct writer *writer,
                   struct tables *tables);
