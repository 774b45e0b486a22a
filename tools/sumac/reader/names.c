#include "reader/names.h"

#include "symbols/kept.h"
#include "symbols/twins.h"

struct reading {
    const struct snapshot *snapshot;
    struct symbols *symbols;
    struct module *const *modules;
    const void *source; /* a unique pointer that marks what this reading added */
};

/* A snapshot may list a module without a build id twice, but stores its names once. So this matches
 * by path. */
uint64_t names_module_time(const struct snapshot *snapshot, size_t module) {
    if (snapshot->modules.at[module].build_id_size) return 0;
    const char *path = snapshot_text(snapshot, snapshot->modules.at[module].path);
    EACH(named, snapshot->named_modules) {
        if (named->modified_ns &&
            !strcmp(snapshot_text(snapshot, snapshot->modules.at[named->module].path), path))
            return named->modified_ns;
    }
    return 0;
}

static const char *text_of(const struct reading *reading, uint32_t name) {
    const char *texts = reading->snapshot->name_texts.at;
    return name ? g_string_chunk_insert_const(reading->symbols->strings, texts + name) : NULL;
}

/* Names that came from different files of one build may number its twins differently. So a module
 * keeps only the names from the richest files. Returns whether this snapshot's names are to be
 * read. */
static bool read_module(const struct reading *reading, const struct snapshot_named_module *named) {
    struct module *module = reading->modules[named->module];
    struct richness richness = {named->traits & SNAPSHOT_NAMED_WITH_LINES, named->symbol_count};
    if (module->kept && is_richer(module->kept->richness, richness)) return false;
    if (module->kept && !is_richer(richness, module->kept->richness)) {
        module->kept->missing_dwo =
            module->kept->missing_dwo ?: text_of(reading, named->missing_dwo);
        return true;
    }
    struct kept *kept = kept_new();
    kept->richness = richness;
    kept->missing_dwo = text_of(reading, named->missing_dwo);
    kept->entry = named->entry;
    kept->has_tls = named->traits & SNAPSHOT_NAMED_WITH_TLS;
    kept->tls_offset = named->tls_offset;
    module_take_kept(module, kept);
    return true;
}

static void append(GArray **array, const void *element, guint size) {
    if (!*array) *array = g_array_new(false, false, size);
    g_array_append_vals(*array, element, 1);
}

static void read_tail_call(const struct reading *reading, struct kept_call *call,
                           const struct snapshot_name *name) {
    struct kept_tail_call tail = {
        .jump = {call->address.module, name->tail_call.jump_offset, name->tail_call.jump_twin}};
    if (name->tail_call.callee_module != SNAPSHOT_NONE)
        tail.callee = (struct address){reading->modules[name->tail_call.callee_module],
                                       name->tail_call.callee_offset, NO_TWINS};
    append(&call->tail_calls, &tail, sizeof tail);
}

/* Another snapshot of the same build may already have named this address. Then only its tail calls
 * are added, because this snapshot may have other callees. */
static void read_call(const struct reading *reading, const struct snapshot_name *name) {
    struct address address = {reading->modules[name->module], name->offset, name->twin};
    struct kept_call *call = kept_add_call(address.module->kept, address, reading->source);
    if (name->kind == SNAPSHOT_NAME_TAIL_CALL) return read_tail_call(reading, call, name);
    if (call->source != reading->source) return;
    const char *symbol = text_of(reading, name->symbol);
    if (name->kind == SNAPSHOT_NAME_CALL) {
        call->callee = symbol;
        call->function_size = name->size;
    } else if (name->kind == SNAPSHOT_NAME_FRAME) {
        struct kept_frame frame = {symbol, text_of(reading, name->frame.file), name->frame.line};
        g_array_append_val(call->frames, frame);
    } else if (symbol) {
        append(&call->twins, &(struct twin){.symbol = symbol}, sizeof(struct twin));
    }
}

static void read_data(const struct reading *reading, const struct snapshot_name *name,
                      GArray *table) {
    struct symbol symbol = {.range = {name->offset, name->offset + name->size},
                            .name = text_of(reading, name->symbol)};
    if (symbol.name) g_array_append_val(table, symbol);
}

static void read_name(const struct reading *reading, const struct snapshot_name *name) {
    struct kept *kept = reading->modules[name->module]->kept;
    if (name->kind <= SNAPSHOT_NAME_TAIL_CALL) read_call(reading, name);
    if (name->kind == SNAPSHOT_NAME_VARIABLE) read_data(reading, name, kept->variables);
    if (name->kind == SNAPSHOT_NAME_THREAD_LOCAL) read_data(reading, name, kept->thread_locals);
    if (name->kind == SNAPSHOT_NAME_VTABLE) read_data(reading, name, kept->vtables);
}

void names_read(const struct snapshot *snapshot, struct symbols *symbols,
                struct module *const *modules) {
    const struct reading reading = {snapshot, symbols, modules,
                                    g_string_chunk_insert(symbols->strings, "")};
    bool *is_read = g_new0(bool, snapshot->modules.count + 1);
    EACH(named, snapshot->named_modules) is_read[named->module] = read_module(&reading, named);
    EACH(name, snapshot->names) {
        if (is_read[name->module]) read_name(&reading, name);
    }
    for (size_t i = 0; i < snapshot->modules.count; i++) {
        if (!is_read[i]) continue;
        ranges_sort(modules[i]->kept->variables);
        ranges_sort(modules[i]->kept->thread_locals);
        ranges_sort(modules[i]->kept->vtables);
    }
    g_free(is_read);
}
