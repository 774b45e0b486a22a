#include "graph/typing/types.h"

#include "binary/names.h"
#include "binary/type_index.h"
#include "binary/type_info.h"
#include "format/libraries.h"
#include "symbols/lookup.h"

#include <dwarf.h>

/* Real types stay far below these limits. Damaged DWARF may loop, or double a class's fields at
 * each base. */
enum { DEEPEST = 200, MOST_FIELDS = 1 << 16, MOST_DIMENSIONS = 16 };
#define LARGEST_TYPE ((uint64_t)1 << 40)

struct types {
    const struct sites *sites;
    uint64_t word;
    GHashTable *by_key;   /* owns the types */
    GHashTable *by_die;   /* by the DIE's address */
    GHashTable *variants; /* by the DIE's address: what variant_of has cached */
    int depth;            /* of the recursion */
};

struct virtual_base {
    struct type *type;
    uint64_t derived_at; /* the offset of the object whose vtable holds the distance to this base */
    uint64_t slot; /* how many bytes before the vtable pointer's target that distance is stored */
};

static void type_free(void *pointer) {
    struct type *type = pointer;
    GArray *arrays[] = {type->fields, type->bases, type->virtual_bases, type->extensions};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        if (arrays[i]) g_array_unref(arrays[i]);
    g_free(type->container);
    g_free(type);
}

struct types *types_new(const struct sites *sites) {
    struct types *types = g_new(struct types, 1);
    *types = (struct types){sites,
                            sites->snapshot->process->pointer_size,
                            g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, type_free),
                            g_hash_table_new(NULL, NULL),
                            g_hash_table_new_full(NULL, NULL, NULL, g_free),
                            0};
    return types;
}

void types_free(struct types *types) {
    g_hash_table_unref(types->by_key);
    g_hash_table_unref(types->by_die);
    g_hash_table_unref(types->variants);
    g_free(types);
}

/* The module's index of types, or NULL without debug information. The runtime's debug information
 * is not read: its types are not the game's, and reading it would take longer than a small game's
 * whole report. */
static struct type_index *index_of(struct module *module) {
    return module->traits & (LIBRARY_RUNTIME | LIBRARY_NEVER_A_SITE | LIBRARY_SUMAC)
               ? NULL
               : module_types(module);
}

/* Returns the known type with the key, kind and size of `new`. If there is none, adds a copy of
 * `new`. */
static struct type *intern(struct types *types, struct type new) {
    new.key = hash_together(hash_together(new.key, new.kind), new.size);
    struct type *type = g_hash_table_lookup(types->by_key, &new.key);
    if (type) return type;
    type = g_memdup2(&new, sizeof new);
    g_hash_table_insert(types->by_key, &type->key, type);
    return type;
}

static const char *intern_text(char *text) {
    g_autofree char *owned = text;
    return g_intern_string(owned);
}

static struct type *named(struct types *types, enum type_kind kind, const char *full_name,
                          uint64_t size, uint64_t shape) {
    uint64_t key = hash_together(type_name_hash(full_name), shape);
    struct type *type = intern(types, (struct type){.kind = kind, .key = key, .size = size});
    if (type->name) return type;
    type->full_name = g_intern_string(full_name);
    type->name = intern_text(name_of_type(full_name));
    type->is_standard =
        g_str_has_prefix(full_name, "std::") || g_str_has_prefix(full_name, "__gnu_cxx::");
    return type;
}

static struct type *unknown(struct types *types) {
    return named(types, TYPE_OPAQUE, "void", 0, 0);
}

struct type *types_char(struct types *types) {
    return type_load(types, named(types, TYPE_INTEGER, "char", 1, 0));
}

static struct type *pointer_to(struct types *types, struct type *element) {
    struct type *type = intern(types, (struct type){.kind = TYPE_POINTER,
                                                    .key = element ? element->key : 0,
                                                    .size = types->word,
                                                    .element = element});
    if (!type->name)
        type->name = type->full_name =
            intern_text(g_strconcat(element ? element->name : "void", "*", NULL));
    return type;
}

static struct type *array_of(struct types *types, struct type *element, uint64_t count) {
    if (!element->size || count > LARGEST_TYPE / element->size) return unknown(types);
    struct type *type = intern(types, (struct type){.kind = TYPE_ARRAY,
                                                    .key = element->key,
                                                    .size = count * element->size,
                                                    .element = element});
    if (type->name) return type;
    const struct type *innermost = element;
    while (innermost->kind == TYPE_ARRAY) innermost = innermost->element;
    type->name = type->full_name =
        intern_text(g_strdup_printf("%s[%" G_GUINT64_FORMAT "]%s", innermost->name, count,
                                    element->name + strlen(innermost->name)));
    return type;
}

static struct type *type_of(struct types *types, struct module *module, Dwarf_Die *user);

static struct type *read_array(struct types *types, struct module *module, Dwarf_Die *die) {
    uint64_t counts[MOST_DIMENSIONS];
    size_t dimensions = 0;
    Dwarf_Die range;
    FOR_EACH_CHILD(&range, die) {
        if (dimensions == MOST_DIMENSIONS) return unknown(types);
        uint64_t last = die_number(&range, DW_AT_upper_bound, UINT64_MAX);
        counts[dimensions++] = die_number(&range, DW_AT_count, last == UINT32_MAX ? 0 : last + 1);
    }
    struct type *type = type_of(types, module, die) ?: unknown(types);
    while (dimensions) type = array_of(types, type, counts[--dimensions]);
    return type;
}

/* A hash that tells apart records which look alike but mention different classes of one name, such
 * as the vector<Node> of two files. It is 0 unless an ambiguous class is mentioned. */
static uint64_t variant_of(struct types *types, struct type_index *index, Dwarf_Die *record,
                           bool with_members) {
    uint64_t *known = with_members ? NULL : g_hash_table_lookup(types->variants, record->addr);
    if (known || types->depth > DEEPEST) return known ? *known : 0;
    uint64_t variant = 0;
    if (!with_members)
        g_hash_table_insert(types->variants, record->addr, known = g_new0(uint64_t, 1));
    types->depth++;
    Dwarf_Die child, type;
    FOR_EACH_CHILD(&child, record) {
        if (dwarf_tag(&child) == DW_TAG_GNU_template_parameter_pack)
            variant += variant_of(types, index, &child, false);
        if (dwarf_tag(&child) != DW_TAG_template_type_parameter &&
            !(with_members && die_is_part(&child)))
            continue;
        const char *name = NULL;
        type = child;
        for (int step = 0; step < MOST_DIMENSIONS && !die_is_record(&type); step++)
            if (!die_plain_type(&type, &type, &name)) break;
        if (!die_is_record(&type) || !name || !dwarf_hasattr(&type, DW_AT_byte_size)) continue;
        if (type_index_is_ambiguous(index, name)) variant += record_shape(&type);
        if (strchr(name, '<')) variant += variant_of(types, index, &type, false);
    }
    types->depth--;
    if (known) *known = variant;
    return variant;
}

static struct type *defined(struct types *types, struct module *module, Dwarf_Die *die,
                            const char *full_name) {
    uint64_t size = die_number(die, DW_AT_byte_size, 0);
    if (!size || size > LARGEST_TYPE) return named(types, TYPE_OPAQUE, full_name, 0, 0);
    uint64_t shape = record_shape(die) + variant_of(types, index_of(module), die, true);
    struct type *type =
        named(types, dwarf_tag(die) == DW_TAG_union_type ? TYPE_OPAQUE : TYPE_RECORD, full_name,
              size, shape);
    if (!type->module) {
        type->die = *die;
        type->module = module;
    }
    return type;
}

/* Resolves a class that is only declared. Takes the definition in `module`, or else the one that
 * all other modules agree on. The type is opaque if there is no such definition. */
static struct type *declared(struct types *types, struct module *module, const char *full_name) {
    struct type *opaque = named(types, TYPE_OPAQUE, full_name, 0, 0);
    const struct definition *found =
        index_of(module) ? type_index_definition(index_of(module), full_name) : NULL;
    size_t others = found ? 0 : types->sites->snapshot->modules.count;
    for (size_t i = 0; i < others; i++) {
        struct module *other = types->sites->modules[i];
        const struct definition *there =
            index_of(other) ? type_index_definition(index_of(other), full_name) : NULL;
        if (!there) continue;
        if (there->is_ambiguous || (found && found->shape != there->shape)) return opaque;
        found = there;
        module = other;
    }
    if (!found || found->is_ambiguous) return opaque;
    Dwarf_Die die = found->die;
    g_autofree char *own_name = type_index_full_name(index_of(module), &die);
    return defined(types, module, &die, own_name ?: full_name);
}

static struct type *read_type(struct types *types, struct module *module, Dwarf_Die *die,
                              const char *name) {
    int tag = dwarf_tag(die);
    uint64_t size = MIN(die_number(die, DW_AT_byte_size, 0), LARGEST_TYPE);
    if (tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
        tag == DW_TAG_rvalue_reference_type)
        return pointer_to(types, type_of(types, module, die));
    if (tag == DW_TAG_array_type) return read_array(types, module, die);
    if (tag == DW_TAG_base_type) {
        uint64_t encoding = die_number(die, DW_AT_encoding, 0);
        bool is_float = encoding == DW_ATE_float || encoding == DW_ATE_complex_float;
        return named(types, is_float ? TYPE_FLOAT : TYPE_INTEGER, name ?: "int", size, 0);
    }
    if (tag != DW_TAG_enumeration_type && !die_is_record(die)) return unknown(types);

    g_autofree char *full_name = type_index_full_name(index_of(module), die);
    if (tag == DW_TAG_enumeration_type)
        return named(types, TYPE_INTEGER, full_name ?: name ?: "unnamed enum", size, 0);
    if (dwarf_hasattr(die, DW_AT_declaration))
        return full_name ? declared(types, module, full_name) : unknown(types);
    const char *unnamed = tag == DW_TAG_union_type ? "unnamed union" : "unnamed struct";
    return defined(types, module, die, full_name ?: name ?: unnamed);
}

/* The type of a variable, a member, a pointer or the like; NULL for void. It is not loaded. */
static struct type *type_of(struct types *types, struct module *module, Dwarf_Die *user) {
    Dwarf_Die die;
    const char *name;
    if (!die_plain_type(user, &die, &name) || dwarf_tag(&die) == DW_TAG_subroutine_type)
        return NULL;
    /* A record with no name of its own takes that of the typedef by which it was reached. */
    bool is_cached = !die_is_record(&die) || dwarf_diename(&die);
    struct type *type = is_cached ? g_hash_table_lookup(types->by_die, die.addr) : NULL;
    if (type) return type;
    if (types->depth > DEEPEST) return unknown(types);
    types->depth++;
    type = read_type(types, module, &die, name);
    types->depth--;
    if (is_cached) g_hash_table_insert(types->by_die, die.addr, type);
    return type;
}

/* The DWARF expression for a virtual base's location reads its distance from the vtable: dup,
 * deref, a constant, minus, deref, plus. Returns the constant, or 0 for any other expression. */
static uint64_t virtual_base_slot(Dwarf_Die *inheritance) {
    enum { OPERATIONS = 6, CONSTANT = 2 };
    Dwarf_Attribute attribute;
    Dwarf_Op *operations;
    size_t count;
    if (dwarf_getlocation(dwarf_attr(inheritance, DW_AT_data_member_location, &attribute),
                          &operations, &count) ||
        count != OPERATIONS || operations[CONSTANT + 1].atom != DW_OP_minus)
        return 0;
    uint8_t atom = operations[CONSTANT].atom;
    return atom >= DW_OP_lit0 && atom <= DW_OP_lit31 ? (uint64_t)atom - DW_OP_lit0
                                                     : operations[CONSTANT].number;
}

/* The offset of a member or a base, or UINT64_MAX if it is not constant. DWARF 2 gives it as an
 * expression, and DWARF 4 gives a bit-field's offset in bits. */
static uint64_t offset_of(Dwarf_Die *part) {
    Dwarf_Attribute attribute;
    Dwarf_Op *operations;
    size_t count;
    if (!dwarf_attr(part, DW_AT_data_member_location, &attribute))
        return die_number(part, DW_AT_data_bit_offset, 0) / CHAR_BIT;
    bool is_constant = !dwarf_getlocation(&attribute, &operations, &count) && count == 1 &&
                       operations->atom == DW_OP_plus_uconst;
    return is_constant ? operations->number : UINT64_MAX;
}

/* A type that contains itself is damaged, and is taken as unknown. */
static struct type *load_part(struct types *types, struct type *part) {
    return part && type_load(types, part)->state == TYPE_LOADED ? part
                                                                : type_load(types, unknown(types));
}

static bool is_empty(const struct type *type) {
    return type->kind == TYPE_RECORD && !type->fields->len;
}

static void add_field(struct type *record, struct field field) {
    /* A virtual base is placed after its class is loaded. In damaged DWARF the base may contain
     * that class, which the test of `depth` rejects. */
    if (field.offset > record->size ||
        (record->state == TYPE_LOADED && field.type->depth >= record->depth))
        return;
    record->alignment = MAX(record->alignment, field.type->alignment);
    record->has_destructor |= field.type->has_destructor;
    if (!is_empty(field.type)) g_array_append_val(record->fields, field);
}

static void add_parts(struct types *types, struct type *record, struct type *owner, uint64_t at);

/* The members of a game's base class become fields of `record`. A base from the standard library
 * stays one field, so that a class derived from a container is seen to have that container. */
static void add_base(struct types *types, struct type *record, struct field base) {
    if (record->bases->len > MOST_FIELDS || types->depth > DEEPEST) return;
    g_array_append_val(record->bases, base);
    record->has_vtable |= base.type->has_vtable;
    record->has_unknown_base |= base.type->has_unknown_base || base.type->kind != TYPE_RECORD;
    if (base.type->kind != TYPE_RECORD || (base.type->is_standard && !record->is_standard))
        add_field(record, base);
    else
        add_parts(types, record, base.type, base.offset);
}

/* Adds the members and bases of `owner`, which is the record itself or a base at offset `at`. */
static void add_parts(struct types *types, struct type *record, struct type *owner, uint64_t at) {
    Dwarf_Die part;
    types->depth++;
    record->alignment = MAX(record->alignment, die_number(&owner->die, DW_AT_alignment, 1));
    FOR_EACH_CHILD(&part, &owner->die) {
        if (record->fields->len > MOST_FIELDS) break;
        const char *name = dwarf_diename(&part);
        if (name && *name == '~' && !dwarf_hasattr(&part, DW_AT_artificial))
            record->has_destructor = true;
        if (!die_is_part(&part)) continue;
        struct type *type = load_part(types, type_of(types, owner->module, &part));
        struct field field = {at + MIN(offset_of(&part), LARGEST_TYPE), type, g_intern_string(name),
                              owner};
        record->alignment = MAX(record->alignment, die_number(&part, DW_AT_alignment, 1));
        if (record->state == TYPE_LOADING) record->depth = MAX(record->depth, type->depth + 1);
        if (dwarf_tag(&part) == DW_TAG_member) {
            record->has_vtable |= name && g_str_has_prefix(name, "_vptr");
            add_field(record, field);
        } else if (die_number(&part, DW_AT_virtuality, 0)) {
            struct virtual_base base = {type, at, virtual_base_slot(&part)};
            g_array_append_val(record->virtual_bases, base);
            record->has_vtable = true;
        } else {
            add_base(types, record, field);
        }
    }
    types->depth--;
}

static int by_offset(const void *left, const void *right) {
    const struct field *a = left, *b = right;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

static void load_record(struct types *types, struct type *record) {
    record->fields = g_array_new(false, false, sizeof(struct field));
    record->bases = g_array_new(false, false, sizeof(struct field));
    record->virtual_bases = g_array_new(false, false, sizeof(struct virtual_base));
    add_parts(types, record, record, 0);
    g_array_sort(record->fields, by_offset);
    if (!record->fields->len || record->is_standard) return;
    const struct type *last =
        g_array_index(record->fields, struct field, record->fields->len - 1).type;
    record->is_flexible = last->kind == TYPE_ARRAY && last->size <= last->element->size;
}

struct type *type_load(struct types *types, struct type *type) {
    if (!type || type->state != TYPE_UNLOADED) return type;
    type->state = TYPE_LOADING;
    /* i386 aligns a double to 4. */
    type->alignment = MAX(MIN(type->size & -type->size, types->word == 4 ? 4 : 16), 1);
    if (type->kind == TYPE_OPAQUE) type->alignment = MIN(type->alignment, types->word);
    if ((type->kind == TYPE_RECORD || type->kind == TYPE_ARRAY) && types->depth > DEEPEST)
        type->kind = TYPE_OPAQUE;
    types->depth++;
    if (type->kind == TYPE_RECORD) {
        type->alignment = 1;
        load_record(types, type);
    } else if (type->kind == TYPE_ARRAY) {
        if (load_part(types, type->element) != type->element) type->kind = TYPE_OPAQUE;
        type->alignment = type->element->alignment;
        type->depth = type->element->depth + 1;
        type->has_destructor = type->element->has_destructor;
    }
    types->depth--;
    type->alignment = CLAMP(type->alignment, 1, MAX(type->size, 1));
    type->state = TYPE_LOADED;
    return type;
}

struct type *type_argument(struct types *types, struct type *type, unsigned number) {
    Dwarf_Die child;
    if (!type->module) return NULL;
    FOR_EACH_CHILD(&child, &type->die) {
        if (dwarf_tag(&child) == DW_TAG_template_type_parameter && !number--)
            return type_load(types, type_of(types, type->module, &child));
    }
    return NULL;
}

/* With split DWARF, gcc gives a thread-local's address in the file instead of its offset in the TLS
 * segment. So this tries both, and checks the variable's name. */
static Dwarf_Die *find_thread_local(struct module *module, const struct symbol *symbol) {
    GElf_Phdr segment = {0};
    elf_file_tls_segment(module->binary ?: module->debug_file, &segment);
    const uint64_t places[] = {symbol->range.start, symbol->range.start + segment.p_vaddr};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        Dwarf_Die *die = type_index_variable(index_of(module), places[i], true);
        if (die && dwarf_diename(die) && strstr(symbol->name, dwarf_diename(die))) return die;
    }
    return NULL;
}

struct type *types_of_variable(struct types *types, struct module *module,
                               const struct symbol *symbol, bool is_tls) {
    if (!index_of(module)) return NULL;
    Dwarf_Die *die = is_tls ? find_thread_local(module, symbol)
                            : type_index_variable(index_of(module), symbol->range.start, false);
    struct type *type = die ? type_load(types, type_of(types, module, die)) : NULL;
    /* An optimiser may have split or shrunk the variable. */
    bool fits = type && (!type->size || type->size == symbol->range.end - symbol->range.start);
    return fits ? type : NULL;
}

static bool has_base(const struct type *record, const struct type *base, uint64_t offset) {
    for (guint i = 0; i < record->bases->len; i++) {
        const struct field *there = &g_array_index(record->bases, struct field, i);
        if (there->type == base && there->offset == offset) return true;
    }
    return false;
}

/* Placing one base may add more to `virtual_bases`. That list is emptied only if every base was
 * placed. */
static void place_virtual_bases(struct types *types, struct type *record, struct address vtable) {
    enum { MOST_VIRTUAL_BASES = 1000 };
    const struct symbol *symbol = symbol_at(vtable.module->table, vtable.offset - 1);
    if (!symbol || !vtable.module->binary) return;
    bool placed_all = true;
    for (guint i = 0; i < MIN(record->virtual_bases->len, MOST_VIRTUAL_BASES); i++) {
        struct virtual_base base = g_array_index(record->virtual_bases, struct virtual_base, i);
        int64_t distance;
        bool is_placed = base.slot &&
                         vtable_read_slot(vtable.module->binary, vtable.offset, symbol->range.end,
                                          base.derived_at, base.slot, &distance) &&
                         base.derived_at + (uint64_t)distance < record->size;
        placed_all &= is_placed;
        uint64_t offset = is_placed ? base.derived_at + (uint64_t)distance : 0;
        if (is_placed && !has_base(record, base.type, offset))
            add_base(types, record, (struct field){offset, base.type, NULL, record});
    }
    g_array_sort(record->fields, by_offset);
    if (placed_all) g_array_set_size(record->virtual_bases, 0);
}

struct type *types_of_vtable(struct types *types, struct address vtable) {
    g_autofree char *name = symbols_full_class(vtable);
    if (!name) return NULL;
    struct type *type = type_load(types, declared(types, vtable.module, name));
    if (type->kind == TYPE_RECORD && type->virtual_bases->len)
        place_virtual_bases(types, type, vtable);
    return type;
}

const GArray *type_extensions(struct types *types, struct type *type) {
    if (type->extensions) return type->extensions;
    g_autoptr(GArray) sizes = g_array_new(false, false, sizeof(uint64_t));
    const char *name = type->module ? dwarf_diename(&type->die) ?: type->full_name : NULL;
    for (size_t i = 0; name && i < types->sites->snapshot->modules.count; i++)
        if (index_of(types->sites->modules[i]))
            type_index_add_extensions(index_of(types->sites->modules[i]), name, sizes);
    type->extensions = g_array_new(false, false, sizeof(uint64_t));
    g_autoptr(GHashTable) seen = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (guint i = 0; i < sizes->len; i++) {
        uint64_t *size = &g_array_index(sizes, uint64_t, i);
        if (*size > type->size && g_hash_table_add(seen, size))
            g_array_append_val(type->extensions, *size);
    }
    return type->extensions;
}

/* The last field that starts at or before the offset, or NULL. */
static const struct field *field_before(const GArray *fields, uint64_t offset) {
    guint low = 0, high = fields->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(fields, struct field, middle).offset <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &g_array_index(fields, struct field, low - 1) : NULL;
}

bool cursor_enter(struct cursor *cursor) {
    struct type *type = cursor->type;
    if (type && type->kind == TYPE_ARRAY) {
        *cursor = (struct cursor){type->element, cursor->offset % type->element->size,
                                  cursor->field, true};
        return true;
    }
    if (!type || type->kind != TYPE_RECORD) return false;
    const struct field *field = field_before(type->fields, cursor->offset);
    bool is_endless =
        field && (!field->type->size ||
                  (type->is_flexible && field == field_before(type->fields, UINT64_MAX)));
    if (field && (is_endless || cursor->offset - field->offset < field->type->size)) {
        *cursor = (struct cursor){field->type, cursor->offset - field->offset, field, false};
        return true;
    }
    /* Bytes that no field covers are padding, unless a virtual base may be there. */
    if (!type->virtual_bases->len) cursor->type = NULL;
    return false;
}
