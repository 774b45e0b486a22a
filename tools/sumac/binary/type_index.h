/* Finds the variables and the class definitions in a module's DWARF. Building the index reads every
 * unit once, but skips inlined code and the members of the standard library's classes. */
#pragma once

#include <elfutils/libdw.h>
#include <glib.h>
#include <stdbool.h>

/* `shared` is the module's dwz file, or NULL. */
struct type_index *type_index_new(Dwarf *dwarf, Dwarf *shared);
void type_index_free(struct type_index *index);

/* Returns the variable that starts at an address, or NULL. With `is_tls`, `address` is an offset in
 * the module's TLS block. */
Dwarf_Die *type_index_variable(const struct type_index *index, uint64_t address, bool is_tls);

struct definition {
    uint64_t name_hash, shape;
    Dwarf_Die die;
    bool is_ambiguous; /* different classes have this name, as may happen in C */
};

/* Returns the definition of a class, or NULL. `name` includes its scopes, and may be spelt as gcc,
 * clang or the demangler spells it. */
const struct definition *type_index_definition(const struct type_index *index, const char *name);

/* Whether any ambiguous class has this name. A bare name is one without scopes. */
bool type_index_is_ambiguous(const struct type_index *index, const char *bare_name);

/* Appends to `sizes`, as uint64_t, the size of each class that extends the class `bare_name`,
 * directly or not. A class extends its base and its first member. The standard library's classes do
 * not count. */
void type_index_add_extensions(const struct type_index *index, const char *bare_name,
                               GArray *sizes);

/* A DIE's name with its namespaces and classes, or NULL. The caller frees it. */
char *type_index_full_name(struct type_index *index, Dwarf_Die *die);

/* Hashes a name with its scopes, so that different spellings of the name have the same hash. */
uint64_t type_name_hash(const char *name);

/* Hashes a class's size and members. Every definition of one class has the same hash, and two
 * different classes of the same name rarely do. */
uint64_t record_shape(Dwarf_Die *record);

static inline uint64_t hash_together(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * 0x9e3779b97f4a7c15u + 1;
    return hash ^ hash >> 32;
}

bool die_is_record(Dwarf_Die *die);

/* Whether the DIE is a base class or a non-static data member. */
bool die_is_part(Dwarf_Die *die);

/* Returns `fallback` unless the DIE has the attribute as a constant. */
uint64_t die_number(Dwarf_Die *die, unsigned attribute, uint64_t fallback);

/* Finds a DIE's type, without typedefs and qualifiers. Returns false for void. Unless `name` is
 * NULL, it is set to the type's bare name, or for an unnamed type to the name of its typedef. */
bool die_plain_type(Dwarf_Die *die, Dwarf_Die *type, const char **name);
