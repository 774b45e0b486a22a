/* Preloaded into gdb, this refuses to write the vector registers, as Linux does when it is given
 * less than all of them. */
#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <string.h>
#include <sys/uio.h>

enum { GET_SET = 0x4204, SET_SET = 0x4205 };

long ptrace(int request, int thread, void *address, void *data);

long ptrace(int request, int thread, void *address, void *data) {
    long (*real)(int, ...) = (long (*)(int, ...))dlsym(RTLD_NEXT, "ptrace");
    /* The kernel would fill all of gdb's buffer on such a processor. */
    if (request == GET_SET && address == (void *)NT_X86_XSTATE)
        memset(((struct iovec *)data)->iov_base, 0, ((struct iovec *)data)->iov_len);
    if (request != SET_SET || address != (void *)NT_X86_XSTATE)
        return real(request, thread, address, data);
    errno = EFAULT;
    return -1;
}
