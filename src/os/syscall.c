#include "os/syscall.h"

enum { HIGHEST_ERRNO = 4095 };

#if defined(__x86_64__)

static long enter(long number, long a, long b, long c, long d, long e, long f) {
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

#elif defined(__aarch64__)

static long enter(long number, long a, long b, long c, long d, long e, long f) {
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b,
                     x2 __asm__("x2") = c, x3 __asm__("x3") = d, x4 __asm__("x4") = e,
                     x5 __asm__("x5") = f;
    __asm__ volatile("svc 0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    return x0;
}

#else

/* The call needs every register, the frame pointer included, so the compiler cannot arrange it. */
#define PUSH(name) "push %" name "; .cfi_adjust_cfa_offset 4; .cfi_rel_offset %" name ", 0;"
#define POP(name) "pop %" name "; .cfi_adjust_cfa_offset -4; .cfi_restore %" name ";"
/* clang-format off */
__asm__(".pushsection .text; .type sumac_enter_kernel, @function; sumac_enter_kernel: .cfi_startproc;"
        PUSH("ebx") PUSH("esi") PUSH("edi") PUSH("ebp")
        "mov 20(%esp), %eax; mov 24(%esp), %ebx; mov 28(%esp), %ecx; mov 32(%esp), %edx;"
        "mov 36(%esp), %esi; mov 40(%esp), %edi; mov 44(%esp), %ebp; int $0x80;"
        POP("ebp") POP("edi") POP("esi") POP("ebx")
        "ret; .cfi_endproc; .size sumac_enter_kernel, . - sumac_enter_kernel; .popsection");
/* clang-format on */
HIDDEN long enter(long number, long a, long b, long c, long d, long e,
                  long f) __asm__("sumac_enter_kernel");

#endif

long os_call_kernel(long number, long a, long b, long c, long d, long e, long f) {
    long result = enter(number, a, b, c, d, e, f);
    if (LIKELY((unsigned long)-result - 1 >= HIGHEST_ERRNO)) return result;
    errno = (int)-result;
    return -1;
}
