/* Draws the screens. */
#pragma once

#include "actors.h"

void view_menu(const struct menu *menu, int choice, int best_score);
void view_world(const struct world *world);
