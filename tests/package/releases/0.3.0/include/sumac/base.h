/* The standard includes and the macros that Sumac's public headers share. They are not for direct
 * use: include <sumac/sumac.h> instead. */
#ifndef SUMAC_BASE_H
#define SUMAC_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SUMAC_API __attribute__((visibility("default")))

#ifdef __cplusplus
#define SUMAC_BEGIN_C extern "C" {
#define SUMAC_END_C }
#else
#define SUMAC_BEGIN_C
#define SUMAC_END_C
#endif

#endif
