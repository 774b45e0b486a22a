#include "gl/imports.h"

#include "common/lookup.h"
#include "gl/hooks.h"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#if defined(__i386__)
typedef Elf32_Rel relocation;
#define SYMBOL_OF ELF32_R_SYM
enum { DT_RELOCATIONS = DT_REL, DT_RELOCATIONS_SIZE = DT_RELSZ };
#else
typedef Elf64_Rela relocation;
#define SYMBOL_OF ELF64_R_SYM
enum { DT_RELOCATIONS = DT_RELA, DT_RELOCATIONS_SIZE = DT_RELASZ };
#endif

/* How many modules had ever been loaded when they were last dealt with. */
static _Atomic unsigned long handled;

static const ElfW(Phdr) *
    segment_at(const struct dl_phdr_info *module, uint32_t type, const void *address) {
    for (const ElfW(Phdr) *segment = module->dlpi_phdr;
         segment < module->dlpi_phdr + module->dlpi_phnum; segment++)
        if (segment->p_type == type &&
            (uintptr_t)address - module->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            return segment;
    return NULL;
}

static int has_code_at(struct dl_phdr_info *module, size_t size, void *address) {
    (void)size;
    const ElfW(Phdr) *segment = segment_at(module, PT_LOAD, address);
    return segment && segment->p_flags & PF_X;
}

bool imports_is_code(const void *address) {
    return dl_iterate_phdr(has_code_at, (void *)address);
}

static uintptr_t dynamic_value(const struct dl_phdr_info *module, ElfW(Sxword) tag) {
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        if (module->dlpi_phdr[i].p_type != PT_DYNAMIC) continue;
        for (const ElfW(Dyn) *entry = (void *)(module->dlpi_addr + module->dlpi_phdr[i].p_vaddr);
             entry->d_tag != DT_NULL; entry++)
            if (entry->d_tag == tag) return entry->d_un.d_val;
    }
    return 0;
}

/* The loader has relocated these, unless the section is read-only. */
static const void *dynamic_address(const struct dl_phdr_info *module, ElfW(Sxword) tag) {
    uintptr_t value = dynamic_value(module, tag);
    return (void *)(value && value < module->dlpi_addr ? module->dlpi_addr + value : value);
}

/* The loader protects only the whole OS pages of what is read-only after relocation. */
static void store(const struct dl_phdr_info *module, void **slot, void *value) {
    uintptr_t size = (uintptr_t)getpagesize(), page = (uintptr_t)slot & -size;
    bool is_protected = segment_at(module, PT_GNU_RELRO, slot) &&
                        segment_at(module, PT_GNU_RELRO, (void *)(page + size - 1));
    if (is_protected && mprotect((void *)page, size, PROT_READ | PROT_WRITE) != 0) {
        WARN_ONCE("cannot write to a module's imports, so some GPU objects will be missed");
        return;
    }
    __atomic_store_n(slot, value, __ATOMIC_RELEASE);
    if (is_protected) mprotect((void *)page, size, PROT_READ);
}

static void hook_import(const struct dl_phdr_info *module, void **slot, const char *name,
                        bool may_be_lazy) {
    const struct followed_call *call = calls_find(name);
    const ElfW(Phdr) *segment = call ? segment_at(module, PT_LOAD, slot) : NULL;
    if (!segment || !(segment->p_flags & PF_W) || (uintptr_t)slot % sizeof *slot) return;
    /* Until its first call, a lazy import leads to the module's own stub. */
    void *hook = may_be_lazy && segment_at(module, PT_LOAD, *slot) ? hooks_wrap_name(call, name)
                 : imports_is_code(*slot)                          ? hooks_wrap(call, *slot)
                                                                   : NULL;
    if (hook && hook != *slot) store(module, slot, hook);
}

static void hook_table(const struct dl_phdr_info *module, ElfW(Sxword) tag, ElfW(Sxword) size_tag) {
    const relocation *table = dynamic_address(module, tag);
    const ElfW(Sym) *symbols = dynamic_address(module, DT_SYMTAB);
    const char *names = dynamic_address(module, DT_STRTAB);
    size_t count = table && symbols && names ? dynamic_value(module, size_tag) / sizeof *table : 0;
    for (size_t i = 0; i < count; i++) {
        const ElfW(Sym) *symbol = &symbols[SYMBOL_OF(table[i].r_info)];
        if (symbol->st_name && symbol->st_shndx == SHN_UNDEF)
            hook_import(module, (void **)(module->dlpi_addr + table[i].r_offset),
                        names + symbol->st_name, tag == DT_JMPREL);
    }
}

struct census {
    unsigned long loaded, listed; /* ever, and now */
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
    if (census->listed-- <= census->loaded - handled || !handled) {
        hook_table(module, DT_JMPREL, DT_PLTRELSZ);
        hook_table(module, DT_RELOCATIONS, DT_RELOCATIONS_SIZE);
    }
    if (!census->listed) handled = census->loaded;
    return !census->listed;
}

/* A module is listed before it is relocated. dlsym waits for any dlopen that is under way, so those
 * that were counted before it are whole. */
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
