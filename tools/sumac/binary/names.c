#include "binary/names.h"

#include "common/text.h"

#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif
#include <stdlib.h>
#include <string.h>

/* A longer class name loses its template arguments, so that it fits in a row of a report. */
enum { LONGEST_WHOLE_CLASS = 60 };

/* Returns the hash that ends a symbol in Rust's legacy mangling, or NULL. */
static const char *rust_hash(const char *symbol) {
    enum { DIGITS = 16 };
    for (const char *at = symbol; (at = strstr(at, "17h")); at++) {
        const char *digits = at + strlen("17h");
        if (strspn(digits, "0123456789abcdef") == DIGITS && digits[DIGITS] == 'E') return at;
    }
    return NULL;
}

/* A '.' starts the suffix of a compiler's clone, such as .isra.0, and an '@' starts a symbol
 * version. Rust's symbols also have dots before their hash, so the search starts at the hash. */
static size_t length_without_suffix(const char *symbol) {
    const char *last_part = rust_hash(symbol) ?: symbol;
    return (size_t)(last_part - symbol) + strcspn(last_part, ".@");
}

static char *demangle(const char *symbol, int options) {
    g_autofree char *bare = g_strndup(symbol, length_without_suffix(symbol));
    if (!*bare) return g_strdup(symbol);
    char *demangled = cplus_demangle(bare, DMGL_AUTO | DMGL_ANSI | options);
    GString *name = g_string_new(demangled ? demangled : bare);
    free(demangled);
    if (!options) g_string_replace(name, "[abi:cxx11]", "", 0);
    return g_string_free(name, false);
}

char *name_demangle(const char *symbol) {
    return demangle(symbol, 0);
}

char *name_with_parameters(const char *symbol) {
    return demangle(symbol, DMGL_PARAMS);
}

/* Returns the length of an operator's name such as "operator<<" at `text`, or 0. Its angle brackets
 * must not be taken for a template's. */
static size_t operator_length(const char *text) {
    static const char *const operators[] = {"operator<=>", "operator<<", "operator>>",
                                            "operator->",  "operator<",  "operator>"};
    if (*text != 'o') return 0;
    for (size_t i = 0; i < G_N_ELEMENTS(operators); i++)
        if (g_str_has_prefix(text, operators[i])) return strlen(operators[i]);
    return 0;
}

static char *without_inner_namespaces(GString *name) {
    g_string_replace(name, "std::__cxx11::", "std::", 0);
    g_string_replace(name, "std::__1::", "std::", 0);
    g_string_replace(name, "std::basic_string<>", "std::string", 0);
    g_string_replace(name, "(anonymous namespace)::", "", 0);
    return g_string_free(name, false);
}

char *name_shorten(const char *name) {
    GString *out = g_string_new(NULL);
    unsigned depth = 0;
    if (*name == '<') g_string_append_c(out, *name++); /* Rust's <Type as Trait>::method */
    while (*name) {
        size_t length = MAX(operator_length(name), 1);
        if (*name == '>' && depth) depth--;
        if (!depth) g_string_append_len(out, name, (gssize)length);
        if (*name == '<') depth++;
        name += length;
    }
    return without_inner_namespaces(out);
}

/* The length of a template's argument, up to the comma or the bracket that ends it. */
static size_t argument_length(const char *argument) {
    size_t length = 0;
    for (int depth = 0; argument[length] && (depth || !strchr(",>", argument[length])); length++)
        depth +=
            (strchr("<(", argument[length]) != NULL) - (strchr(">)", argument[length]) != NULL);
    return length;
}

char *name_made_shared(const char *control_block) {
    static const char prefix[] = "std::_Sp_counted_ptr_inplace<";
    if (!g_str_has_prefix(control_block, prefix)) return NULL;
    const char *object = control_block + strlen(prefix);
    return g_strndup(object, argument_length(object));
}

char *name_of_type(const char *name) {
    static const char *const defaults[] = {", std::allocator<",
                                           ", std::char_traits<",
                                           ", std::less<",
                                           ", std::hash<",
                                           ", std::equal_to<",
                                           ", std::default_delete<",
                                           ", (__gnu_cxx::_Lock_policy)",
                                           ", __gnu_cxx::_S_",
                                           NULL};
    static const char *const spellings[][2] = {{"std::__cxx11::", "std::"},
                                               {"std::__1::", "std::"},
                                               {"(anonymous namespace)::", ""},
                                               {"function()::", ""},
                                               {" >", ">"},
                                               {" *", "*"},
                                               {"std::basic_string<char>", "std::string"},
                                               {"std::basic_string<wchar_t>", "std::wstring"},
                                               {"long long unsigned int", "unsigned long long"},
                                               {"long unsigned int", "unsigned long"},
                                               {"short unsigned int", "unsigned short"},
                                               {"long int", "long"},
                                               {"short int", "short"}};
    GString *text = g_string_new(NULL);
    while (*name) {
        if (*name == ',' && starts_with_any(name, defaults))
            name += 1 + argument_length(name + 1);
        else
            g_string_append_c(text, *name++);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++)
        g_string_replace(text, spellings[i][0], spellings[i][1], 0);
    if (text->len <= LONGEST_WHOLE_CLASS) return g_string_free(text, false);
    g_autofree char *whole = g_string_free(text, false);
    return name_shorten(whole);
}

char *name_shorten_class(const char *name) {
    /* A block from make_shared is named after the object in it, not after its control block. */
    g_autofree char *held = name_made_shared(name);
    if (held) {
        g_autofree char *shortened = name_shorten_class(held);
        return g_strconcat("shared ", shortened, NULL);
    }
    if (strlen(name) > LONGEST_WHOLE_CLASS) return name_shorten(name);
    return without_inner_namespaces(g_string_new(name));
}

/* True for a method of a GlobalAlloc, and for an entry point that rustc generates for
 * #[global_allocator]. Debug information may give an inlined method only its bare name, but such a
 * method is always inside an entry point. Newer compilers put the entry points in the namespace
 * __rustc. */
static bool is_rust_allocator(const char *function) {
    static const char *const entry_points[] = {
        "__rust_alloc",   "__rust_alloc_zeroed", "__rust_realloc",
        "__rust_dealloc", "__rg_alloc",          "__rg_alloc_zeroed",
        "__rg_realloc",   "__rg_dealloc",        NULL};
    const char *colon = strrchr(function, ':');
    return strstr(function, "core::alloc::global::GlobalAlloc") ||
           g_strv_contains(entry_points, colon ? colon + 1 : function);
}

bool name_is_allocator(const char *function) {
    static const char *const names[] = {
        "malloc",   "calloc", "realloc", "reallocarray", "posix_memalign", "aligned_alloc",
        "memalign", "valloc", "pvalloc", "strdup",       "strndup",        NULL};
    static const char *const prefixes[] = {
        "SDL_malloc",    "SDL_calloc",        "SDL_realloc", "SDL_strdup", "SDL_strndup",
        "SDL_SIMDAlloc", "SDL_aligned_alloc", "sumac_",      "sumac::",    NULL};
    if (!function) return false;
    return g_strv_contains(names, function) || starts_with_any(function, prefixes) ||
           g_str_has_suffix(function, "operator new") ||
           g_str_has_suffix(function, "operator new[]") || is_rust_allocator(function);
}

/* The name of a trait's method has two paths, as in <Type as Trait>::method. The method is the
 * game's if either path starts with a crate outside the standard library. */
bool name_is_rusts_own(const char *symbol, const char *shortened) {
    static const char other_crate[] = "(?<![\\w:])(?!(std|core|alloc|hashbrown)::)\\w+::";
    bool is_rust = g_str_has_prefix(symbol, "_R") || rust_hash(symbol);
    return is_rust && strstr(shortened, "::") &&
           !g_regex_match_simple(other_crate, shortened, G_REGEX_RAW, 0);
}
