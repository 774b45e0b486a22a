#include "common/lookup.h"

#include "common/modules.h"
#include "common/support.h"

#include <limits.h>
#include <stdio.h>

dlsym_fn *lookup_libcs_dlsym(void) {
    static dlsym_fn *_Atomic known;
    if (!known) known = (dlsym_fn *)dlvsym(RTLD_DEFAULT, "dlsym", OLD_VERSION("2.0"));
    return known;
}

void *libc_dlsym(void *handle, const char *name) {
    return lookup_libcs_dlsym()(handle, name);
}

static bool is_ours(const void *address) {
    struct dl_phdr_info module;
    return module_at(address, &module) && module_segment_at(&module, PT_LOAD, (void *)is_ours);
}

static void *lookup_in(const char *path, const char *name) {
    sumac_begin_internal();
    void *library = *path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void *found = library ? libc_dlsym(library, name) : NULL;
    if (library) dlclose(library);
    sumac_end_internal();
    return found && !is_ours(found) ? found : NULL;
}

void *lookup_near(const char *name, const void *address) {
    struct dl_phdr_info module;
    return module_at(address, &module) ? lookup_in(module.dlpi_name, name) : NULL;
}

struct module_search {
    size_t skipped; /* how many modules to skip */
    char path[PATH_MAX];
};

/* Copies the module's path, because no library may be opened while dl_iterate_phdr is running. */
static int copy_path(struct dl_phdr_info *module, size_t size, void *context) {
    (void)size;
    struct module_search *search = context;
    if (search->skipped--) return false;
    snprintf(search->path, sizeof search->path, "%s", module->dlpi_name);
    return true;
}

static void *lookup_anywhere(const char *name) {
    void *found = NULL;
    for (size_t index = 0; !found; index++) {
        struct module_search search = {.skipped = index};
        if (!dl_iterate_phdr(copy_path, &search)) break;
        found = lookup_in(search.path, name);
    }
    return found;
}

static bool has_versions(const void *function) {
    struct dl_phdr_info module;
    return module_at(function, &module) && module_table(&module, DT_VERDEF);
}

/* This follows the loader, which prefers the global scope unless the name has a different version
 * there. Debian gives each Lua's names a version, so a library gets its own Lua even if the program
 * has another. */
void *lookup_next(const char *name, const void *caller) {
    sumac_begin_internal();
    void *global = libc_dlsym(RTLD_NEXT, name);
    sumac_end_internal();
    void *near = !global || has_versions(global) ? lookup_near(name, caller) : NULL;
    if (near && (!global || has_versions(near))) return near;
    return global ?: lookup_anywhere(name);
}
