/* The game's types, read from DWARF as they are needed. A type that many units or modules describe
 * is one `struct type`, so types are compared by pointer. Every text is interned. */
#pragma once

#include "reader/sites.h"

enum type_kind {
    TYPE_OPAQUE, /* a union, or a class that has no definition: anything may be in it */
    TYPE_INTEGER,
    TYPE_FLOAT,
    TYPE_POINTER, /* or a reference */
    TYPE_ARRAY,
    TYPE_RECORD,
};

/* A member of a record, or of one of its bases. */
struct field {
    uint64_t offset;
    struct type *type;
    const char *name;   /* NULL for an unnamed member, and for a base that is kept whole */
    struct type *owner; /* the record that declares it */
};

struct type {
    enum type_kind kind;
    uint64_t key;
    const char *name;      /* short; never NULL */
    const char *full_name; /* of a class, as its compiler wrote it; otherwise `name` */
    uint64_t size;         /* 0 if it is unknown */
    struct type *element;  /* of an array or a pointer; NULL for void and for functions */
    bool is_standard;      /* a class of the standard library */
    Dwarf_Die die;         /* of a class that has a definition */
    struct module *module;

    /* Set by type_load. */
    enum { TYPE_UNLOADED, TYPE_LOADING, TYPE_LOADED } state;
    uint64_t alignment;
    unsigned depth;        /* greater than the depth of any type inside this one */
    GArray *fields;        /* in order of offset; without members that are empty */
    GArray *bases;         /* of struct field, including indirect bases */
    GArray *virtual_bases; /* the bases whose offsets are not known yet; see types_of_vtable */
    bool has_vtable;
    bool has_unknown_base;
    bool has_destructor; /* if so, new[] puts a count before the elements */
    bool is_flexible;    /* it ends in an array that may run to the end of its block */

    GArray *extensions;          /* cached by type_extensions */
    struct container *container; /* cached by containers.c, and freed with the type */
};

struct types *types_new(const struct sites *sites);
void types_free(struct types *types);

/* The type of the variable that has this symbol, or NULL. It is loaded. */
struct type *types_of_variable(struct types *types, struct module *module,
                               const struct symbol *symbol, bool is_tls);

/* The class whose objects start with this vtable pointer, or NULL. The class is loaded, and is
 * opaque if it has no definition. This also places the class's virtual bases, since only a vtable
 * says where they are. */
struct type *types_of_vtable(struct types *types, struct address vtable);

/* Loads `type` and all that it contains by value, and returns it. `type` may be NULL. */
struct type *type_load(struct types *types, struct type *type);

/* A template's type argument, loaded; NULL if it is unknown. `number` starts at 0, and counts only
 * the arguments that are types. */
struct type *type_argument(struct types *types, struct type *type, unsigned number);

/* The loaded type for the bytes of a string whose class has no definition. */
struct type *types_char(struct types *types);

/* The sizes, as uint64_t, of the larger classes that start with this one. */
const GArray *type_extensions(struct types *types, struct type *type);

/* A place in an object of a loaded type. */
struct cursor {
    struct type *type; /* NULL in padding */
    uint64_t offset;
    const struct field *field; /* the last field that was entered, or NULL */
    bool is_element;           /* the last step was into an array */
};

/* Steps into the member or the element that contains the cursor. Returns false if there is none. */
bool cursor_enter(struct cursor *cursor);
