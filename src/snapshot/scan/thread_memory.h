/* Where glibc keeps a thread's stack and its thread-local variables, given its thread pointer. */
#pragma once

#include "snapshot/subject.h"

/* The stack of a thread that libc created, with the thread's TLS at the top. Do not use it for the
 * main thread. It reads around the thread pointer, so the subject must be still. */
struct range thread_stack_of(const struct subject *subject, uintptr_t thread_pointer);

/* Looks for libc's record of a thread that it made a stack for, and moves the start of `within`
 * past it. Returns that thread's stack and static TLS, or nothing. It finds none on AArch64. */
struct range thread_stack_find(const struct subject *subject, struct range *within);

/* Where a thread's static TLS and libc's own record of the thread lie. */
struct range thread_tls_of(const struct subject *subject, uintptr_t thread_pointer);

/* The address of the block in which libc lists a thread's thread-locals. */
uintptr_t thread_tls_table(const struct subject *subject, uintptr_t thread_pointer);
