/* The temp allocator: each thread's pile that reuses its holes. */
#pragma once

#include "thread.h"

extern __attribute__((visibility("hidden"))) sumac_allocator temp_allocator;

/* While tracking, reports the live temp blocks of the calling thread, which may be NULL. */
void temp_report_survivors(struct thread *thread, const char *when, const void *caller);
