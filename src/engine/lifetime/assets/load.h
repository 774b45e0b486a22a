/* One run of a loader, and the data that came of it. A load is apart from its asset because it can
 * outlive it: on a reader's thread, or while it waits to be unloaded. It has one user at a time. */
#pragma once

#include "../list.h"
#include "../support.h"

#include <stdarg.h>
#include <sumac/assets.h>

enum load_step { LOAD_IDLE, LOAD_READING, LOAD_FINISHING };

/* Where the readers have it. Guarded by their lock. */
enum load_place { LOAD_UNQUEUED, LOAD_QUEUED, LOAD_WITH_READER, LOAD_RETURNED, LOAD_ACCEPTED };

struct requirement {
    char *names; /* the bundle's, then the key */
    sumac_asset asset;
};

struct sumac_load {
    struct link link; /* in a list of the readers', or in the cache's `to_unload` */
    enum load_place place;
    enum load_step step;
    sumac_assets *cache;
    struct asset *asset; /* NULL once abandoned. Only the cache's thread uses it. */
    const struct sumac_loader *steps;
    void *data;
    sumac_tag tag; /* of the thread that asked for it */

    bool failed;
    char *error; /* NULL if there was no memory for it */
    struct requirement *requirements;
    size_t requirement_count;

    const char *bundle, *location;
    char key[]; /* followed by those two */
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

/* An error message in the engine's own memory, or NULL. */
char *error_format(const char *format, va_list arguments) __attribute__((format(printf, 1, 0)));

static inline const char *load_error(const sumac_load *load) {
    return load->error ? load->error : OUT_OF_MEMORY;
}
