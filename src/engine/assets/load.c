#include "load.h"

sumac_load *load_create(const struct sumac_loader *steps, const char *bundle, const char *location,
                        const char *key) {
    size_t names = strlen(key) + strlen(bundle) + strlen(location) + 3;
    sumac_load *load = bookkeeping_alloc(1, sizeof *load + names);
    if (!load) return NULL;
    link_init(&load->link);
    load->steps = steps;
    load->tag = sumac_current_tag();
    char *end = stpcpy(load->key, key) + 1;
    load->bundle = end;
    end = stpcpy(end, bundle) + 1;
    load->location = end;
    stpcpy(end, location);
    return load;
}

void load_run(sumac_load *load, enum load_step step) {
    void (*run)(sumac_load *, void *) =
        step == LOAD_READING ? load->steps->read : load->steps->finish;
    if (!run) return;
    sumac_tag outer = sumac_set_tag(load->tag);
    /* The asset belongs to the cache, so it must not go in the heap of whoever asked for it
     * first. */
    sumac_heap *heap = sumac_set_heap(NULL);
    load->step = step;
    run(load, load->steps->context);
    load->step = LOAD_IDLE;
    sumac_set_heap(heap);
    sumac_set_tag(outer);
}

static bool make_room(sumac_load *load) {
    size_t count = load->requirement_count;
    if (count & (count - 1)) return true; /* the capacity is the next power of two */
    struct requirement *grown =
        bookkeeping_resize(load->requirements, count ? 2 * count : 1, sizeof *grown);
    if (grown) load->requirements = grown;
    return grown;
}

bool load_note_requirement(sumac_load *load, const char *bundle, const char *key) {
    if (!key) sumac_load_fail(load, "sumac_load_require was given no key");
    if (!key || load->failed) return false;
    if (!bundle) bundle = load->bundle;
    char *names = make_room(load) ? bookkeeping_alloc(1, strlen(bundle) + strlen(key) + 2) : NULL;
    if (!names) {
        load->failed = true;
        return false;
    }
    stpcpy(stpcpy(names, bundle) + 1, key);
    load->requirements[load->requirement_count++] = (struct requirement){.names = names};
    return true;
}

void load_forget_requirements(sumac_load *load) {
    while (load->requirement_count) sumac_free(load->requirements[--load->requirement_count].names);
    sumac_free(load->requirements);
    load->requirements = NULL;
}

void load_destroy(sumac_load *load) {
    if (load->data && load->steps->unload) load->steps->unload(load->data, load->steps->context);
    load_forget_requirements(load);
    sumac_free(load->error);
    sumac_free(load);
}

void sumac_load_fail(sumac_load *load, const char *format, ...) {
    if (load->failed) return;
    load->failed = true;
    char error[LONGEST_ERROR] = "";
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error, sizeof error, format, arguments);
    va_end(arguments);
    load->error = bookkeeping_strdup(error);
}

const char *sumac_load_key(const sumac_load *load) {
    return load->key;
}

const char *sumac_load_location(const sumac_load *load) {
    return load->location;
}

void sumac_load_set_data(sumac_load *load, void *data) {
    load->data = data;
}

void *sumac_load_data(const sumac_load *load) {
    return load->data;
}

sumac_asset sumac_load_dependency(const sumac_load *load, size_t index) {
    return index < load->requirement_count ? load->requirements[index].asset : (sumac_asset){0};
}
