#include "stack/modules/modules.h"

#include "base/text.h"
#include "os/lock.h"
#include "os/private_map.h"
#include "stack/dwarf/rule_cache.h"
#include "stack/hash.h"
#include "stack/modules/loader.h"
#include "stack/modules/module_file.h"
#include "stack/stack.h"

#include <limits.h>
#include <string.h>

enum {
    MAX_MODULES = 16384,
    FUNCTION_TABLE_SAMPLE = 1024, /* bytes of that table that stand in for a missing build id */
};

/* Only the atomic fields change once a module is counted. */
struct module {
    struct stack_module info;
    uint64_t hash;
    uintptr_t eh_frame; /* in the file's addresses, as module_file_eh_frame gives it */
    bool permanent;
    /* Where it starts now, or 0. Released once its cached rules are gone; read with acquire. */
    _Atomic uintptr_t loaded_at;
    _Atomic uint32_t loads; /* published by loaded_at */
};

_Atomic uint32_t modules_epoch;

static struct os_lock lock;
static struct module *modules;
static _Atomic uint32_t count; /* released after a module is filled in; read with acquire */

/* Whether the loader's allocations are seen. Relaxed: a stale value for one capture does no harm.
 */
enum { LOADER_NOT_SEEN_YET, LOADER_SEEN, LOADER_NOT_WATCHED };
static _Atomic int loader_state;

static struct pool paths = PRIVATE_POOL;

static bool is_loader_seen(void) {
    return LOAD_RELAXED(loader_state) == LOADER_SEEN;
}

uint32_t stack_module_count(void) {
    return atomic_load_explicit(&count, memory_order_acquire);
}

const struct stack_module *stack_module(uint32_t module) {
    return &modules[module].info;
}

static uintptr_t start_of(const struct module *module) {
    return atomic_load_explicit(&module->loaded_at, memory_order_acquire);
}

static size_t size_of(const struct module *module) {
    return module->info.end - module->info.start;
}

static struct module *loaded_within(uintptr_t start, uintptr_t end) {
    for (uint32_t i = 0, total = stack_module_count(); i < total; i++) {
        uintptr_t its_start = start_of(&modules[i]);
        if (its_start && its_start < end && start < its_start + size_of(&modules[i]))
            return &modules[i];
    }
    return NULL;
}

uint32_t modules_locate(uintptr_t pc, uintptr_t *offset) {
    const struct module *module = loaded_within(pc - 1, pc);
    if (!module) return STACK_NO_MODULE;
    *offset = pc - start_of(module) + module->info.start - module->info.bias;
    return (uint32_t)(module - modules);
}

static void retire(struct module *module) {
    rule_cache_forget(start_of(module), size_of(module));
    atomic_fetch_add_explicit(&modules_epoch, 1, memory_order_relaxed);
    atomic_store_explicit(&module->loaded_at, 0, memory_order_release);
}

static struct module *find_unloaded(uint64_t hash, const char *path) {
    for (uint32_t i = 0, total = stack_module_count(); i < total; i++) {
        struct module *module = &modules[i];
        if (module->hash == hash && !start_of(module) && strcmp(module->info.path, path) == 0)
            return module;
    }
    return NULL;
}

static struct module *append(const struct image *image, uint64_t hash, const char *path) {
    uint32_t index = stack_module_count();
    char *kept_path = index < MAX_MODULES ? pool_alloc(&paths, strlen(path) + 1, 1) : NULL;
    if (!kept_path) return NULL;
    struct module *module = &modules[index];
    struct stack_module *info = &module->info;
    *info = (struct stack_module){strcpy(kept_path, path), image_start(image), image_end(image),
                                  image->bias, .is_program = !image->name[0]};
    info->build_id_size = image_copy_build_id(image, info->build_id, STACK_BUILD_ID_MAX);
    module->hash = hash;
    module->permanent = loader_is_permanent(image);
    if (!image_header(image, PT_GNU_EH_FRAME)) module->eh_frame = module_file_eh_frame(path);
    atomic_store_explicit(&count, index + 1, memory_order_release);
    return module;
}

static struct module *find_loaded(const struct image *image, uint64_t hash) {
    uintptr_t start = image_start(image);
    struct module *module = loaded_within(start, start + 1);
    return module && start_of(module) == start && module->hash == hash ? module : NULL;
}

/* A plugin that is loaded again and again keeps its one entry. */
static struct module *add_loaded(const struct image *image, uint64_t hash) {
    struct module *module = find_loaded(image, hash);
    if (module) return module;
    while ((module = loaded_within(image_start(image), image_end(image)))) retire(module);
    if (!modules) modules = os_map_private(MAX_MODULES * sizeof *modules);
    if (!modules) return NULL;
    static char path[PATH_MAX]; /* under the lock: the caller's stack may be small */
    module_file_path(image, !image->name[0], path);
    module = find_unloaded(hash, path);
    if (!module) module = append(image, hash, path);
    if (!module) return NULL;
    atomic_fetch_add_explicit(&module->loads, 1, memory_order_relaxed);
    atomic_store_explicit(&module->loaded_at, image_start(image), memory_order_release);
    return module;
}

static void retire_if_gone(struct module *module) {
    uintptr_t start = start_of(module);
    uint32_t loads = atomic_load_explicit(&module->loads, memory_order_relaxed);
    if (!start || module->permanent || loader_may_have(start)) return;
    os_lock(&lock);
    /* Another thread may have retired it meanwhile, and the game loaded it again. */
    if (start_of(module) == start &&
        atomic_load_explicit(&module->loads, memory_order_relaxed) == loads)
        retire(module);
    os_unlock(&lock);
}

static void retire_all_that_are_gone(void) {
    for (uint32_t i = 0, total = stack_module_count(); i < total; i++) retire_if_gone(&modules[i]);
}

/* The code itself is not hashed, since breakpoints and relocations change it. */
static uint64_t hash_name_and_layout(const struct image *image) {
    const char *name = text_base_name(image->name);
    struct cursor table = image_bytes_of(image, image_header(image, PT_GNU_EH_FRAME));
    uint64_t hash = hash_add_bytes(0, name, strlen(name));
    hash = hash_add_bytes(hash, image->headers, image->header_count * sizeof(ElfW(Phdr)));
    return hash_add_bytes(hash, table.at, min_size(cursor_left(&table), FUNCTION_TABLE_SAMPLE));
}

/* The same wherever the file is installed or loaded, and different for another build. */
static uint64_t image_hash(const struct image *image) {
    struct cursor id = image_build_id(image);
    if (!cursor_left(&id)) return hash_name_and_layout(image);
    return hash_add_bytes(0, id.at, cursor_left(&id));
}

static const struct module *module_of(const struct image *image) {
    uint64_t hash = image_hash(image);
    const struct module *module = find_loaded(image, hash);
    if (module || os_in_locked_section()) return module;
    if (!is_loader_seen()) retire_all_that_are_gone();
    os_lock(&lock);
    module = add_loaded(image, hash);
    os_unlock(&lock);
    return module;
}

enum code_kind modules_code_at(uintptr_t address, struct code *code) {
    code->unloadable = !is_loader_seen();
    if (!loader_find(address, &code->image)) return CODE_GENERATED;
    if (!image_segment_at(&code->image, address, PF_X)) return CODE_NONE;
    const struct module *module = module_of(&code->image);
    if (!module) {
        code->unloadable = true;
        return CODE_GENERATED;
    }
    code->module_hash = module->hash;
    code->eh_frame = module->eh_frame ? code->image.bias + module->eh_frame : 0;
    code->unloadable &= !module->permanent;
    return CODE_IN_MODULE;
}

void modules_on_loader_call(void) {
    if (os_in_locked_section()) return;
    if (!is_loader_seen())
        atomic_compare_exchange_strong(&loader_state, &(int){LOADER_NOT_SEEN_YET}, LOADER_SEEN);
    retire_all_that_are_gone();
    /* Even if none has gone: the next module may be mapped where generated code was. */
    atomic_fetch_add_explicit(&modules_epoch, 1, memory_order_relaxed);
}

void modules_watch_loader(bool watch) {
    STORE_RELAXED(loader_state, watch ? LOADER_NOT_SEEN_YET : LOADER_NOT_WATCHED);
    os_lock(&lock);
    for (uint32_t i = 0, total = stack_module_count(); i < total; i++)
        if (!modules[i].permanent && start_of(&modules[i]))
            rule_cache_forget(start_of(&modules[i]), size_of(&modules[i]));
    os_unlock(&lock);
    atomic_fetch_add_explicit(&modules_epoch, 1, memory_order_relaxed);
}

void modules_before_fork(void) {
    os_lock(&lock);
}

void modules_after_fork(bool in_child) {
    if (in_child) {
        loader_after_fork();
        /* The parent's other threads may have left their previous stacks half updated. */
        atomic_fetch_add_explicit(&modules_epoch, 1, memory_order_relaxed);
    }
    os_unlock(&lock);
}
