#include "common/lookup.h"

#include "common/support.h"

#include <limits.h>
#include <link.h>
#include <stdio.h>

void *libc_dlsym(void *handle, const char *name) {
    static dlsym_fn *_Atomic known;
    if (!known) known = (dlsym_fn *)dlvsym(RTLD_DEFAULT, "dlsym", OLD_VERSION("2.0"));
    return known(handle, name);
}

static bool is_ours(const void *address) {
    Dl_info ours, theirs;
    return dladdr((void *)is_ours, &ours) && dladdr(address, &theirs) &&
           ours.dli_fbase == theirs.dli_fbase;
}

static void *lookup_in(const char *path, const char *name) {
    sumac_begin_internal();
    void *library = *path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void *found = library ? libc_dlsym(library, name) : NULL;
    if (found && is_ours(found)) found = NULL;
    if (library && !found) dlclose(library);
    sumac_end_internal();
    return found;
}

struct module_search {
    size_t skipped;    /* how many to pass over, */
    uintptr_t address; /* or else an address that it holds */
    char path[PATH_MAX];
};

/* The path is copied, since nothing may be opened while the modules are being listed. */
static int copy_path(struct dl_phdr_info *module, size_t size, void *context) {
    (void)size;
    struct module_search *search = context;
    bool is_wanted = !search->address && !search->skipped--;
    for (size_t i = 0; search->address && i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        is_wanted |= segment->p_type == PT_LOAD &&
                     search->address - module->dlpi_addr - segment->p_vaddr < segment->p_memsz;
    }
    if (is_wanted) snprintf(search->path, sizeof search->path, "%s", module->dlpi_name);
    return is_wanted;
}

void *lookup_near(const char *name, const void *address) {
    struct module_search search = {.address = (uintptr_t)address};
    return address && dl_iterate_phdr(copy_path, &search) ? lookup_in(search.path, name) : NULL;
}

void *lookup_next(const char *name, const void *caller) {
    sumac_begin_internal();
    void *found = libc_dlsym(RTLD_NEXT, name) ?: lookup_near(name, caller);
    sumac_end_internal();
    for (size_t index = 0; !found; index++) {
        struct module_search search = {.skipped = index};
        if (!dl_iterate_phdr(copy_path, &search)) break;
        found = lookup_in(search.path, name);
    }
    return found;
}
