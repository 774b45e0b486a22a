/* Private copies of the functions that glibc 2.31 does not export at all. See old_glibc.h. */
#include "base/base.h"
#include "os/syscall.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* glibc 2.32 added strerrordesc_np in place of this table, which stays under its old version. */
extern const char *const error_descriptions[EHWPOISON + 1];
#if defined(__aarch64__)
__asm__(".symver error_descriptions, sys_errlist@GLIBC_2.17");
#else
__asm__(".symver error_descriptions, sys_errlist@GLIBC_2.12");
#endif

const char *strerrordesc_np(int error) {
    return (unsigned)error < COUNT_OF(error_descriptions) ? error_descriptions[error] : NULL;
}

#if __GLIBC_PREREQ(2, 33)

int fstatat64(int fd, const char *file, struct stat64 *buf, int flag) {
#ifdef SYS_newfstatat
    return (int)os_syscall(SYS_newfstatat, fd, file, buf, flag);
#else
    return (int)os_syscall(SYS_fstatat64, fd, file, buf, flag);
#endif
}

int stat64(const char *file, struct stat64 *buf) {
    return fstatat64(AT_FDCWD, file, buf, 0);
}

int lstat64(const char *file, struct stat64 *buf) {
    return fstatat64(AT_FDCWD, file, buf, AT_SYMLINK_NOFOLLOW);
}

int fstat64(int fd, struct stat64 *buf) {
    return fstatat64(fd, "", buf, AT_EMPTY_PATH);
}

#endif
