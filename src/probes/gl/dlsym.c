/* A wrapper for dlsym, by which SDL and GLFW find OpenGL. It is the only name that the probe
 * exports. When the game looks up a followed function, the wrapper returns a hook for it.
 *
 * A lookup with RTLD_NEXT or by dlvsym gets the real function, so calls through it are not seen.
 * Overlays find their functions in those ways. */
#include "common/lookup.h"
#include "common/modules.h"
#include "gl/hooks.h"
#include "gl/imports.h"

static _Thread_local bool is_choosing;
static _Thread_local void *answer;

/* The dlsym that comes after this one, which is another preload's or libc's. */
static dlsym_fn *next_dlsym(void) {
    static dlsym_fn *_Atomic next;
    if (!next) next = (dlsym_fn *)libc_dlsym(RTLD_NEXT, "dlsym");
    return next;
}

static void *give_answer(void *handle, const char *name) {
    (void)handle, (void)name;
    return answer;
}

/* Returns a hook for what dlsym would find, or NULL if the name is not followed. RTLD_DEFAULT means
 * the caller's scope, which includes the caller's own libraries. If the caller was opened with
 * RTLD_DEEPBIND (`is_deep`), those libraries come first. */
static void *hook_for(dlsym_fn *next, bool is_deep, void *handle, const char *name,
                      const void *caller) {
    const struct followed_call *call = handle != RTLD_NEXT && name ? calls_find(name) : NULL;
    if (!call) return NULL;
    sumac_begin_internal();
    void *found = is_deep && handle == RTLD_DEFAULT ? lookup_near(name, caller) : NULL;
    if (!found) found = next(handle, name);
    if (!found && handle == RTLD_DEFAULT) found = lookup_near(name, caller);
    sumac_end_internal();
    return found && imports_is_code(found) ? hooks_wrap(call, found) : NULL;
}

/* The three choose functions return the function that the wrapper should jump to, with dlsym's own
 * arguments. */
static dlsym_fn *choose(bool is_deep, void *handle, const char *name, const void *caller) {
    dlsym_fn *next = is_deep ? lookup_libcs_dlsym() : next_dlsym();
    if (is_choosing) return next;
    is_choosing = true;
    imports_hook_new_modules();
    answer = hook_for(next, is_deep, handle, name, caller);
    is_choosing = false;
    return answer ? give_answer : next;
}

__attribute__((used)) dlsym_fn *choose_dlsym(void *handle, const char *name, const void *caller) {
    return choose(false, handle, name, caller);
}

__attribute__((used)) dlsym_fn *choose_deep_dlsym(void *handle, const char *name,
                                                  const void *caller) {
    return choose(true, handle, name, caller);
}

/* libc takes the scope of RTLD_NEXT and RTLD_DEFAULT from the return address, so that address must
 * still be the caller's. The wrapper is in assembly because C cannot promise a jump. */
#if defined(__x86_64__)
#define DLSYM_CODE(chooser)                                                                        \
    "endbr64; mov (%rsp), %rdx; sub $24, %rsp\n" GROW(                                             \
        24) "mov %rdi, (%rsp); mov %rsi, 8(%rsp); call " #chooser "\n"                             \
            "mov (%rsp), %rdi; mov 8(%rsp), %rsi; add $24, %rsp\n" GROW(-24) "jmp *%rax\n"
#elif defined(__i386__)
#define DLSYM_CODE(chooser)                                                                        \
    "endbr32; pushl (%esp)\n" GROW(4) "pushl 12(%esp)\n" GROW(4) "pushl 12(%esp)\n" GROW(          \
        4) "call " #chooser "; add $12, %esp\n" GROW(-12) "jmp *%eax\n"
#elif defined(__aarch64__)
#define DLSYM_CODE(chooser)                                                                        \
    "hint 34; stp x29, x30, [sp, -32]!\n" GROW(                                                    \
        32) ".cfi_offset 29, -32; .cfi_offset 30, -24\n"                                           \
            "stp x0, x1, [sp, 16]; mov x2, x30; bl " #chooser "; mov x16, x0\n"                    \
            "ldp x0, x1, [sp, 16]; ldp x29, x30, [sp], 32\n" GROW(                                 \
                -32) ".cfi_restore 29; .cfi_restore 30; br x16\n"
#endif

__asm__(ASSEMBLY_FUNCTION(dlsym, DLSYM_CODE(choose_dlsym)));

__attribute__((visibility("hidden"))) dlsym_fn deep_dlsym;
__asm__(".hidden deep_dlsym\n" ASSEMBLY_FUNCTION(deep_dlsym, DLSYM_CODE(choose_deep_dlsym)));

/* A module that is opened with RTLD_DEEPBIND looks in libc before it looks in the preloads. So
 * libc's symbol for dlsym is pointed at deep_dlsym, which skips the other preloads, as that module
 * would have done. */
__attribute__((constructor)) static void redirect_libc(void) {
    next_dlsym(); /* it must be found while libc's symbol is unchanged */
    if (!module_redirect("dlsym", (void *)lookup_libcs_dlsym(), (void *)deep_dlsym))
        WARN_ONCE("cannot change libc's dlsym, so --gpu may miss a renderer that is opened with "
                  "RTLD_DEEPBIND");
}
