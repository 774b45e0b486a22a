#include "stack/modules/modules.h"

#include "base/text.h"
#include "os/map.h"
#include "os/private_map.h"
#include "stack/dwarf/rule_cache.h"
#include "stack/hash.h"
#include "stack/modules/loader.h"
#include "stack/modules/module_file.h"
#include "stack/stack.h"

#include <limits.h>
#include <string.h>

enum {
    FUNCTION_TABLE_SAMPLE = 1024, /* bytes of .eh_frame_hdr that stand in for a missing build id */
};

/* Only `place` changes once a module is listed. */
struct module {
    struct stack_module info;
    uint64_t hash;
    uintptr_t eh_frame; /* in the file's addresses, as module_file_eh_frame gives it */
    bool permanent;
    /* The OS page in which the module starts now, or 0 while it is unloaded. The low bits count its
     * loads, so that a thread that is late in retiring one load cannot retire the next.
     * Sequentially consistent. */
    _Atomic uintptr_t place;
    char path[];
};

READ_MOSTLY _Atomic uint32_t modules_epoch;

struct module *_Atomic module_table[MAX_MODULES + 1];

#define EACH_MODULE(module, index)                                                                 \
    struct module *module;                                                                         \
    for (uint32_t index = 0; ((module) = module_table[index]); (index)++)

/* Whether the loader's allocations are seen. Relaxed: a stale value for one capture does no harm.
 */
enum { LOADER_NOT_SEEN_YET, LOADER_SEEN, LOADER_NOT_WATCHED };
static _Atomic int loader_state;

static struct shared_pool pool = PRIVATE_POOL;

static bool is_loader_seen(void) {
    return LOAD_RELAXED(loader_state) == LOADER_SEEN;
}

const struct stack_module *stack_module(uint32_t module) {
    return &module_table[module]->info;
}

static uintptr_t start_at(const struct module *module, uintptr_t place) {
    uintptr_t page = align_down(place, MIN_OS_PAGE);
    return page ? page + module->info.start % MIN_OS_PAGE : 0;
}

static uintptr_t start_of(const struct module *module) {
    return start_at(module, module->place);
}

static size_t size_of(const struct module *module) {
    return module->info.end - module->info.start;
}

static bool overlaps(const struct module *module, uintptr_t its_start, struct range range) {
    return its_start && its_start < range.end && range.start < its_start + size_of(module);
}

uint32_t modules_locate(uintptr_t pc, uintptr_t *offset) {
    EACH_MODULE(module, index) {
        uintptr_t start = start_of(module);
        if (!overlaps(module, start, (struct range){pc - 1, pc})) continue;
        *offset = pc - start + module->info.start - module->info.bias;
        return index;
    }
    return STACK_NO_MODULE;
}

/* Marks the module as unloaded, after dropping its cached rules. It is safe for two threads to do
 * this at once. */
static void retire(struct module *module, uintptr_t place) {
    rule_cache_forget(start_at(module, place), size_of(module));
    atomic_fetch_add_explicit(&modules_epoch, 1, memory_order_relaxed);
    atomic_compare_exchange_strong(&module->place, &place, place % MIN_OS_PAGE);
}

static struct module *find_loaded(const struct image *image, uint64_t hash) {
    uintptr_t start = image_start(image);
    EACH_MODULE(module, index) {
        if (module->hash == hash && start_of(module) == start) return module;
    }
    return NULL;
}

static void retire_those_replaced_by(const struct image *image, uint64_t hash) {
    struct range range = {image_start(image), image_end(image)};
    EACH_MODULE(module, index) {
        uintptr_t place = module->place, start = start_at(module, place);
        if (overlaps(module, start, range) && (start != range.start || module->hash != hash))
            retire(module, place);
    }
}

static struct module *new_module(const struct image *image, uint64_t hash, const char *path) {
    struct module *module =
        shared_pool_alloc(&pool, sizeof *module + strlen(path) + 1, _Alignof(struct module));
    if (!module) return NULL;
    struct stack_module *info = &module->info;
    *info = (struct stack_module){strcpy(module->path, path), image_start(image), image_end(image),
                                  image->bias, .is_program = !image->name[0]};
    info->build_id_size = image_copy_build_id(image, info->build_id, STACK_BUILD_ID_MAX);
    module->hash = hash;
    module->permanent = loader_is_permanent(image);
    if (!image_header(image, PT_GNU_EH_FRAME)) module->eh_frame = module_file_eh_frame(path);
    return module;
}

/* Records that the module is loaded at `start`. False if another load of the same file, at another
 * address, is using this entry. */
static bool load_at(struct module *module, uintptr_t start) {
    uintptr_t place = module->place;
    while (!start_at(module, place) &&
           !atomic_compare_exchange_strong(
               &module->place, &place, align_down(start, MIN_OS_PAGE) + (place + 1) % MIN_OS_PAGE))
        continue;
    return start_of(module) == start;
}

/* A plugin that is loaded again and again keeps its one entry. Threads that race go through the
 * slots in the same order, and so agree on the entry. */
static struct module *enter(const struct image *image, uint64_t hash, const char *path) {
    struct module *made = NULL;
    for (uint32_t index = 0; index < MAX_MODULES; index++) {
        struct module *module = module_table[index];
        if (!module && !made && !(made = new_module(image, hash, path))) break;
        if (!module && atomic_compare_exchange_strong(&module_table[index], &module, made))
            module = made;
        if (module->hash == hash && strcmp(module->path, path) == 0 &&
            load_at(module, image_start(image)))
            return module;
    }
    return NULL;
}

static struct module *add_loaded(const struct image *image, uint64_t hash) {
    retire_those_replaced_by(image, hash);
    char *path = os_map_private(PATH_MAX); /* the caller's stack may be small */
    if (!path) return NULL;
    module_file_path(image, !image->name[0], path);
    struct module *module = enter(image, hash, path);
    os_unmap_private(path, PATH_MAX);
    return module;
}

static void retire_all_that_are_gone(void) {
    EACH_MODULE(module, index) {
        uintptr_t place = module->place, start = start_at(module, place);
        if (start && !module->permanent && !loader_may_have(start)) retire(module, place);
    }
}

/* Identifies a module that has no build id. The code itself is not hashed, since breakpoints and
 * relocations change it. */
static uint64_t hash_name_and_layout(const struct image *image) {
    const char *name = text_base_name(image->name);
    struct cursor table = image_bytes_of(image, image_header(image, PT_GNU_EH_FRAME));
    uint64_t hash = hash_add_bytes(0, name, strlen(name));
    hash = hash_add_bytes(hash, image->headers, image->header_count * sizeof(ElfW(Phdr)));
    return hash_add_bytes(hash, table.at, min_size(cursor_left(&table), FUNCTION_TABLE_SAMPLE));
}

/* The hash is the same wherever the file is installed or loaded, and differs for another build. */
static uint64_t image_hash(const struct image *image) {
    struct cursor id = image_build_id(image);
    if (!cursor_left(&id)) return hash_name_and_layout(image);
    return hash_add_bytes(0, id.at, cursor_left(&id));
}

static const struct module *module_of(const struct image *image) {
    uint64_t hash = image_hash(image);
    const struct module *module = find_loaded(image, hash);
    if (module) return module;
    if (!is_loader_seen()) retire_all_that_are_gone();
    return add_loaded(image, hash);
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
    if (!is_loader_seen())
        atomic_compare_exchange_strong(&loader_state, &(int){LOADER_NOT_SEEN_YET}, LOADER_SEEN);
    retire_all_that_are_gone();
    /* The epoch changes even if no module has gone, since the next module may be mapped where
     * generated code was. */
    atomic_fetch_add_explicit(&modules_epoch, 1, memory_order_relaxed);
}

void modules_watch_loader(bool watch) {
    STORE_RELAXED(loader_state, watch ? LOADER_NOT_SEEN_YET : LOADER_NOT_WATCHED);
    EACH_MODULE(module, index) {
        uintptr_t start = start_of(module);
        if (start && !module->permanent) rule_cache_forget(start, size_of(module));
    }
    atomic_fetch_add_explicit(&modules_epoch, 1, memory_order_relaxed);
}

void modules_after_fork(void) {
    loader_after_fork();
    /* The parent's other threads may have left their previous stacks half updated. */
    atomic_fetch_add_explicit(&modules_epoch, 1, memory_order_relaxed);
}
