#include "gl/hooks.h"

#include "common/lookup.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* All hooks have the longest signature. Those arguments that a call lacks are whatever the caller
 * left in registers and on its stack, and are passed on unread. */
typedef uintptr_t word;
#define PARAMETERS                                                                                 \
    word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k
typedef word hook_fn(PARAMETERS);

enum { HOOKS = 512, LONGEST_NAME = 48 };

/* An entry is filled in under the lock, before its hook is handed out. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static size_t used;
static struct entry {
    const struct followed_call *call;
    hook_fn *_Atomic function;
    char name[LONGEST_NAME]; /* if the function is to be found by it */
} entries[HOOKS];

static void (*_Atomic look_for_modules)(void);
static _Thread_local bool is_in_hook;

/* A program that is not position-independent gives an import the address of its own stub, which
 * would lead back here. So the search starts after the program. */
static hook_fn *function_of(struct entry *entry) {
    if (!entry->function) entry->function = (hook_fn *)lookup_next(entry->name, NULL);
    if (entry->function) return entry->function;
    probe_warn("the game calls %s, which none of its libraries has", entry->name);
    abort();
}

static word note(const struct entry *entry, const word *arguments, word result) {
    struct call call = {entry->function, .values[RESULT] = result};
    for (size_t i = 0; i < MOST_ARGUMENTS; i++) {
        call.values[entry->call->arguments[i]] = arguments[i];
        call.given |= 1U << entry->call->arguments[i];
    }
    if (!entry->call->note) {
        const struct followed_call *found = result ? calls_find((char *)call.values[LABEL]) : NULL;
        return found ? (word)hooks_wrap(found, (void *)result) : result;
    }
    entry->call->note(&call);
    if (call_has(&call, DISPLAY) && look_for_modules) look_for_modules();
    return result;
}

static __attribute__((noinline)) word run(struct entry *entry, const word *with) {
    bool is_outermost = !is_in_hook;
    is_in_hook = true;
    word result = function_of(entry)(with[0], with[1], with[2], with[3], with[4], with[5], with[6],
                                     with[7], with[8], with[9], with[10]);
    if (!is_outermost) return result;
    int error = errno;
    result = note(entry, with, result);
    errno = error;
    is_in_hook = false;
    return result;
}

/* These count in octal, from 0000 to 0777. */
/* clang-format off */
#define EIGHT(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define SIXTY_FOUR(X, n) EIGHT(X, n##0) EIGHT(X, n##1) EIGHT(X, n##2) EIGHT(X, n##3) \
                         EIGHT(X, n##4) EIGHT(X, n##5) EIGHT(X, n##6) EIGHT(X, n##7)
#define EVERY_HOOK(X) SIXTY_FOUR(X, 00) SIXTY_FOUR(X, 01) SIXTY_FOUR(X, 02) SIXTY_FOUR(X, 03) \
                      SIXTY_FOUR(X, 04) SIXTY_FOUR(X, 05) SIXTY_FOUR(X, 06) SIXTY_FOUR(X, 07)
/* clang-format on */

#define DEFINE_HOOK(n)                                                                             \
    static word hook_##n(PARAMETERS) {                                                             \
        return run(&entries[n], (const word[MOST_ARGUMENTS]){a, b, c, d, e, f, g, h, i, j, k});    \
    }
EVERY_HOOK(DEFINE_HOOK)

#define LIST_HOOK(n) hook_##n,
static hook_fn *const hooks[HOOKS] = {EVERY_HOOK(LIST_HOOK)};

static bool serves(size_t index, const struct followed_call *call, hook_fn *function,
                   const char *name) {
    if (!function) return !strcmp(entries[index].name, name);
    return hooks[index] == function ||
           (entries[index].call == call && entries[index].function == function);
}

static void *find_or_add(const struct followed_call *call, hook_fn *function, const char *name) {
    pthread_mutex_lock(&lock);
    size_t index = 0;
    while (index < used && !serves(index, call, function, name)) index++;
    if (index == used && used < HOOKS) {
        entries[used++] = (struct entry){call, function, ""};
        snprintf(entries[index].name, LONGEST_NAME, "%s", name);
    }
    pthread_mutex_unlock(&lock);
    if (index < HOOKS) return (void *)hooks[index];
    WARN_ONCE("the game has too many copies of OpenGL, so some GPU objects will be missed");
    return (void *)function;
}

void *hooks_wrap(const struct followed_call *call, void *function) {
    return find_or_add(call, (hook_fn *)function, "");
}

void *hooks_wrap_name(const struct followed_call *call, const char *name) {
    return find_or_add(call, NULL, name);
}

void hooks_watch_for_modules(void (*look)(void)) {
    look_for_modules = look;
}
