#include "reader/naming.h"

#include "common/progress.h"
#include "reader/sites.h"
#include "symbols/lookup.h"
#include "symbols/tail_calls.h"
#include "symbols/twins.h"

struct naming {
    const struct sites *sites;
    GHashTable *indexes; /* by module: 1 + its index in the snapshot */
    GString *texts;
    GHashTable *text_offsets;
    GArray *modules, *names;
    GHashTable *calls;     /* each caller and callee that has been looked at */
    GHashTable *variables; /* the symbols that have been added */
};

static uint32_t add_text(struct naming *naming, const char *text) {
    if (!text) return 0;
    uint32_t offset = GPOINTER_TO_UINT(g_hash_table_lookup(naming->text_offsets, text));
    if (offset) return offset;
    offset = (uint32_t)naming->texts->len;
    g_string_append_len(naming->texts, text, (gssize)strlen(text) + 1);
    g_hash_table_insert(naming->text_offsets, g_strdup(text), GUINT_TO_POINTER(offset));
    return offset;
}

/* SNAPSHOT_NONE for any module that the snapshot does not list, and for NULL. */
static uint32_t index_of(const struct naming *naming, const struct module *module) {
    return GPOINTER_TO_UINT(g_hash_table_lookup(naming->indexes, module)) - 1;
}

/* The returned pointer is valid until the next call. */
static struct snapshot_name *add_name(struct naming *naming, enum snapshot_name_kind kind,
                                      struct address address, const char *symbol) {
    struct snapshot_name name = {address.offset, index_of(naming, address.module), kind,
                                 address.twin, .symbol = add_text(naming, symbol)};
    g_array_append_val(naming->names, name);
    return &g_array_index(naming->names, struct snapshot_name, naming->names->len - 1);
}

struct call {
    struct address caller, callee;
};

static guint call_hash(const void *pointer) {
    const struct call *call = pointer;
    return address_hash(&call->caller) * 31 + address_hash(&call->callee);
}

static gboolean call_equal(const void *left, const void *right) {
    const struct call *a = left, *b = right;
    return a->caller.module == b->caller.module && address_equal(&a->caller, &b->caller) &&
           a->callee.module == b->callee.module && a->callee.offset == b->callee.offset;
}

static void look_up_call(struct naming *naming, struct address caller,
                         const struct address *callee) {
    struct call call = {caller, {0}};
    if (callee) call.callee = (struct address){callee->module, callee->offset, NO_TWINS};
    if (index_of(naming, caller.module) == SNAPSHOT_NONE ||
        g_hash_table_contains(naming->calls, &call))
        return;
    g_hash_table_add(naming->calls, g_memdup2(&call, sizeof call));
    const struct frame *jump = tail_caller(naming->sites->symbols, caller, callee);
    if (!jump) return;
    struct snapshot_name *name = add_name(naming, SNAPSHOT_NAME_TAIL_CALL, caller, NULL);
    name->tail_call.callee_offset = call.callee.offset;
    name->tail_call.callee_module = index_of(naming, call.callee.module);
    name->tail_call.jump_offset = jump->address.offset;
    name->tail_call.jump_twin = jump->address.twin;
    symbols_frame(naming->sites->symbols,
                  (struct address){caller.module, jump->address.offset, NO_TWINS});
}

/* Every call is checked for a missing tail call, because a later --skip may make any frame a
 * site. */
static void look_up_stacks(struct naming *naming) {
    const struct sites *sites = naming->sites;
    EACH(frame, sites->snapshot->frames) {
        progress_show("reading debug information", (size_t)(frame - sites->snapshot->frames.at),
                      sites->snapshot->frames.count);
        symbols_frame(sites->symbols, sites_address(sites, *frame));
    }
    for (uint32_t site = 0; site < sites->snapshot->sites.count; site++) {
        struct address stack[SNAPSHOT_MAX_DEPTH];
        size_t depth = site_stack(sites, site, stack);
        for (size_t i = 0; i < depth; i++) look_up_call(naming, stack[i], i ? &stack[i - 1] : NULL);
    }
    progress_clear();
}

static void add_frames(struct naming *naming, const struct frame *frame) {
    if (frame->inlined_in) add_frames(naming, frame->inlined_in);
    struct snapshot_name *name =
        add_name(naming, SNAPSHOT_NAME_FRAME, frame->address, frame->symbol);
    name->frame.file = add_text(naming, frame->file);
    name->frame.line = frame->line;
}

static void add_call(void *key, void *innermost, void *naming) {
    struct address address = *(struct address *)key;
    add_name(naming, SNAPSHOT_NAME_CALL, address, callee_of(address))->size =
        function_size_at(address);
    add_frames(naming, innermost);
    const GArray *twins = address.twin == NO_TWINS ? twins_at(address) : NULL;
    for (guint i = 0; twins && i < twins->len; i++)
        add_name(naming, SNAPSHOT_NAME_TWIN, address, g_array_index(twins, struct twin, i).symbol);
}

static void add_variable(struct naming *naming, struct address address, bool is_tls) {
    const struct symbol *symbol = module_variable_at(address.module, address.offset, is_tls);
    if (!symbol || !g_hash_table_add(naming->variables, (void *)symbol)) return;
    address.offset = symbol->range.start;
    add_name(naming, is_tls ? SNAPSHOT_NAME_THREAD_LOCAL : SNAPSHOT_NAME_VARIABLE, address,
             symbol->name)
        ->size = symbol->range.end - symbol->range.start;
}

/* Names the variables in a region that point into the heap. Thread-locals are named only for the
 * program, since no other module's TLS block is at a known offset. */
static void add_variables_of(struct naming *naming, const struct snapshot_region *region) {
    const struct snapshot *snapshot = naming->sites->snapshot;
    struct address start = sites_address(naming->sites, region->root.place);
    bool is_tls = region->root.kind == SNAPSHOT_ROOT_TLS;
    if (is_tls) {
        int64_t tls_offset;
        start.module = naming->sites->symbols->program;
        if (!start.module || !module_tls_offset(start.module, &tls_offset)) return;
        start.offset -= region->thread_pointer + (uint64_t)tls_offset;
    }
    uint32_t holder = (uint32_t)(snapshot->nodes.count + (size_t)(region - snapshot->regions.at));
    for (uint32_t edge = snapshot_first_edge(snapshot, holder);
         start.module && edge < snapshot_first_edge(snapshot, holder + 1); edge++)
        add_variable(naming,
                     (struct address){start.module, start.offset + snapshot->edges.at[edge].offset,
                                      NO_TWINS},
                     is_tls);
}

static void add_data(struct naming *naming) {
    const struct snapshot *snapshot = naming->sites->snapshot;
    EACH(word, snapshot->first_words) {
        struct address address = sites_address(naming->sites, *word);
        g_autofree char *vtable = vtable_symbol_at(address);
        if (vtable) add_name(naming, SNAPSHOT_NAME_VTABLE, address, vtable)->size = 1;
        add_variable(naming, address, false);
    }
    EACH(root, snapshot->roots)
    add_variable(naming, sites_address(naming->sites, root->place), false);
    EACH(region, snapshot->regions) add_variables_of(naming, region);
}

/* A module whose files were not found has no names to keep. */
static void add_module(struct naming *naming, struct module *module) {
    if (module->state != MODULE_HAS_LINES && module->state != MODULE_NO_LINES) return;
    g_hash_table_foreach(module->frames, add_call, naming);
    struct snapshot_named_module named = {
        index_of(naming, module),
        module->richness.has_lines ? SNAPSHOT_NAMED_WITH_LINES : 0,
        module->richness.symbols,
        add_text(naming, module->missing_dwo),
        module_entry(module),
        .modified_ns = *module->build_id ? 0 : module_modified_ns(module)};
    if (module_tls_offset(module, &named.tls_offset)) named.traits |= SNAPSHOT_NAMED_WITH_TLS;
    g_array_append_val(naming->modules, named);
}

static void add_section(GString *out, enum snapshot_section_type type, const void *records,
                        size_t record_size, size_t count) {
    struct snapshot_section section = {type, (uint32_t)record_size, count};
    g_string_append_len(out, (const char *)&section, sizeof section);
    g_string_append_len(out, records, (gssize)(record_size * count));
    while (out->len % 8) g_string_append_c(out, '\0');
}

static void write_sections(const struct naming *naming, FILE *out) {
    g_autoptr(GString) added = g_string_new(NULL);
    add_section(added, SNAPSHOT_NAME_TEXTS, naming->texts->str, 1, naming->texts->len);
    add_section(added, SNAPSHOT_NAMED_MODULES, naming->modules->data,
                sizeof(struct snapshot_named_module), naming->modules->len);
    add_section(added, SNAPSHOT_NAMES, naming->names->data, sizeof(struct snapshot_name),
                naming->names->len);
    struct snapshot_section end = {SNAPSHOT_END, sizeof(uint64_t), 1};
    g_string_append_len(added, (const char *)&end, sizeof end);

    size_t size;
    const void *plain = g_bytes_get_data(naming->sites->snapshot->bytes, &size);
    uint64_t sum = snapshot_checksum(0, plain, size - SNAPSHOT_END_SIZE);
    sum = snapshot_checksum(sum, added->str, added->len);
    fwrite(added->str, 1, added->len, out);
    fwrite(&sum, sizeof sum, 1, out);
}

void naming_write(const struct snapshot *snapshot, FILE *out) {
    g_autoptr(Symbols) symbols = symbols_new(NULL);
    g_autoptr(Sites) sites = sites_new(snapshot, symbols);
    g_autoptr(GHashTable) indexes = g_hash_table_new(NULL, NULL);
    g_autoptr(GString) texts = g_string_new_len("", 1);
    g_autoptr(GHashTable) offsets = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GArray) modules = g_array_new(false, false, sizeof(struct snapshot_named_module));
    g_autoptr(GArray) names = g_array_new(false, false, sizeof(struct snapshot_name));
    g_autoptr(GHashTable) calls = g_hash_table_new_full(call_hash, call_equal, g_free, NULL);
    g_autoptr(GHashTable) variables = g_hash_table_new(NULL, NULL);
    struct naming naming = {sites, indexes, texts, offsets, modules, names, calls, variables};
    for (size_t i = 0; i < snapshot->modules.count; i++)
        g_hash_table_insert(indexes, sites->modules[i], GSIZE_TO_POINTER(i + 1));
    look_up_stacks(&naming);
    add_data(&naming);
    for (size_t i = 0; i < snapshot->modules.count; i++)
        if (index_of(&naming, sites->modules[i]) == i) add_module(&naming, sites->modules[i]);
    write_sections(&naming, out);
}
