/* Lets a library that is built against a new glibc load on 2.31, which Steam's runtime has.
 *
 * The compiler includes this header ahead of every file of the libraries. When glibc moved these
 * functions into libc, it gave each a new symbol version, and kept the old version for the same
 * code. A test fails if a library needs anything newer than 2.31. The function that it names then
 * belongs here, or in old_glibc.c. */
#pragma once

#include <features.h>

/* No symbol's version is older than the first glibc for its architecture. */
#if defined(__x86_64__)
#define OLD_VERSION(on_i386) "GLIBC_2.2.5"
#define VERSION_2_3_4 "GLIBC_2.3.4"
#define VERSION_2_12 "GLIBC_2.12"
#elif defined(__aarch64__)
#define OLD_VERSION(on_i386) "GLIBC_2.17"
#define VERSION_2_3_4 "GLIBC_2.17"
#define VERSION_2_12 "GLIBC_2.17"
#else
#define OLD_VERSION(on_i386) "GLIBC_" on_i386
#define VERSION_2_3_4 "GLIBC_2.3.4"
#define VERSION_2_12 "GLIBC_2.12"
#endif

#define USE_OLD(name, on_i386) __asm__(".symver " #name ", " #name "@" OLD_VERSION(on_i386))

USE_OLD(dladdr, "2.0");
USE_OLD(dlclose, "2.0");
USE_OLD(dlopen, "2.1");
USE_OLD(dlvsym, "2.1");
USE_OLD(pthread_attr_getstack, "2.2");
USE_OLD(pthread_attr_setstacksize, "2.1");
USE_OLD(pthread_detach, "2.0");
USE_OLD(pthread_getattr_np, "2.2.3");
USE_OLD(pthread_getspecific, "2.0");
USE_OLD(pthread_join, "2.0");
USE_OLD(pthread_key_create, "2.0");
USE_OLD(pthread_key_delete, "2.0");
USE_OLD(pthread_mutex_trylock, "2.0");
USE_OLD(pthread_once, "2.0");
USE_OLD(pthread_rwlock_rdlock, "2.1");
USE_OLD(pthread_rwlock_trywrlock, "2.1");
USE_OLD(pthread_rwlock_unlock, "2.1");
USE_OLD(pthread_rwlock_wrlock, "2.1");
USE_OLD(pthread_setspecific, "2.0");
USE_OLD(pthread_sigmask, "2.0");
__asm__(".symver pthread_setaffinity_np, pthread_setaffinity_np@" VERSION_2_3_4);
__asm__(".symver pthread_setname_np, pthread_setname_np@" VERSION_2_12);

/* The shim defines pthread_create, so calls to libc's go by another name. An older glibc has only
 * the old version, and there the linker would confuse that name with the shim's. */
#if __GLIBC_PREREQ(2, 34)
#define pthread_create old_pthread_create
__asm__(".symver old_pthread_create, pthread_create@" OLD_VERSION("2.1"));
#endif
