#include "gl/imports.h"

#include "common/lookup.h"
#include "common/modules.h"
#include "gl/hooks.h"

#include <sys/mman.h>
#include <unistd.h>

/* The loader's count of all modules ever loaded, at the time when imports were last hooked. */
static _Atomic unsigned long handled;

static int has_code_at(struct dl_phdr_info *module, size_t size, void *address) {
    (void)size;
    const ElfW(Phdr) *segment = module_segment_at(module, PT_LOAD, address);
    return segment && segment->p_flags & PF_X;
}

bool imports_is_code(const void *address) {
    return dl_iterate_phdr(has_code_at, (void *)address);
}

/* Writes a slot, which may be in the part of the module that is made read-only after relocation.
 * The loader protects only the OS pages that end inside that part. */
static void store(const struct dl_phdr_info *module, void **slot, void *value) {
    uintptr_t size = (uintptr_t)getpagesize(), page = (uintptr_t)slot & -size;
    bool is_protected = module_segment_at(module, PT_GNU_RELRO, slot) &&
                        module_segment_at(module, PT_GNU_RELRO, (void *)(page + size - 1));
    if (is_protected && mprotect((void *)page, size, PROT_READ | PROT_WRITE) != 0) {
        WARN_ONCE("cannot write to a module's imports, so some GPU objects will be missed");
        return;
    }
    __atomic_store_n(slot, value, __ATOMIC_RELEASE);
    if (is_protected) mprotect((void *)page, size, PROT_READ);
}

static void *hook_for_lazy(const struct dl_phdr_info *module, const struct followed_call *call,
                           const struct reference *import) {
    void *const *table = module_table(module, DT_PLTGOT);
    size_t number = import->index * (sizeof(void *) == 4 ? sizeof(relocation) : 1);
    return table && table[2]
               ? hooks_wrap_lazy(call, (struct lazy_import){import->slot, table, number})
               : NULL;
}

static void hook_import(const struct reference *import, void *module) {
    void **slot = import->slot;
    const struct followed_call *call = import->is_import ? calls_find(import->name) : NULL;
    const ElfW(Phdr) *segment = call ? module_segment_at(module, PT_LOAD, slot) : NULL;
    if (!segment || !(segment->p_flags & PF_W) || (uintptr_t)slot % sizeof *slot) return;
    /* Until its first call, a lazy import leads to the module's own stub. */
    bool is_unbound = import->may_be_lazy && module_segment_at(module, PT_LOAD, *slot);
    void *hook = is_unbound               ? hook_for_lazy(module, call, import)
                 : imports_is_code(*slot) ? hooks_wrap(call, *slot)
                                          : NULL;
    if (hook && hook != *slot) store(module, slot, hook);
}

struct census {
    unsigned long loaded, listed; /* modules ever loaded, and those in the loader's list now */
};

static int count_if_any_is_new(struct dl_phdr_info *module, size_t size, void *context) {
    (void)size;
    struct census *census = context;
    census->loaded = (unsigned long)module->dlpi_adds;
    census->listed++;
    return census->loaded == handled;
}

/* New modules are last in the list. The loader's lock keeps two threads from being here at once. */
static int hook_if_new(struct dl_phdr_info *module, size_t size, void *context) {
    (void)size;
    struct census *census = context;
    if ((unsigned long)module->dlpi_adds != census->loaded) return true;
    if (census->listed-- <= census->loaded - handled || !handled)
        module_each_reference(module, hook_import, module);
    if (!census->listed) handled = census->loaded;
    return !census->listed;
}

/* The loader lists a module before it has relocated it. The call to dlsym waits for any dlopen that
 * is under way, so the modules that were counted before that call are fully relocated after it. */
void imports_hook_new_modules(void) {
    for (struct census census = {0}; !dl_iterate_phdr(count_if_any_is_new, &census);
         census = (struct census){0}) {
        libc_dlsym(RTLD_DEFAULT, "dlsym");
        dl_iterate_phdr(hook_if_new, &census);
    }
}

__attribute__((constructor)) static void start(void) {
    sumac_announce_probe(SUMAC_PROBE_GPU);
    hooks_watch_for_modules(imports_hook_new_modules);
    imports_hook_new_modules();
}
