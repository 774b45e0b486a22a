#include "stack/roles.h"

#include "base/sort.h"
#include "base/text.h"
#include "format/libraries.h"
#include "os/private_map.h"
#include "stack/dwarf/eh_frame.h"
#include "stack/hash.h"
#include "stack/modules/loader.h"
#include "stack/modules/module_file.h"

#include <limits.h>
#include <stdatomic.h>
#include <string.h>

/* Each list is of prefixes, and ends with NULL. */
static const char *const libc_givers[] = {"strdup",   "strndup",        "wcsdup",
                                          "asprintf", "__asprintf_chk", "getline",
                                          "getdelim", "realpath",       NULL};

/* An exported function of libc's normally counts as ROLE_RUNTIME. These are ROLE_INNER instead,
 * because asprintf grows its string through them. */
static const char *const libc_helpers[] = {"_IO_str_overflow", "_IO_default_xsputn", "__overflow",
                                           "_IO_padn",         "__printf_fp",        NULL};

static const char *const cxx_wrappers[] = {"_Znw", "_Zna", NULL};

/* The lists that follow are of names in the namespace std. "pl" is operator+. */
static const char *const std_givers[] = {
    "basic_string", "basic_istringstream", "basic_ostringstream", "getline", "pl", NULL};

/* An unoptimised std::string calls operator new through these. */
static const char *const std_wrappers[] = {"allocatorIcE", "allocator_traitsISaIcEE",
                                           "__new_allocatorIcE", NULL};

/* The parts of a C++ runtime that keep what they allocate. The list is needed only where the
 * runtime is linked into the game, since the game's containers are in std too. */
static const char *const std_keepers[] = {"locale",        "use_facet",    "__use_cache",
                                          "__facet_shims", "numpunct",     "__numpunct",
                                          "moneypunct",    "__moneypunct", "__timepunct",
                                          "messages",      "ios_base",     "basic_filebuf",
                                          "notify_all_at", "__thread",     "logic_error",
                                          "runtime_error", "system_error", "__libcpp_refstring",
                                          "filesystem",    "pmr",          NULL};

/* "Ss" is the std::string of libstdc++'s old ABI, in which exceptions keep their messages. */
static const char *const cxx_keepers[] = {"__cxa_", "_ZN10__cxxabiv1", "_ZNSs", NULL};

static bool is_listed(const char *name, const char *const *prefixes) {
    for (; *prefixes; prefixes++)
        if (text_starts_with(name, *prefixes)) return true;
    return false;
}

static bool skip(const char **text, const char *prefix) {
    bool is_there = text_starts_with(*text, prefix);
    if (is_there) *text += strlen(prefix);
    return is_there;
}

/* The rest of a mangled name, from the class or function that is directly in std; or NULL. */
static const char *name_in_std(const char *symbol) {
    if (!skip(&symbol, "_Z")) return NULL;
    symbol += strspn(symbol, "NKRO"); /* nested, and the qualifiers of `this` */
    if (!skip(&symbol, "St")) return NULL;
    if (!skip(&symbol, "7__cxx11")) skip(&symbol, "3__1");
    return symbol + strspn(symbol, "0123456789");
}

/* The role of a function, judged by its symbol. `traits` are the library_traits of its module. */
static enum role role_of_name(const char *symbol, unsigned traits) {
    if (traits & LIBRARY_LIBC) {
        if (is_listed(symbol, libc_givers)) return ROLE_GIVER;
        return is_listed(symbol, libc_helpers) ? ROLE_INNER : ROLE_RUNTIME;
    }
    const char *name = name_in_std(symbol);
    if (name ? is_listed(name, std_wrappers) : is_listed(symbol, cxx_wrappers)) return ROLE_WRAPPER;
    if (name && is_listed(name, std_givers)) return ROLE_GIVER;
    bool keeps = name ? is_listed(name, std_keepers) : is_listed(symbol, cxx_keepers);
    return keeps || traits & LIBRARY_CXX ? ROLE_RUNTIME : ROLE_GAME;
}

/* The runtime's code is taken to start this far before its personality routine, since the code that
 * allocates exceptions lies up to 3 KB before that routine. With a smaller value, exceptions would
 * be freed with a destroyed heap. With a larger one, more of the game's code would be taken for the
 * runtime's. */
enum { BEFORE_PERSONALITY = 4 * KB };

/* The first address above `after` at which the image has the bytes; or 0. */
static uintptr_t find_bytes(const struct image *image, uintptr_t after, const void *bytes,
                            size_t size) {
    for (const ElfW(Phdr) *at = image->headers; at < image->headers + image->header_count; at++) {
        uintptr_t start = image->bias + at->p_vaddr, end = start + at->p_filesz;
        start = max_size(start, after + 1);
        if (at->p_type != PT_LOAD || !(at->p_flags & PF_R) || start >= end) continue;
        const void *found = memmem((const void *)start, end - start, bytes, size);
        if (found) return (uintptr_t)found;
    }
    return 0;
}

/* Finds a class's destructor from its mangled name. The class's type_info points to the name. Its
 * vtable has a 0, a pointer to the type_info, and then the destructor. Every copy of the name is
 * tried, because a program that links Sumac's archive also contains this file's string literals. */
static uintptr_t destructor_of(const struct image *image, const char *class_name) {
    const size_t word = sizeof(uintptr_t), size = strlen(class_name) + 1;
    for (uintptr_t name = 0; (name = find_bytes(image, name, class_name, size));) {
        uintptr_t link = find_bytes(image, 0, &name, word), head[] = {0, link - word};
        uintptr_t vtable = link ? find_bytes(image, 0, head, sizeof head) : 0;
        struct cursor slot = image_bytes_at(image, vtable + sizeof head);
        if (vtable) return cursor_unsigned(&slot, word);
    }
    return 0;
}

/* A module that uses a shared runtime may name a stub of its own as its personality routine. */
static bool is_large_function(const struct image *image, uintptr_t address) {
    enum { SMALLEST_PERSONALITY = 512 }; /* larger than Sumac's own routine, or C's */
    struct fde fde;
    return image_segment_at(image, address, PF_X) && eh_frame_find(image, 0, address, &fde) &&
           fde.start == address && fde.size >= SMALLEST_PERSONALITY;
}

/* Finds a C++ runtime that is linked into a module, with no help from symbols. Returns an address
 * at or a little below the start of the runtime's code, or 0 if the module has no runtime. The
 * compiler puts the runtime last on the linker's command line, so the rest of the module's code is
 * the runtime's. */
static uintptr_t static_runtime_start(const struct image *image) {
    uintptr_t personality = eh_frame_find_personality(image, is_large_function);
    /* Other languages have personality routines too, but only a C++ runtime has this class. */
    if (!personality || !destructor_of(image, "N10__cxxabiv117__class_type_infoE")) return 0;
    uintptr_t start = personality - BEFORE_PERSONALITY;
    /* In a game without exceptions, the streams and locales come first. */
    static const char *const classes[] = {"St8ios_base", "NSt6locale5facetE"};
    for (size_t i = 0; i < COUNT_OF(classes); i++) {
        uintptr_t destructor = destructor_of(image, classes[i]);
        if (image_segment_at(image, destructor, PF_X)) start = min_size(start, destructor);
    }
    return start;
}

struct function {
    struct range code; /* in the file's own addresses */
    enum role role;
};

/* The roles in one build of one file, wherever it is loaded. It never changes once listed. */
struct index {
    const struct index *next;
    uint64_t identity;
    unsigned traits;
    enum role usual;         /* the role of code that is not in `functions` */
    uintptr_t runtime_start; /* in a stripped file with a C++ runtime, where that begins */
    uintptr_t finalize_at;   /* where it has the address of __cxa_finalize, or 0 */
    struct array functions;  /* those whose role is not `usual`, in address order */
};

/* A list that is only ever added to. Threads that race may both index a module. Sequentially
 * consistent. */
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

/* A plugin that was opened with RTLD_DEEPBIND calls libc's __cxa_finalize, and not Sumac's. */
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
