/* Sumac: a malloc for games that can tell you what leaked.
 *
 * A game that only preloads Sumac needs no header. A game that links -lsumac includes this one,
 * which includes these four:
 *
 *     <sumac/heap.h>    allocation, giving memory back, statistics and options
 *     <sumac/heaps.h>   heaps that the game creates and destroys whole (C++: <sumac/heaps.hpp>)
 *     <sumac/track.h>   the leak hunt, snapshots, pools, and tags with budgets
 *     <sumac/debug.h>   macros that record a file and line
 *
 * <sumac/extend.h> is for allocators and profilers, and <sumac/probe.h> is for renderers and script
 * engines. The other headers need libsumac-engine too; start with <sumac/router.h>.
 *
 * Two defines change these headers:
 *
 * - SUMAC_DEBUG_GUARD makes SUMAC_MALLOC, SUMAC_NEW and the other macros record file and line.
 * - SUMAC_DISABLE turns the calls of this header and of <sumac/probe.h> into plain libc or into
 *   nothing, so that there is no library to link. Heaps are left out, since libc has none. The
 *   engine always needs its library: see <sumac/engine_base.h>.
 *
 * Some structs may gain fields at their end in later releases. A function that takes such a struct
 * also takes its size, so pass sizeof. A game then works with older and newer libraries alike.
 *
 * In a game that is built with ASan, LSan, TSan or MSan, or that runs under Valgrind's memcheck,
 * Sumac steps aside and the tool keeps all of its checks:
 *
 * - Every allocation call gives the tool's blocks, and tracking stays off.
 * - The options and the low-memory callback are not used, and the heap's statistics are all 0.
 * - Heaps and tags count nothing. Destroying a heap frees nothing, so LSan reports its blocks.
 * - The engine works, and under ASan its scratch memory is checked too.
 * - MSan cannot see Sumac's writes, so it may take a result such as sumac_block_info's to be
 *   uninitialised. */
#ifndef SUMAC_SUMAC_H
#define SUMAC_SUMAC_H

#include <sumac/debug.h>
#include <sumac/heap.h>
#include <sumac/heaps.h>
#include <sumac/track.h>

#endif
