/* dlsym, by which SDL and GLFW find OpenGL. It is the only name that the probe exports. */
#include "common/lookup.h"
#include "gl/hooks.h"
#include "gl/imports.h"

static _Thread_local bool is_choosing;
static _Thread_local void *answer;

/* Another preload's, or libc's. */
static dlsym_fn *next_dlsym(void) {
    static dlsym_fn *_Atomic next;
    if (!next) next = (dlsym_fn *)libc_dlsym(RTLD_NEXT, "dlsym");
    return next;
}

static void *give_answer(void *handle, const char *name) {
    (void)handle, (void)name;
    return answer;
}

static void *hook_for(void *handle, const char *name, const void *caller) {
    const struct followed_call *call = handle != RTLD_NEXT && name ? calls_find(name) : NULL;
    if (!call) return NULL;
    sumac_begin_internal();
    void *found = next_dlsym()(handle, name);
    if (!found && handle == RTLD_DEFAULT) found = lookup_near(name, caller);
    sumac_end_internal();
    return found && imports_is_code(found) ? hooks_wrap(call, found) : NULL;
}

/* Returns the function to jump to, with dlsym's arguments. */
__attribute__((used)) dlsym_fn *choose_dlsym(void *handle, const char *name, const void *caller) {
    if (is_choosing) return next_dlsym();
    is_choosing = true;
    imports_hook_new_modules();
    answer = hook_for(handle, name, caller);
    is_choosing = false;
    return answer ? give_answer : next_dlsym();
}

/* libc takes the scope of RTLD_NEXT and RTLD_DEFAULT from the return address, so that must still be
 * the caller's. C cannot promise a jump. */
#if defined(__x86_64__)
#define DLSYM_CODE                                                                                 \
    "endbr64; mov (%rsp), %rdx; sub $24, %rsp\n" GROW(                                             \
        24) "mov %rdi, (%rsp); mov %rsi, 8(%rsp); call choose_dlsym\n"                             \
            "mov (%rsp), %rdi; mov 8(%rsp), %rsi; add $24, %rsp\n" GROW(-24) "jmp *%rax\n"
#elif defined(__i386__)
#define DLSYM_CODE                                                                                 \
    "endbr32; pushl (%esp)\n" GROW(4) "pushl 12(%esp)\n" GROW(4) "pushl 12(%esp)\n" GROW(          \
        4) "call choose_dlsym; add $12, %esp\n" GROW(-12) "jmp *%eax\n"
#elif defined(__aarch64__)
#define DLSYM_CODE                                                                                 \
    "hint 34; stp x29, x30, [sp, -32]!\n" GROW(                                                    \
        32) ".cfi_offset 29, -32; .cfi_offset 30, -24\n"                                           \
            "stp x0, x1, [sp, 16]; mov x2, x30; bl choose_dlsym; mov x16, x0\n"                    \
            "ldp x0, x1, [sp, 16]; ldp x29, x30, [sp], 32\n" GROW(                                 \
                -32) ".cfi_restore 29; .cfi_restore 30; br x16\n"
#endif

__asm__(ASSEMBLY_FUNCTION(dlsym, DLSYM_CODE));
