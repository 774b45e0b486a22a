/* The check that the engine's headers share. It is not for direct use. */
#ifndef SUMAC_ENGINE_BASE_H
#define SUMAC_ENGINE_BASE_H

#include <sumac/base.h>

/* The engine always needs its library, so SUMAC_DISABLE cannot remove it. A game may still use the
 * engine and disable the rest of Sumac's API, by defining SUMAC_WITH_ENGINE too. pkg-config, CMake
 * and Meson define that for a program that links the engine. */
#if defined(SUMAC_DISABLE) && !defined(SUMAC_WITH_ENGINE)
#error "SUMAC_DISABLE covers <sumac/sumac.h> only: the engine always needs its library. \
Leave out the engine's headers, or link -lsumac-engine -lsumac and define SUMAC_WITH_ENGINE."
#endif

#endif
