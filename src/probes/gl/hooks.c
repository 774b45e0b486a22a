#include "gl/hooks.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>

/* All hooks have the longest signature. Those arguments that a call lacks are whatever the caller
 * left in registers and on its stack, and are passed on unread. */
typedef uintptr_t word;
#define PARAMETERS                                                                                 \
    word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k
typedef word hook_fn(PARAMETERS);

enum { HOOKS = 512 };

/* An entry is filled in under the lock, before its hook is handed out. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static size_t used;
static struct entry {
    const struct followed_call *call;
    hook_fn *function;         /* or NULL, and then */
    struct lazy_import import; /* it is what the loader binds this to */
} entries[HOOKS];

static void (*_Atomic look_for_modules)(void);
static _Thread_local bool is_in_hook;

/* Enters the loader as the import's stub would, by the processor's ABI. The loader writes the slot
 * and jumps to the function. The stub itself will not do: some expect a register to have been set.
 */
word bind_and_call(PARAMETERS, void **slot, void *const *table, size_t number);

#if defined(__x86_64__)
#define BIND_CODE                                                                                  \
    "endbr64; mov 56(%rsp), %r11; push 64(%rsp)\n" GROW(8) "push 8(%r11)\n" GROW(                  \
        8) "jmp *16(%r11)\n"
#elif defined(__i386__)
#define BIND_CODE                                                                                  \
    "endbr32; mov 52(%esp), %eax; pushl 56(%esp)\n" GROW(4) "pushl 4(%eax)\n" GROW(                \
        4) "jmp *8(%eax)\n"
#elif defined(__aarch64__)
#define BIND_CODE                                                                                  \
    "hint 34; ldp x17, x16, [sp, 24]; stp x17, x30, [sp, -16]!\n" GROW(                            \
        16) "ldr x17, [x16, 16]!; br x17\n"
#endif

__asm__(".hidden bind_and_call\n" ASSEMBLY_FUNCTION(bind_and_call, BIND_CODE));

static word note(const struct entry *entry, const void *function, const word *arguments,
                 word result) {
    struct call call = {function, .values[RESULT] = result};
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

/* Returns the function that the loader has put in the slot, in place of the hook that was there. */
static const void *hook_again(const struct entry *entry) {
    void *function = __atomic_load_n(entry->import.slot, __ATOMIC_ACQUIRE);
    __atomic_store_n(entry->import.slot, hooks_wrap(entry->call, function), __ATOMIC_RELEASE);
    return function;
}

#define ARGUMENT_LIST                                                                              \
    with[0], with[1], with[2], with[3], with[4], with[5], with[6], with[7], with[8], with[9],      \
        with[10]

static __attribute__((noinline)) word run(const struct entry *entry, const word *with) {
    bool is_outermost = !is_in_hook;
    is_in_hook = true;
    const struct lazy_import *import = &entry->import;
    word result = entry->function
                      ? entry->function(ARGUMENT_LIST)
                      : bind_and_call(ARGUMENT_LIST, import->slot, import->table, import->number);
    int error = errno;
    const void *function = entry->function ? (const void *)entry->function : hook_again(entry);
    if (is_outermost) result = note(entry, function, with, result);
    errno = error;
    is_in_hook = !is_outermost;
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

static bool serves(size_t index, const struct entry *wanted) {
    const struct entry *entry = &entries[index];
    return hooks[index] == wanted->function ||
           (entry->call == wanted->call && entry->function == wanted->function &&
            !memcmp(&entry->import, &wanted->import, sizeof entry->import));
}

static void *find_or_add(struct entry wanted) {
    pthread_mutex_lock(&lock);
    size_t index = 0;
    while (index < used && !serves(index, &wanted)) index++;
    if (index == used && used < HOOKS) entries[used++] = wanted;
    pthread_mutex_unlock(&lock);
    if (index < HOOKS) return (void *)hooks[index];
    WARN_ONCE("the game has too many copies of OpenGL, so some GPU objects will be missed");
    return (void *)wanted.function;
}

void *hooks_wrap(const struct followed_call *call, void *function) {
    return find_or_add((struct entry){call, .function = (hook_fn *)function});
}

void *hooks_wrap_lazy(const struct followed_call *call, struct lazy_import import) {
    return find_or_add((struct entry){call, .import = import});
}

void hooks_watch_for_modules(void (*look)(void)) {
    look_for_modules = look;
}
