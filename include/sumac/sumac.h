/* Sumac: a malloc for games that can tell you what leaked.
 *
 * Define SUMAC_DEBUG_GUARD to have SUMAC_MALLOC, SUMAC_NEW and their kin record file and line.
 * Define SUMAC_DISABLE to turn all of this into plain libc and no-ops, with nothing to link. */
#ifndef SUMAC_SUMAC_H
#define SUMAC_SUMAC_H

#include <sumac/debug.h>
#include <sumac/heap.h>
#include <sumac/heaps.h>
#include <sumac/track.h>

#endif
