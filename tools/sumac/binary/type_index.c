#include "binary/type_index.h"

#include "binary/debug_info.h"

#include <dwarf.h>
#include <string.h>

/* The limit on nested scopes and on chains of typedefs. Only damaged DWARF goes deeper, and it may
 * have a loop. */
enum { DEEPEST = 64 };

/* The hash of the global scope, and the one hash that stands for the scope of every function.
 * Compilers and the demangler spell a function's name too differently for it to be hashed. */
enum { GLOBAL_SCOPE = 1, LOCAL_SCOPE };

struct variable_entry {
    uint64_t key;
    Dwarf_Die die;
};

struct extension {
    const char *name;
    uint64_t size;
};

struct type_index {
    GHashTable *variables;   /* struct variable_entry */
    GHashTable *definitions; /* struct definition */
    GHashTable *ambiguous;   /* the names, without scopes, of the ambiguous classes */
    GHashTable *extensions;  /* by bare name: an array of struct extension */
    GHashTable *name_hashes; /* by a name's address; the linker merges equal strings */
    const char *visited;     /* the address of the last DIE of this unit that was indexed */
    GHashTable *children;    /* by the address of a DIE: an array of its children; on first use */
};

bool die_is_record(Dwarf_Die *die) {
    int tag = dwarf_tag(die);
    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

bool die_is_part(Dwarf_Die *die) {
    int tag = dwarf_tag(die);
    return tag == DW_TAG_inheritance ||
           (tag == DW_TAG_member && !dwarf_hasattr(die, DW_AT_declaration));
}

uint64_t die_number(Dwarf_Die *die, unsigned attribute, uint64_t fallback) {
    Dwarf_Attribute found;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr(die, attribute, &found), &number) ? fallback : number;
}

/* Replaces a DIE with the one that an attribute refers to. */
static bool follow(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Die found;
    if (!dwarf_formref_die(dwarf_attr(die, name, &attribute), &found)) return false;
    *die = found;
    return true;
}

bool die_plain_type(Dwarf_Die *die, Dwarf_Die *type, const char **name) {
    const char *alias = NULL;
    Dwarf_Attribute attribute;
    for (int step = 0; step < DEEPEST; step++, die = type) {
        if (!dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type)) break;
        follow(type, DW_AT_signature);
        int tag = dwarf_tag(type);
        if (tag == DW_TAG_typedef) {
            alias = dwarf_diename(type);
        } else if (tag != DW_TAG_const_type && tag != DW_TAG_volatile_type &&
                   tag != DW_TAG_restrict_type && tag != DW_TAG_atomic_type) {
            if (name) *name = dwarf_diename(type) ?: alias;
            return true;
        }
    }
    return false;
}

static uint64_t hash_bytes(uint64_t hash, const char *text, size_t length) {
    for (size_t i = 0; i < length; i++) hash = hash_together(hash, (unsigned char)text[i]);
    return hash;
}

static bool is_word(const char *text, size_t length, const char *word) {
    return strlen(word) == length && !memcmp(text, word, length);
}

/* Hashes one part of a name, between two "::". gcc, clang and the demangler spell a name
 * differently, so the hash ignores:
 * - spaces, "const" and "int";
 * - the order of "long", "short" and "unsigned";
 * - the suffixes of numbers;
 * - the last argument of a shared_ptr's control block, which is an enum. */
static uint64_t hash_part(const char *at, const char *end) {
    if (g_str_has_prefix(at, "_Sp_counted")) end = g_strrstr_len(at, end - at, ", ") ?: end;
    uint64_t hash = 0, modifiers = 0;
    while (at < end) {
        size_t length = 0;
        while (at + length < end && (g_ascii_isalnum(at[length]) || at[length] == '_')) length++;
        if (!length) {
            if (*at != ' ') hash = hash_together(hash + modifiers, (unsigned char)*at);
            if (*at++ != ' ') modifiers = 0;
            continue;
        }
        if (g_ascii_isdigit(*at))
            hash = hash_bytes(hash, at, strspn(at, "0123456789"));
        else if (is_word(at, length, "unsigned") || is_word(at, length, "long") ||
                 is_word(at, length, "short"))
            modifiers += hash_bytes(0, at, length);
        else if (!is_word(at, length, "int") && !is_word(at, length, "const"))
            hash = hash_bytes(hash, at, length);
        at += length;
    }
    return hash + modifiers;
}

uint64_t type_name_hash(const char *name) {
    uint64_t hash = GLOBAL_SCOPE;
    bool is_function = false;
    int depth = 0;
    for (const char *part = name, *at = name;; at++) {
        if (!*at) return hash_together(hash, hash_part(part, at));
        is_function |= *at == '(' && !depth && at > part;
        depth += (*at == '<' || *at == '(') - (*at == '>' || *at == ')');
        if (depth || at[0] != ':' || at[1] != ':') continue;
        is_function |= is_word(part, (size_t)(at - part), "main");
        hash = is_function ? LOCAL_SCOPE : hash_together(hash, hash_part(part, at));
        is_function = false;
        part = ++at + 1;
    }
}

/* Units may spell the arguments of a template differently. */
static uint64_t hash_without_arguments(uint64_t hash, const char *name) {
    return name ? hash_bytes(hash, name, strcspn(name, "<")) : hash;
}

uint64_t record_shape(Dwarf_Die *record) {
    uint64_t hash = die_number(record, DW_AT_byte_size, 0);
    const char *name = dwarf_diename(record);
    if (name && strchr(name, '<')) return hash;
    Dwarf_Die part, type;
    FOR_EACH_CHILD(&part, record) {
        if (!die_is_part(&part) || dwarf_hasattr(&part, DW_AT_artificial)) continue;
        hash = hash_without_arguments(hash, dwarf_diename(&part));
        if (!dwarf_hasattr(&part, DW_AT_bit_size))
            hash = hash_together(hash, die_number(&part, DW_AT_data_member_location, 0));
        type = part;
        for (int step = 0; step < DEEPEST && die_plain_type(&type, &type, &name); step++) {
            int tag = dwarf_tag(&type);
            if (die_is_record(&type)) hash = hash_without_arguments(hash, name);
            if (tag != DW_TAG_pointer_type && tag != DW_TAG_array_type) break;
            hash = hash_together(hash, (uint64_t)tag);
        }
    }
    return hash;
}

/* With type units, a class may be only a reference to its unit, and have no name of its own. */
static const char *scope_name(Dwarf_Die *scope) {
    Dwarf_Die named = *scope;
    if (dwarf_tag(scope) == DW_TAG_namespace)
        return dwarf_diename(scope) ?: "(anonymous namespace)";
    follow(&named, DW_AT_signature);
    return dwarf_diename(&named);
}

/* Returns the last child of `parent` that starts at or before `die` and can be a scope, or NULL. If
 * any child contains `die`, this one does. */
static Dwarf_Die *child_around(struct type_index *index, Dwarf_Die *parent, const Dwarf_Die *die) {
    GArray *children = g_hash_table_lookup(index->children, parent->addr);
    if (!children) {
        children = g_array_new(false, false, sizeof(Dwarf_Die));
        g_hash_table_insert(index->children, parent->addr, children);
        Dwarf_Die child;
        FOR_EACH_CHILD(&child, parent) {
            int tag = dwarf_tag(&child);
            if (tag == DW_TAG_enumeration_type || tag == DW_TAG_namespace ||
                tag == DW_TAG_subprogram || die_is_record(&child))
                g_array_append_val(children, child);
        }
    }
    guint low = 0, high = children->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if ((char *)g_array_index(children, Dwarf_Die, middle).addr <= (char *)die->addr)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &g_array_index(children, Dwarf_Die, low - 1) : NULL;
}

char *type_index_full_name(struct type_index *index, Dwarf_Die *die) {
    if (!dwarf_diename(die)) return NULL;
    GString *name = g_string_new(dwarf_diename(die));
    Dwarf_Die inner = *die, unit;
    for (int step = 0; step < DEEPEST; step++) {
        follow(&inner, DW_AT_specification);
        Dwarf_Die *scope = dwarf_diecu(&inner, &unit, NULL, NULL), *parent = NULL;
        for (int depth = 0; scope && depth < DEEPEST; depth++) {
            scope = child_around(index, scope, &inner);
            if (!scope || scope->addr == inner.addr) break;
            parent = scope;
            if (dwarf_tag(scope) == DW_TAG_subprogram) break;
        }
        if (!parent) break;
        bool is_local = dwarf_tag(parent) == DW_TAG_subprogram;
        g_string_prepend(name, is_local ? "()::" : "::");
        g_string_prepend(name, is_local ? "function" : scope_name(parent) ?: "");
        if (is_local) break;
        inner = *parent;
    }
    return g_string_free(name, false);
}

static uint64_t variable_key(uint64_t address, bool is_tls) {
    return address << 1 | is_tls;
}

/* Reads the operand of a location's first operation. Split DWARF keeps the operand in a separate
 * table. */
static bool first_operand(Dwarf_Attribute *location, Dwarf_Op *first, uint64_t *operand) {
    Dwarf_Attribute entry;
    *operand = first->number;
    if (first->atom == DW_OP_addr || first->atom == DW_OP_const4u || first->atom == DW_OP_const8u)
        return true;
    return !dwarf_getlocation_attr(location, first, &entry) &&
           (!dwarf_formaddr(&entry, operand) || !dwarf_formudata(&entry, operand));
}

/* Tells from a location's first byte whether it can be a global's or a thread-local's. libdw keeps
 * every location that it decodes, so decoding those of local variables would waste memory. */
static bool has_fixed_place(Dwarf_Attribute *location) {
    static const unsigned char operations[] = {
        DW_OP_addr,    DW_OP_addrx,  DW_OP_GNU_addr_index, DW_OP_const4u,
        DW_OP_const8u, DW_OP_constx, DW_OP_GNU_const_index};
    Dwarf_Block block;
    return !dwarf_formblock(location, &block) && block.length &&
           memchr(operations, block.data[0], sizeof operations);
}

static void add_variable(struct type_index *index, Dwarf_Die *die) {
    Dwarf_Attribute location;
    Dwarf_Op *operations;
    size_t count;
    uint64_t address;
    if (!dwarf_attr(die, DW_AT_location, &location) || !has_fixed_place(&location) ||
        dwarf_getlocation(&location, &operations, &count) || !count || count > 2 ||
        !first_operand(&location, operations, &address))
        return;
    bool is_tls = count == 2 && (operations[1].atom == DW_OP_form_tls_address ||
                                 operations[1].atom == DW_OP_GNU_push_tls_address);
    if (count == 2 && !is_tls) return;
    struct variable_entry entry = {variable_key(address, is_tls), *die};
    if (!g_hash_table_contains(index->variables, &entry))
        g_hash_table_add(index->variables, g_memdup2(&entry, sizeof entry));
}

/* Records `record` as an extension of each class that it starts with, as a base or a first
 * member. */
static void add_extension(struct type_index *index, Dwarf_Die *record, const char *name) {
    Dwarf_Die part, type;
    const char *first;
    FOR_EACH_CHILD(&part, record) {
        if (!die_is_part(&part)) continue;
        if (die_number(&part, DW_AT_data_member_location, 0)) return;
        if (!die_plain_type(&part, &type, &first) || !die_is_record(&type) || !first) continue;
        GArray *extensions = g_hash_table_lookup(index->extensions, first);
        if (!extensions) {
            extensions = g_array_new(false, false, sizeof(struct extension));
            g_hash_table_insert(index->extensions, (void *)first, extensions);
        }
        struct extension extension = {name, die_number(record, DW_AT_byte_size, 0)};
        g_array_append_val(extensions, extension);
    }
}

struct scope {
    uint64_t hash;
    int depth;
    bool is_standard;
};

static uint64_t hash_in(struct type_index *index, struct scope scope, const char *name) {
    uint64_t *hash = g_hash_table_lookup(index->name_hashes, name);
    if (!hash) {
        hash = g_new(uint64_t, 1);
        *hash = hash_part(name, name + strlen(name));
        g_hash_table_insert(index->name_hashes, (void *)name, hash);
    }
    return hash_together(scope.hash, *hash);
}

static void add_definition(struct type_index *index, Dwarf_Die *die, const char *name,
                           struct scope inside) {
    struct definition new = {inside.hash, inside.is_standard ? 0 : record_shape(die), *die, false};
    struct definition *old = g_hash_table_lookup(index->definitions, &new);
    if (old && old->shape == new.shape) return;
    if (old) {
        old->is_ambiguous = true;
        g_hash_table_add(index->ambiguous, (void *)name);
    } else {
        g_hash_table_add(index->definitions, g_memdup2(&new, sizeof new));
    }
    if (!inside.is_standard && dwarf_tag(die) != DW_TAG_union_type) add_extension(index, die, name);
}

static void add_children(struct type_index *index, Dwarf_Die *parent, struct scope scope);

static void add_record(struct type_index *index, Dwarf_Die *die, struct scope scope) {
    const char *name = scope_name(die);
    if (!name) return;
    scope.hash = hash_in(index, scope, name);
    if (dwarf_hasattr(die, DW_AT_specification)) {
        g_autofree char *full = type_index_full_name(index, die);
        if (!full) return;
        scope.hash = type_name_hash(full);
        scope.is_standard = g_str_has_prefix(full, "std::");
    }
    if (dwarf_hasattr(die, DW_AT_byte_size) && !dwarf_hasattr(die, DW_AT_declaration))
        add_definition(index, die, name, scope);
    if (!scope.is_standard) add_children(index, die, scope);
}

/* Indexes an unnamed struct under the name of its typedef. No declaration can refer to such a
 * struct, so its hash has no scope. */
static void add_typedef(struct type_index *index, Dwarf_Die *die) {
    Dwarf_Die type = *die;
    if (follow(&type, DW_AT_type) && dwarf_tag(&type) == DW_TAG_structure_type &&
        !dwarf_hasattr(&type, DW_AT_name) && dwarf_diename(die))
        add_definition(
            index, &type, dwarf_diename(die),
            (struct scope){.hash = hash_in(index, (struct scope){0}, dwarf_diename(die))});
}

static void add_children(struct type_index *index, Dwarf_Die *parent, struct scope scope) {
    if (++scope.depth > DEEPEST) return;
    Dwarf_Die die;
    FOR_EACH_CHILD(&die, parent) {
        /* A damaged sibling link could make the walk visit a subtree twice at each level. */
        if ((const char *)die.addr <= index->visited) continue;
        index->visited = die.addr;
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_variable) {
            add_variable(index, &die);
        } else if (tag == DW_TAG_namespace) {
            const char *name = scope_name(&die);
            bool is_standard = scope.is_standard || !strcmp(name, "std");
            add_children(index, &die,
                         (struct scope){hash_in(index, scope, name), scope.depth, is_standard});
        } else if (tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block) {
            if (!scope.is_standard && !dwarf_hasattr(&die, DW_AT_declaration))
                add_children(index, &die, (struct scope){LOCAL_SCOPE, scope.depth, false});
        } else if (tag == DW_TAG_typedef) {
            if (scope.hash == GLOBAL_SCOPE) add_typedef(index, &die);
        } else if (die_is_record(&die)) {
            add_record(index, &die, scope);
        }
    }
}

/* Only C and C++ are indexed, because other languages give the same DIEs other meanings. A partial
 * unit that dwz made names no language, which dwarf_srclang returns as -1. */
static bool is_c_family(Dwarf_Die *unit) {
    /* Older versions of dwarf.h lack these three. */
    enum { CXX_17 = 0x2a, CXX_20, C_17 };
    static const int languages[] = {-1,
                                    DW_LANG_C89,
                                    DW_LANG_C,
                                    DW_LANG_C99,
                                    DW_LANG_C11,
                                    DW_LANG_C_plus_plus,
                                    DW_LANG_C_plus_plus_03,
                                    DW_LANG_C_plus_plus_11,
                                    DW_LANG_C_plus_plus_14,
                                    CXX_17,
                                    CXX_20,
                                    C_17};
    for (size_t i = 0; i < G_N_ELEMENTS(languages); i++)
        if (dwarf_srclang(unit) == languages[i]) return true;
    return false;
}

static void add_units(struct type_index *index, Dwarf *dwarf, bool follows_skeletons) {
    Dwarf_CU *at = NULL;
    Dwarf_Die die, split;
    uint8_t type;
    while (dwarf && dwarf_get_units(dwarf, at, &at, NULL, &type, &die, &split) == 0) {
        if (type == DW_UT_skeleton) {
            if (follows_skeletons && split.addr)
                add_units(index, dwarf_cu_getdwarf(split.cu), false);
        } else if (die.addr && is_c_family(&die)) {
            index->visited = die.addr;
            add_children(index, &die, (struct scope){GLOBAL_SCOPE, 0, false});
        }
    }
}

struct type_index *type_index_new(Dwarf *dwarf, Dwarf *shared) {
    struct type_index *index = g_new(struct type_index, 1);
    *index = (struct type_index){
        .variables = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
        .definitions = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
        .ambiguous = g_hash_table_new(g_str_hash, g_str_equal),
        .extensions =
            g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_array_unref),
        .name_hashes = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .children = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
    };
    add_units(index, dwarf, true);
    add_units(index, shared, false);
    g_clear_pointer(&index->name_hashes, g_hash_table_unref);
    return index;
}

void type_index_free(struct type_index *index) {
    if (!index) return;
    g_hash_table_unref(index->variables);
    g_hash_table_unref(index->definitions);
    g_hash_table_unref(index->ambiguous);
    g_hash_table_unref(index->extensions);
    g_hash_table_unref(index->children);
    g_free(index);
}

Dwarf_Die *type_index_variable(const struct type_index *index, uint64_t address, bool is_tls) {
    struct variable_entry *entry =
        g_hash_table_lookup(index->variables, &(uint64_t){variable_key(address, is_tls)});
    return entry ? &entry->die : NULL;
}

const struct definition *type_index_definition(const struct type_index *index, const char *name) {
    return g_hash_table_lookup(index->definitions, &(uint64_t){type_name_hash(name)});
}

bool type_index_is_ambiguous(const struct type_index *index, const char *bare_name) {
    return g_hash_table_contains(index->ambiguous, bare_name);
}

void type_index_add_extensions(const struct type_index *index, const char *bare_name,
                               GArray *sizes) {
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    g_ptr_array_add(pending, (void *)bare_name);
    for (guint i = 0; i < pending->len; i++) {
        const GArray *extensions = g_hash_table_lookup(index->extensions, pending->pdata[i]);
        for (guint j = 0; extensions && j < extensions->len; j++) {
            struct extension extension = g_array_index(extensions, struct extension, j);
            g_array_append_val(sizes, extension.size);
            if (g_hash_table_add(seen, (void *)extension.name))
                g_ptr_array_add(pending, (void *)extension.name);
        }
    }
}
