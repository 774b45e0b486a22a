#include "os/threads/thread_list.h"

#include "os/files/file.h"
#include "os/syscall.h"
#include "os/thread.h"

#include <dirent.h>

/* libc gives the kernel each thread's list of robust mutexes, which is at the same distance from
 * every thread pointer. Returns 0 if the thread has none. */
static uintptr_t robust_list_of(int thread) {
    uintptr_t list;
    size_t size;
    return os_syscall(SYS_get_robust_list, thread, &list, &size) == 0 ? list : 0;
}

void os_each_other_thread(int process, int self,
                          void (*visit)(int id, uintptr_t thread_pointer, void *context),
                          void *context) {
    KEEP_ERRNO();
    uintptr_t own_list = robust_list_of(self);
    if (!own_list) return;
    _Alignas(struct dirent64) char buffer[4 * KB];
    struct text path = text_in(buffer, sizeof buffer);
    text_add(&path, "/proc/%d/task", process);
    int directory = file_open(buffer, O_RDONLY | O_DIRECTORY);
    for (long size; (size = os_syscall(SYS_getdents64, directory, buffer, sizeof buffer)) > 0;) {
        for (const char *at = buffer; at < buffer + size;) {
            const struct dirent64 *entry = (const struct dirent64 *)at;
            int id = (int)text_number(entry->d_name, 10, NULL);
            uintptr_t list = id && id != self ? robust_list_of(id) : 0;
            if (list) visit(id, list - own_list + os_thread_pointer(), context);
            at += entry->d_reclen;
        }
    }
    file_close(directory);
}
