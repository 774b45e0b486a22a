/* Finds the variables and the definitions of classes in a module's DWARF. Building the index reads
 * every unit once, but passes over code and over the insides of the standard library's classes. */
#pragma once

#include <elfutils/libdw.h>
#include <glib.h>
#include <stdbool.h>

/* `shared` is the module's dwz file, or NULL. */
struct type_index *type_index_new(Dwarf *dwarf, Dwarf *shared);
void type_index_free(struct type_index *index);

/* The variable that starts at an address, or for a thread-local at an offset; NULL if none. */
Dwarf_Die *type_index_variable(const struct type_index *index, uint64_t address, bool is_tls);

struct definition {
    uint64_t name_hash, shape;
    Dwarf_Die die;
    bool is_ambiguous; /* different classes have this name, as may happen in C */
};

/* `name` has its scopes, and is spelt as either compiler or the demangler does. NULL if none. */
const struct definition *type_index_definition(const struct type_index *index, const char *name);

/* Whether any ambiguous class has this name, which is without scopes. */
bool type_index_is_ambiguous(const struct type_index *index, const char *bare_name);

/* Appends the sizes, as uint64_t, of the classes that start with one of this name, as their base or
 * their first member, at any depth. The standard library's own do not count. */
void type_index_add_extensions(const struct type_index *index, const char *bare_name,
                               GArray *sizes);

/* A DIE's name with its namespaces and classes, or NULL. The caller frees it. */
char *type_index_full_name(struct type_index *index, Dwarf_Die *die);

/* Equal for the spellings of one name. */
uint64_t type_name_hash(const char *name);

/* Equal for the definitions of one class, and rarely for two classes of the same name. */
uint64_t record_shape(Dwarf_Die *record);

static inline uint64_t hash_together(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * 0x9e3779b97f4a7c15u + 1;
    return hash ^ hash >> 32;
}

bool die_is_record(Dwarf_Die *die);

/* Whether it is a base or a member that takes room in its class. */
bool die_is_part(Dwarf_Die *die);

/* Returns `fallback` unless the DIE has the attribute as a constant. */
uint64_t die_number(Dwarf_Die *die, unsigned attribute, uint64_t fallback);

/* Finds a DIE's type, without typedefs and qualifiers. Returns false for void. `name`, unless it is
 * NULL, is set to the type's name without scopes, or if it has none to that of its typedef. */
bool die_plain_type(Dwarf_Die *die, Dwarf_Die *type, const char **name);
