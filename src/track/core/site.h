/* Sites: a call stack and, if a macro recorded them, a file and line. They are numbered from 1 and
 * never change or go away, and there is no lock. Site 0 has no stack. */
#pragma once

#include "track/threads/safepoint.h"
#include "track/threads/scope.h"

enum { SITES_MAX = 1 << 26 };

enum site_role {
    SITE_NATIVE,
    SITE_SCRIPT, /* a script's file and line; only its `shown` stack has frames */
    SITE_GPU,    /* makes one kind of GPU object, and nothing else */
    SITE_DRIVER, /* is inside a graphics driver; only once sites_know_drivers is set */
};

/* Set when a probe reports GPU objects. Relaxed: it publishes nothing. */
extern HIDDEN _Atomic bool sites_know_drivers;

struct site {
    const char *text; /* Sumac's own copy of the file, or of a GPU site's kind; or NULL */
    uint32_t line;
    uint32_t stack : 30; /* an index in the depot; several sites may share a stack */
    uint32_t role : 2;
    uintptr_t shown; /* the stack's detailed form (stack/detail.h), or STACK_EMPTY */
};

enum { CHUNK_SITES = 1 << 14 };

struct site_entry {
    struct site site;
    _Atomic uintptr_t break_state;
    _Atomic bool calls_calloc; /* relaxed: it publishes nothing */
};

/* Sequentially consistent. A chunk is mapped before its first site is counted, and a site is
 * written after it is counted, but before anything refers to it. */
extern HIDDEN void *_Atomic site_chunks[SITES_MAX / CHUNK_SITES];
extern HIDDEN _Atomic uint32_t sites_end;

static inline const char *site_file(const struct site *site) {
    return site->role == SITE_GPU ? NULL : site->text;
}

/* One more than the highest site. */
uint32_t site_count(void);

/* Any number that is not a site's gives site 0. */
const struct site *site_get(uint32_t site);

/* STACK of the stable ids of the site's blocks. */
uint64_t site_stack_id(uint32_t site);

/* The module of the site's innermost frame, or NULL. */
const struct stack_module *site_module(uint32_t site);

/* Records that the site asks for zeroed blocks, which Valgrind's suppressions tell apart. */
void site_note_calloc(uint32_t site);

/* A word in which break.c caches whether the site matches the break. `site` is not 0. Relaxed. */
_Atomic uintptr_t *site_break_state(uint32_t site);

/* If memory is exhausted, these functions return 0, or a site that lacks the new detail. */
uint32_t site_add_for_stack(uint32_t stack);
uint32_t site_with_source(uint32_t site, const char *file, uint32_t line);
uint32_t site_in_script(const char *file, uint32_t line);
uint32_t site_in_script_call(uint32_t caller, const char *file, uint32_t line);

/* The site `native`, with the frames of the script that this thread is running. */
uint32_t site_add_script(uint32_t native);

/* Whether any of the site's script frames matches. Each is given as a site with a file and line. */
bool site_has_script_line(uint32_t site, bool (*matches)(const struct site *line, const char *text),
                          const char *text);

/* The site that makes GPU objects of this kind from the stack of `site`. 0 if memory is
 * exhausted. */
uint32_t site_for_gpu(uint32_t site, const char *kind);

/* The site of the stack that this thread has just captured, with no file and line. */
ALWAYS_INLINE uint32_t site_of_stack(uint32_t stack) {
    /* Pairs with the release in add_site. */
    uint32_t site = atomic_load_explicit(&stack_data(stack)->site, memory_order_acquire);
    return LIKELY(site) ? site : site_add_for_stack(stack);
}

/* The site of the current call, from `caller` outwards. */
ALWAYS_INLINE uint32_t site_capture(struct track_thread *thread, const void *caller) {
    if (UNLIKELY(scopes.site || in_critical_section(thread))) {
        if (!in_critical_section(thread)) stack_skip(caller);
        return scopes.site;
    }
    uint32_t site = site_of_stack(stack_capture(&thread->stack, caller));
    return UNLIKELY(scopes.locate_script) ? site_add_script(site) : site;
}

/* site_capture, for callers that are not on a fast path. */
uint32_t site_here(const void *caller);
