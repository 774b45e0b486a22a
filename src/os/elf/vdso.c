#include "os/elf/vdso.h"

#include "os/elf/symbols.h"
#include "os/syscall.h"

#include <stdatomic.h>
#include <sys/auxv.h>

typedef int clock_reader(int clock, struct vdso_time *time);

/* Relaxed: every thread would find the same. */
static clock_reader *_Atomic reader;

/* Emulators and valgrind have no vDSO. */
static int read_by_system_call(int clock, struct vdso_time *time) {
    return (int)os_syscall(SYS_clock_gettime, clock, time);
}

static COLD clock_reader *find_reader(void) {
    KEEP_ERRNO();
    struct image vdso = {0};
    uintptr_t start = getauxval(AT_SYSINFO_EHDR);
    clock_reader *found = NULL;
    if (start && image_read_headers(&vdso, start, MIN_OS_PAGE)) {
        vdso.bias = start - image_start(&vdso);
        found = os_definition_in(&vdso, "__vdso_clock_gettime")
                    ?: os_definition_in(&vdso, "__kernel_clock_gettime");
    }
    STORE_RELAXED(reader, found ?: read_by_system_call);
    return LOAD_RELAXED(reader);
}

void vdso_read_clock(int clock, struct vdso_time *time) {
    (LOAD_RELAXED(reader) ?: find_reader())(clock, time);
}
