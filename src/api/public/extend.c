/* The functions of <sumac/extend.h>, and those behind the macros of <sumac/debug.h>. */
#include "api/calls.h"
#include "api/mode.h"
#include "api/sanitizer.h"
#include "os/threads/unwinding.h"
#include "track/checks/fill.h"
#include "track/core/site.h"
#include "track/errors/error.h"
#include "track/hooks/hooks.h"

#include <sumac/debug.h>

enum { ERROR_SITES_MAX = 8 };

static uint32_t capture(const void *caller, const char *file, uint32_t line) {
    if (scopes.site || !api_tracking()) return scopes.site;
    uint32_t site = site_here(caller);
    return file ? site_with_source(site, file, line) : site;
}

sumac_site sumac_capture_site(const void *caller, const char *file, uint32_t line) {
    return capture(caller ? caller : CALLER, file, line);
}

sumac_site sumac_use_site(sumac_site site) {
    sumac_site outer = scopes.site;
    scopes.site = site < site_count() ? site : SUMAC_NO_SITE;
    return outer;
}

void sumac_report_error(const char *message, const struct sumac_labelled_site *sites,
                        size_t count) {
    if (!api_has_tracked()) return;
    struct note notes[1 + ERROR_SITES_MAX] = {{message ? message : "error", 0}};
    size_t used = 1;
    for (size_t i = 0; i < count && used < COUNT_OF(notes); i++)
        if (sites[i].site && sites[i].site < site_count())
            notes[used++] = (struct note){sites[i].label ?: "at", sites[i].site};
    error_report_notes(notes, used, (uintptr_t)CALLER);
}

void sumac_fill(void *start, size_t size, uint32_t pattern) {
    if (api_has_tracked()) fill_range(start, size, pattern);
}

bool sumac_add_hooks(sumac_hook_fn *on_alloc, sumac_hook_fn *on_free, void *context) {
    return api_tracking() && hooks_add((struct hooks){on_alloc, on_free, context});
}

void sumac_remove_hooks(sumac_hook_fn *on_alloc, sumac_hook_fn *on_free, void *context) {
    if (api_has_tracked()) hooks_remove((struct hooks){on_alloc, on_free, context});
}

/* A call from an allocation macro. */
struct macro_call {
    enum { CALL_MALLOC, CALL_CALLOC, CALL_REALLOC, CALL_MEMALIGN, CALL_FREE } function;
    void *block; /* the argument, and then the result */
    size_t size, alignment;
    uint32_t outer_site;
};

static void perform(void *context) {
    struct macro_call *call = context;
    if (call->function == CALL_MALLOC) call->block = api_malloc(call->size);
    if (call->function == CALL_CALLOC) call->block = api_calloc(1, call->size);
    if (call->function == CALL_REALLOC) call->block = api_realloc(call->block, call->size);
    if (call->function == CALL_MEMALIGN) call->block = api_memalign(call->alignment, call->size);
    if (call->function == CALL_FREE) api_free(call->block, TRACK_NO_SIZE);
}

static void restore_site(void *call) {
    scopes.site = ((struct macro_call *)call)->outer_site;
}

/* A hook may throw from inside the call. */
static void *call_at(uint32_t site, struct macro_call call) {
    call.outer_site = scopes.site;
    scopes.site = site;
    os_call_and_clean_up(perform, restore_site, &call);
    return call.block;
}

/* The site with the macro's file and line, or 0 if there is nothing to record. At `sample` no file
 * or line is recorded, since that would need a capture for every call, sampled or not. */
ALWAYS_INLINE uint32_t macro_site(const char *file, uint32_t line) {
    return file && api_level() >= LEVEL_LEAKS ? capture(CALLER, file, line) : 0;
}

void *sumac_malloc_at(size_t size, const char *file, uint32_t line) {
    uint32_t site = macro_site(file, line);
    if (!site) return api_malloc(size);
    return call_at(site, (struct macro_call){CALL_MALLOC, .size = size});
}

void *sumac_calloc_at(size_t count, size_t size, const char *file, uint32_t line) {
    uint32_t site = macro_site(file, line);
    if (!site) return api_calloc(count, size);
    return call_at(site, (struct macro_call){CALL_CALLOC, .size = api_product(count, size)});
}

void *sumac_realloc_at(void *block, size_t size, const char *file, uint32_t line) {
    uint32_t site = macro_site(file, line);
    if (!site) return api_realloc(block, size);
    return call_at(site, (struct macro_call){CALL_REALLOC, block, .size = size});
}

void *sumac_aligned_alloc_at(size_t alignment, size_t size, const char *file, uint32_t line) {
    uint32_t site = macro_site(file, line);
    if (!site) return api_memalign(alignment, size);
    return call_at(site, (struct macro_call){CALL_MEMALIGN, .size = size, .alignment = alignment});
}

char *sumac_strdup_at(const char *text, const char *file, uint32_t line) {
    LEAVE_TO_SANITIZER(strdup, text);
    uint32_t site = macro_site(file, line);
    size_t size = strlen(text) + 1;
    char *copy =
        site ? call_at(site, (struct macro_call){CALL_MALLOC, .size = size}) : api_malloc(size);
    return copy ? memcpy(copy, text, size) : NULL;
}

void sumac_free_at(void *block, const char *file, uint32_t line) {
    uint32_t site = macro_site(file, line);
    if (site)
        call_at(site, (struct macro_call){CALL_FREE, .block = block});
    else
        api_free(block, TRACK_NO_SIZE);
}
