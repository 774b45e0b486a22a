/* What the engine's headers share. It is not for direct use. */
#ifndef SUMAC_ENGINE_BASE_H
#define SUMAC_ENGINE_BASE_H

#include <sumac/base.h>

/* pkg-config, CMake and Meson define SUMAC_WITH_ENGINE for a program that links the engine. */
#if defined(SUMAC_DISABLE) && !defined(SUMAC_WITH_ENGINE)
#error "SUMAC_DISABLE covers <sumac/sumac.h> only: the engine always needs its library. \
Leave out the engine's headers, or link -lsumac-engine -lsumac and define SUMAC_WITH_ENGINE."
#endif

#endif
