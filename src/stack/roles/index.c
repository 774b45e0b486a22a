#include "base/sort.h"
#include "format/libraries.h"
#include "os/private_map.h"
#include "stack/hash.h"
#include "stack/modules/loader.h"
#include "stack/modules/module_file.h"
#include "stack/roles.h"
#include "stack/roles/names.h"
#include "stack/roles/static_runtime.h"

#include <limits.h>
#include <stdatomic.h>

struct function {
    struct range code; /* in the file's own addresses */
    enum role role;
};

/* The roles in one build of one file, wherever it is loaded. It never changes once listed. */
struct index {
    const struct index *next;
    uint64_t identity;
    unsigned traits;
    enum role usual;         /* of code that is in none of the functions */
    uintptr_t runtime_start; /* in a stripped file with a C++ runtime, where that begins */
    uintptr_t finalize_at;   /* where it has the address of __cxa_finalize, or 0 */
    struct array functions;  /* those with another role, in address order */
};

/* Only ever added to. Threads that race may both index a module. Sequentially consistent. */
static const struct index *_Atomic indexes;
static struct shared_pool pool = PRIVATE_POOL;

static uint64_t identity_of(const struct image *image) {
    struct cursor id = image_build_id(image);
    uint64_t hash = hash_add_bytes(0, image->name, strlen(image->name));
    if (cursor_left(&id)) return hash_add_bytes(hash, id.at, cursor_left(&id));
    return hash_add_bytes(hash, image->headers, image->header_count * sizeof *image->headers);
}

static void add_function(const ElfW(Sym) * symbol, const char *name, void *context) {
    struct index *index = context;
    if (ELF32_ST_TYPE(symbol->st_info) != STT_FUNC || !symbol->st_size) return;
    struct function function = {{symbol->st_value, symbol->st_value + symbol->st_size},
                                role_of_name(name, index->traits)};
    if (function.role != index->usual) array_append(&index->functions, &function, 1);
}

static uint64_t order_of(const void *item) {
    const struct function *function = item;
    return (uint64_t)function->code.start << ROLE_BITS | function->role;
}

static bool add_from_file(struct index *index, const struct image *image) {
    char *path = os_map_private(PATH_MAX); /* the caller's stack may be small */
    if (!path) return false;
    module_file_path(image, !image->name[0], path);
    bool has_symbols = module_file_each_symbol(path, image, add_function, index);
    os_unmap_private(path, PATH_MAX);
    return has_symbols;
}

static bool has_givers(const struct index *index) {
    ARRAY_EACH (const struct function, function, &index->functions) {
        if (function->role == ROLE_GIVER) return true;
    }
    return false;
}

/* A game's file is read only if a runtime's calls can pass through its unexported functions: if the
 * runtime is linked into it, or it exports a std::string of its own making. */
static void add_functions(struct index *index, const struct image *image) {
    os_each_definition(image, add_function, index);
    if (index->usual == ROLE_GAME) {
        uintptr_t runtime = static_runtime_start(image);
        bool has_symbols = (runtime || has_givers(index)) && add_from_file(index, image);
        if (runtime && !has_symbols) index->runtime_start = runtime - image->bias;
    }
    struct array *functions = &index->functions;
    if (functions->items)
        sort_by_key(functions->items, functions->count, sizeof(struct function), order_of);
}

static enum role usual_role(const struct image *image, unsigned traits) {
    if (traits & (LIBRARY_LIBC | LIBRARY_CXX)) return ROLE_INNER;
    if (traits & LIBRARY_SUMAC && image_segment_at(image, (uintptr_t)&pool, 0)) return ROLE_WRAPPER;
    return traits & (LIBRARY_RUNTIME | LIBRARY_KNOWN) ? ROLE_RUNTIME : ROLE_GAME;
}

static COLD const struct index *add_index(const struct image *image, uint64_t identity) {
    unsigned traits = library_traits(image->name);
    struct index made = {.identity = identity,
                         .traits = traits,
                         .usual = usual_role(image, traits),
                         .runtime_start = UINTPTR_MAX,
                         .functions = ARRAY_OF(struct function)};
    void *const *finalize = os_import_in(image, "__cxa_finalize");
    if (finalize) made.finalize_at = (uintptr_t)finalize - image->bias;
    if (made.usual == ROLE_GAME || made.usual == ROLE_INNER) add_functions(&made, image);
    struct index *index = made.functions.failed
                              ? NULL
                              : shared_pool_alloc(&pool, sizeof *index, _Alignof(struct index));
    if (!index) return array_release(&made.functions), NULL;
    *index = made;
    while (!atomic_compare_exchange_weak(&indexes, &index->next, index)) continue;
    return index;
}

static const struct index *index_of(const struct image *image) {
    uint64_t identity = identity_of(image);
    for (const struct index *index = indexes; index; index = index->next)
        if (index->identity == identity) return index;
    return add_index(image, identity);
}

static enum role role_at(const struct index *index, uintptr_t offset) {
    const struct function *functions = index->functions.items;
    size_t low = 0, high = index->functions.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (functions[middle].code.start <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    if (low && offset < functions[low - 1].code.end) return functions[low - 1].role;
    return offset >= index->runtime_start ? ROLE_RUNTIME : index->usual;
}

/* A plugin that was opened with RTLD_DEEPBIND calls libc's. */
static bool finalizes_through_sumac(const struct index *index, const struct image *image) {
    struct image own;
    return index->finalize_at && loader_find((uintptr_t)&pool, &own) &&
           image_segment_at(&own, *(const uintptr_t *)(image->bias + index->finalize_at), PF_X);
}

enum role roles_find(uintptr_t return_address, bool *may_keep) {
    KEEP_ERRNO();
    uintptr_t call = return_address - 1;
    struct image image;
    *may_keep = false;
    if (!loader_find(call, &image)) return ROLE_GAME; /* generated code */
    const struct index *index = index_of(&image);
    if (!index) return ROLE_RUNTIME;
    *may_keep = finalizes_through_sumac(index, &image) || loader_is_permanent(&image);
    return role_at(index, call - image.bias);
}
