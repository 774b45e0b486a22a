#include "snapshot/root.h"

#include "config/process_tree.h"
#include "os/map.h"
#include "os/threads/background_thread.h"
#include "os/threads/service_thread.h"

struct root own_root = {
    .magic = ROOT_MAGIC,
    .self = &own_root,
    .version = ROOT_VERSION,
    .layout = ROOT_LAYOUT,
    .release = SUMAC_BUILD_VERSION,
    .tracker = TRACKER_ROOT,
    .options = &options,
    .started_ns = &process_started_ns,
    .starting_directory = process_starting_directory,
    .tls_size = &os_tls_size,
    .private_mappings = &os_private_table,
    .thread_pointers = {&service_thread_pointer, &background_thread_pointer},
    .crash = &last_crash,
};

extern EXPORT struct root _sumac_root __attribute__((alias("own_root")));

/* make-archive gathers the library's variables into these sections. They are absent otherwise. */
extern HIDDEN char __start_sumac_data[] __attribute__((weak)),
    __stop_sumac_data[] __attribute__((weak));
extern HIDDEN char __start_sumac_bss[] __attribute__((weak)),
    __stop_sumac_bss[] __attribute__((weak));

void root_start(void) {
    own_root.os_page_size = os_page_size();
    own_root.variables[0] =
        (struct range){(uintptr_t)__start_sumac_data, (uintptr_t)__stop_sumac_data};
    own_root.variables[1] =
        (struct range){(uintptr_t)__start_sumac_bss, (uintptr_t)__stop_sumac_bss};
}
