#include "stack/roles/names.h"

#include "base/text.h"
#include "format/libraries.h"

/* Each list is of prefixes, and ends with NULL. */
static const char *const libc_givers[] = {"strdup",   "strndup",        "wcsdup",
                                          "asprintf", "__asprintf_chk", "getline",
                                          "getdelim", "realpath",       NULL};

/* libc exports these, but asprintf grows its string through them. */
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

enum role role_of_name(const char *symbol, unsigned traits) {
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
