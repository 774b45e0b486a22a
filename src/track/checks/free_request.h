/* Checks a pointer that the game wants to free or resize, when the fast path has refused it. Call
 * these functions outside any critical section. There is no lock. */
#pragma once

#include "track/errors/error.h"

struct free_request {
    void *pointer;
    size_t size; /* or TRACK_NO_SIZE */
    struct error_context context;
};

/* Whether the pointer is that of an intact, live block of a level that has no checks. */
bool free_request_needs_no_check(const void *pointer, struct tracked_block *block);

/* Reports anything that is wrong with the request. Returns true if `block` is then a live block
 * that may be freed. So with on_error=log, a bad free is ignored. */
bool free_request_check(struct free_request request, struct tracked_block *block);

/* Reports a pointer that is outside the heap's pages. */
void free_request_report_foreign(const void *pointer, struct error_context context);
