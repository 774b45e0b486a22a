#include "gl/hooks.h"

#include "gl/contexts.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>

/* Every hook has the longest signature. The arguments that a call lacks are whatever the caller
 * left in registers and on its stack, and they are passed on and never used. On i386 a float is
 * passed as one of the words, and elsewhere it has a register of its own. */
typedef uintptr_t word;
#if defined(__i386__)
#define IF_FLOAT_IS_APART(...)
#else
#define IF_FLOAT_IS_APART(...) __VA_ARGS__
#endif
#define PARAMETERS                                                                                 \
    word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k,        \
        word l IF_FLOAT_IS_APART(, float real)
#define ARGUMENT_LIST a, b, c, d, e, f, g, h, i, j, k, l IF_FLOAT_IS_APART(, real)
typedef uint64_t hook_fn(PARAMETERS);

/* About 450 of the registry's names are followed, and a game may find each in more than one way.
 * With too few hooks some objects would be missed, and each hook costs HOOK_SIZE bytes of code. */
#define HOOKS 2048
#define HOOK_SIZE 32

/* An entry is filled in under the lock, before its hook is handed out. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static size_t used;
static struct entry {
    const struct followed_call *call;
    hook_fn *function;         /* the real function, or NULL for a lazy import */
    struct lazy_import import; /* that import, whose function is not known yet */
} entries[HOOKS];

static void (*_Atomic look_for_modules)(void);
static _Thread_local bool is_in_hook;

/* Enters the loader's resolver as the import's own stub would, following the processor's ABI. The
 * loader writes the slot and jumps to the function. Calling the stub would not work, since some
 * stubs expect the caller to have set a register. */
uint64_t bind_and_call(PARAMETERS, void **slot, void *const *table, size_t number);

#if defined(__x86_64__)
#define BIND_CODE                                                                                  \
    "endbr64; mov 64(%rsp), %r11; push 72(%rsp)\n" GROW(8) "push 8(%r11)\n" GROW(                  \
        8) "jmp *16(%r11)\n"
#elif defined(__i386__)
#define BIND_CODE                                                                                  \
    "endbr32; mov 56(%esp), %eax; pushl 60(%esp)\n" GROW(4) "pushl 4(%eax)\n" GROW(                \
        4) "jmp *8(%eax)\n"
#elif defined(__aarch64__)
#define BIND_CODE                                                                                  \
    "hint 34; ldp x17, x16, [sp, 32]; stp x17, x30, [sp, -16]!\n" GROW(                            \
        16) "ldr x17, [x16, 16]!; br x17\n"
#endif

__asm__(".hidden bind_and_call\n" ASSEMBLY_FUNCTION(bind_and_call, BIND_CODE));

/* Notes a call that has returned `result`, and returns the result to give the game. The last of
 * `words` holds the bits of a float that was passed in its own register. */
static uint64_t note(const struct followed_call *followed, const void *function, const word *words,
                     uint64_t result) {
    struct call call = {function, NULL, followed->kind, followed->point,
                        .values[RESULT] = (word)result};
    for (size_t i = 0; i < MOST_ARGUMENTS; i++) {
        call.values[followed->arguments[i]] = words[i];
        call.given |= UINT64_C(1) << followed->arguments[i];
    }
    IF_FLOAT_IS_APART(call.values[FLOAT_VALUE] = words[MOST_ARGUMENTS];)
    if (!followed->note) {
        void *found = (void *)(word)result;
        const struct followed_call *wanted = found ? calls_find((char *)call.values[LABEL]) : NULL;
        return wanted ? (word)hooks_wrap(wanted, found) : result;
    }
    if (call.kind == NO_OBJECT) {
        followed->note(&call);
        if (call_has(&call, DISPLAY) && look_for_modules) look_for_modules();
    } else if ((call.context = contexts_enter())) {
        followed->note(&call);
        contexts_leave();
    }
    return result;
}

/* After a lazy import's first call, the loader has overwritten the hook in the slot with the real
 * function. This puts a hook back, and returns that function. */
static const void *hook_again(const struct entry *entry) {
    void *function = __atomic_load_n(entry->import.slot, __ATOMIC_ACQUIRE);
    __atomic_store_n(entry->import.slot, hooks_wrap(entry->call, function), __ATOMIC_RELEASE);
    return function;
}

/* Each hook puts its number in a register that no followed call uses, and jumps here. The hooks are
 * in assembly because a jump from C may write the arguments back to the stack. The words that stand
 * for missing arguments are really the game's own variables, so they must not be written. */
#if defined(__i386__)
__attribute__((used, regparm(1))) uint64_t run_hook(uint32_t number, PARAMETERS) {
#else
__attribute__((used)) uint64_t run_hook(PARAMETERS, float bits_of_number) {
    uint32_t number;
    memcpy(&number, &bits_of_number, sizeof number);
#endif
    const struct entry *entry = &entries[number];
    word words[MOST_ARGUMENTS + 1] = {a, b, c, d, e, f, g, h, i, j, k, l};
    IF_FLOAT_IS_APART(memcpy(&words[MOST_ARGUMENTS], &real, sizeof real);)
    bool is_outermost = !is_in_hook;
    is_in_hook = true;
    const struct lazy_import *import = &entry->import;
    uint64_t result =
        entry->function ? entry->function(ARGUMENT_LIST)
                        : bind_and_call(ARGUMENT_LIST, import->slot, import->table, import->number);
    int error = errno;
    const void *function = entry->function ? (const void *)entry->function : hook_again(entry);
    if (is_outermost) result = note(entry->call, function, words, result);
    errno = error;
    is_in_hook = !is_outermost;
    return result;
}

#if defined(__x86_64__)
#define HOOK_CODE "endbr64; mov $.Lnumber, %eax; movd %eax, %xmm1; jmp run_hook\n"
#elif defined(__i386__)
#define HOOK_CODE "endbr32; mov $.Lnumber, %eax; jmp run_hook\n"
#elif defined(__aarch64__)
#define HOOK_CODE "hint 34; mov w9, .Lnumber; fmov s1, w9; b run_hook\n"
#endif

#define QUOTED(text) #text
#define TEXT_OF(macro) QUOTED(macro)

/* clang-format off */
extern __attribute__((visibility("hidden"))) const char hooks[HOOKS][HOOK_SIZE];
__asm__(".hidden hooks\n" ASSEMBLY_FUNCTION(hooks,
        ".set .Lnumber, 0\n"
        ".rept " TEXT_OF(HOOKS) "\n"
            HOOK_CODE
            ".set .Lnumber, .Lnumber + 1\n"
            ".org hooks + .Lnumber * " TEXT_OF(HOOK_SIZE) "\n"
        ".endr\n"));
/* clang-format on */

static bool serves(size_t index, const struct entry *wanted) {
    const struct entry *entry = &entries[index];
    return (const void *)hooks[index] == (const void *)wanted->function ||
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
