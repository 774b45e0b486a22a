/* Checking a pointer that the game wants to free or resize, away from the fast path. Call these
 * outside any critical section. They have no lock. */
#pragma once

#include "track/errors/error.h"

struct free_request {
    void *pointer;
    size_t size; /* or TRACK_NO_SIZE */
    struct error_context context;
};

/* Reports what is wrong with the request. Returns the header of a live block that may now be freed,
 * and its capacity, or NULL if nothing more should be done. */
struct header *free_request_check(struct free_request request, size_t *capacity);

/* Reports a pointer that is outside the heap's pages. */
void free_request_report_foreign(const void *pointer, struct error_context context);
