/* A load is one run of a loader, and the data that it made. It is separate from its asset because
 * it can outlive the asset, on a reader thread or while it waits to be unloaded. Only one thread
 * uses a load at a time. */
#pragma once

#include "../common/base.h"
#include "../common/list.h"
#include "../common/misuse.h"

#include <stdarg.h>
#include <sumac/assets.h>

/* An asset's error quotes its dependency's error, so without a limit the text would grow along a
 * chain. */
enum { LONGEST_ERROR = 1024 };

enum load_step { LOAD_IDLE, LOAD_READING, LOAD_FINISHING };

/* A load's progress through the readers' queues. The lock in struct readers guards it. */
enum load_queue_state {
    LOAD_UNQUEUED,
    LOAD_QUEUED,
    LOAD_WITH_READER,
    LOAD_RETURNED,
    LOAD_ACCEPTED
};

struct requirement {
    char *names; /* two strings, one after the other: the bundle's name and the key */
    sumac_asset asset;
};

struct sumac_load {
    struct link link; /* in a list of the readers', or in the cache's `to_unload` */
    enum load_queue_state queue_state;
    enum load_step step;
    sumac_assets *cache;
    struct asset *asset; /* NULL once the load is cancelled; for the cache's thread only */
    const struct sumac_loader *steps;
    void *data;
    sumac_tag tag; /* the tag of the thread that asked for the load */

    bool failed;
    char *error; /* why it failed; NULL if there was no memory for the text */
    struct requirement *requirements;
    size_t requirement_count;

    const char *bundle, *location;
    char key[]; /* followed by the bundle and the location */
};

#define LOAD_OF(at) ITEM_OF(at, sumac_load, link)
#define OUT_OF_MEMORY "out of memory"

sumac_load *load_create(const struct sumac_loader *steps, const char *bundle, const char *location,
                        const char *key);
void load_run(sumac_load *load, enum load_step step);

/* Appends a requirement, or fails the load. */
bool load_note_requirement(sumac_load *load, const char *bundle, const char *key);
void load_forget_requirements(sumac_load *load);

/* Unloads the data and frees the load. */
void load_destroy(sumac_load *load);

static inline const char *load_error(const sumac_load *load) {
    return load->error ? load->error : OUT_OF_MEMORY;
}
