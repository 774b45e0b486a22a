#include "snapshot/tables.h"

#include "stack/detail.h"

_Static_assert((int)STACK_MAX_FRAMES <= SNAPSHOT_MAX_DEPTH, "every stack fits");
_Static_assert((int)STACK_BUILD_ID_MAX == SNAPSHOT_MAX_BUILD_ID, "every build id fits");

static struct place_set empty_place_set(void) {
    return (struct place_set){ARRAY_OF(struct snapshot_place), ARRAY_OF(uint32_t)};
}

void tables_start(struct tables *tables, struct tracker_view tracker, const struct root *root) {
    *tables = (struct tables){
        .tracker = tracker,
        .in_sumac = (uintptr_t)root->self,
        .strings = ARRAY_OF(char),
        .modules = ARRAY_OF(struct snapshot_module),
        .stack_frames = ARRAY_OF(uint32_t),
        .stacks = ARRAY_OF(struct snapshot_stack),
        .sites = ARRAY_OF(struct snapshot_site),
        .heaps = ARRAY_OF(struct snapshot_heap),
        .labels = ARRAY_OF(struct snapshot_label),
        .frames = empty_place_set(),
        .first_words = empty_place_set(),
        .known_modules = ARRAY_OF(uint32_t),
        .known_stacks = ARRAY_OF(uint32_t),
        .known_sites = ARRAY_OF(uint32_t),
        .known_heaps = ARRAY_OF(uint32_t),
    };
    array_extend(&tables->strings, 1);
}

uint32_t tables_text(struct tables *tables, const char *text) {
    if (!text || !*text) return 0;
    uint32_t at =
        array_append(&tables->strings, text, min_size(strlen(text), SNAPSHOT_MAX_TEXT - 1));
    array_extend(&tables->strings, tables->strings.count + 1);
    return at;
}

uint32_t tables_text_there(struct tables *tables, const char *text) {
    char buffer[SNAPSHOT_MAX_TEXT];
    return tables_text(tables, memory_text(tables->tracker.memory, text, buffer, sizeof buffer));
}

static uint32_t *slot_of(const struct place_set *set, struct snapshot_place place) {
    const struct snapshot_place *places = set->places.items;
    size_t at = (size_t)((place.offset + ((uint64_t)place.module << 40)) * GOLDEN_RATIO_64 >> 32);
    for (;; at++) {
        uint32_t *slot = array_at(&set->slots, at & (set->slots.count - 1));
        if (!*slot) return slot;
        const struct snapshot_place *there = &places[*slot - 1];
        if (!memcmp(there, &place, sizeof place)) return slot;
    }
}

static bool make_room(struct place_set *set) {
    if (set->places.failed) return false;
    if (2 * set->places.count < set->slots.count) return true;
    size_t size = max_size(2 * set->slots.count, 4 * KB);
    array_release(&set->slots);
    set->places.failed = !array_extend(&set->slots, size);
    for (size_t i = 0; i < set->places.count && !set->places.failed; i++)
        *slot_of(set, *(struct snapshot_place *)array_at(&set->places, i)) = i + 1;
    return !set->places.failed;
}

static uint32_t intern(struct place_set *set, struct snapshot_place place) {
    if (!make_room(set)) return SNAPSHOT_NONE;
    uint32_t *slot = slot_of(set, place);
    if (!*slot) *slot = array_append(&set->places, &place, 1) + 1;
    return *slot - 1;
}

uint32_t tables_first_word(struct tables *tables, struct snapshot_place place) {
    return intern(&tables->first_words, place);
}

static uint32_t traits_of(const struct tables *tables, const struct stack_module *module) {
    if (module->is_program) return SNAPSHOT_MODULE_PROGRAM;
    return module->start <= tables->in_sumac && tables->in_sumac < module->end
               ? SNAPSHOT_MODULE_SUMAC
               : 0;
}

uint32_t tables_module(struct tables *tables, const struct stack_module *module) {
    struct snapshot_module record = {.bias = module->bias,
                                     .build_id_size = module->build_id_size,
                                     .traits = traits_of(tables, module)};
    memcpy(record.build_id, module->build_id, module->build_id_size);
    for (size_t i = 0; i < tables->modules.count && record.build_id_size; i++) {
        const struct snapshot_module *there = array_at(&tables->modules, i);
        if (there->bias == record.bias &&
            memcmp(there->build_id, record.build_id, sizeof record.build_id) == 0)
            return i;
    }
    record.path = tables_text(tables, module->path);
    return array_append(&tables->modules, &record, 1);
}

/* The file's index for a module, stack or site of the process. `add` adds it the first time. */
static uint32_t look_up(struct tables *tables, struct array *known, uint32_t key,
                        uint32_t (*add)(struct tables *tables, uint32_t key)) {
    if (key >= known->count && !array_extend(known, (size_t)key + 1)) {
        tables->strings.failed = true;
        return SNAPSHOT_NONE;
    }
    uint32_t *slot = array_at(known, key);
    if (!*slot) *slot = add(tables, key) + 1;
    return *slot - 1;
}

static uint32_t add_module(struct tables *tables, uint32_t index) {
    struct stack_module module;
    char path[SNAPSHOT_MAX_TEXT];
    if (!tracker_read_module(&tables->tracker, index, &module)) return SNAPSHOT_NONE;
    module.path = memory_text(tables->tracker.memory, module.path, path, sizeof path);
    return tables_module(tables, &module);
}

static void add_frame(struct tables *tables, struct snapshot_stack *stack,
                      struct snapshot_place place) {
    uint32_t frame = intern(&tables->frames, place);
    array_append(&tables->stack_frames, &frame, 1);
    stack->depth++;
}

static void add_script_frame(struct tables *tables, struct snapshot_stack *stack, uint32_t number) {
    uint32_t next = tables->frames.places.count;
    add_frame(tables, stack, (struct snapshot_place){number, SNAPSHOT_NONE, SNAPSHOT_IN_SCRIPT});
    if (tables->frames.places.count == next) return;
    struct site line = tracker_read_site(&tables->tracker, number);
    struct snapshot_label label = {next, .file = tables_text_there(tables, site_file(&line)),
                                   line.line};
    array_append(&tables->labels, &label, 1);
}

/* A stack is numbered after its caller's, so a damaged depot cannot lead in a circle. */
static uint32_t add_stack(struct tables *tables, uint32_t stack) {
    struct snapshot_stack record = {.first = tables->stack_frames.count};
    struct depot_node node;
    while (record.depth < SNAPSHOT_MAX_DEPTH &&
           tracker_read_stack(&tables->tracker, stack, &node)) {
        struct snapshot_place place = {.offset = node.top.offset, .module = SNAPSHOT_NONE};
        if (node.top.module < MAX_MODULES)
            place.module = look_up(tables, &tables->known_modules, node.top.module, add_module);
        if (!record.depth) record.id = node.hash;
        if (node.top.module == STACK_SCRIPT)
            add_script_frame(tables, &record, (uint32_t)node.top.offset);
        else
            add_frame(tables, &record, place);
        uint32_t caller = node.top.caller & ~CUT_BIT;
        stack = caller < stack ? caller : STACK_EMPTY;
    }
    return array_append(&tables->stacks, &record, 1);
}

static uint32_t add_site(struct tables *tables, uint32_t index) {
    struct site site = tracker_read_site(&tables->tracker, index);
    struct depot_node node;
    uint32_t shown = (uint32_t)site.shown;
    bool has_detail = tracker_read_stack(&tables->tracker, shown, &node);
    bool has_stack = tracker_read_stack(&tables->tracker, site.stack, &node);
    if (!has_detail) shown = has_stack ? site.stack : STACK_EMPTY;
    uint32_t stack = look_up(tables, &tables->known_stacks, shown, add_stack);
    /* A detailed stack takes the id of the captured stack that it stands for. */
    if (has_detail && stack < tables->stacks.count)
        ((struct snapshot_stack *)array_at(&tables->stacks, stack))->id = has_stack ? node.hash : 0;
    struct snapshot_site record = {
        .stack = stack,
        .file = tables_text_there(tables, site_file(&site)),
        .line = site.line,
        .traits = (has_stack && node.top.caller & CUT_BIT ? SNAPSHOT_SITE_CUT : 0) |
                  (site.role == SITE_SCRIPT ? SNAPSHOT_SITE_SCRIPT : 0),
        .gpu_kind = site.role == SITE_GPU ? tables_text_there(tables, site.text) : 0,
    };
    if (tracker_site_calls_calloc(&tables->tracker, index)) record.traits |= SNAPSHOT_SITE_CALLOC;
    return array_append(&tables->sites, &record, 1);
}

uint32_t tables_site(struct tables *tables, uint32_t site) {
    bool exists = site < tables->known_sites.count || site < tracker_site_count(&tables->tracker);
    return look_up(tables, &tables->known_sites, exists ? site : 0, add_site);
}

uint32_t tables_new_site(struct tables *tables, const struct snapshot_place *frames, size_t count) {
    struct snapshot_stack stack = {.first = tables->stack_frames.count};
    while (stack.depth < min_size(count, SNAPSHOT_MAX_DEPTH))
        add_frame(tables, &stack, frames[stack.depth]);
    struct snapshot_site site = {.stack = array_append(&tables->stacks, &stack, 1)};
    uint32_t number =
        (uint32_t)max_size(tables->known_sites.count, tracker_site_count(&tables->tracker) + 1);
    if (!array_extend(&tables->known_sites, number + 1)) return 0;
    *(uint32_t *)array_at(&tables->known_sites, number) =
        array_append(&tables->sites, &site, 1) + 1;
    return number;
}

void tables_add_heap(struct tables *tables, uint32_t number, const struct heap_usage *usage) {
    struct snapshot_heap record = {.in_use = usage->in_use,
                                   .in_spans = usage->in_spans,
                                   .peak_in_spans = usage->peak_in_spans,
                                   .limit = usage->limit,
                                   .name = tables_text(tables, usage->name)};
    if (array_extend(&tables->known_heaps, (size_t)number + 1))
        *(uint32_t *)array_at(&tables->known_heaps, number) =
            array_append(&tables->heaps, &record, 1) + 1;
    tables->heaps.failed |= tables->known_heaps.failed;
}

uint32_t tables_heap(const struct tables *tables, uint32_t number) {
    return number < tables->known_heaps.count ? *(uint32_t *)array_at(&tables->known_heaps, number)
                                              : 0;
}

/* Each index is checked, since memory may have run out while the tables were filled. */
uint32_t tables_innermost_module(const struct tables *tables, uint32_t site) {
    if (site >= tables->sites.count) return SNAPSHOT_NONE;
    uint32_t index = ((const struct snapshot_site *)array_at(&tables->sites, site))->stack;
    if (index >= tables->stacks.count) return SNAPSHOT_NONE;
    const struct snapshot_stack *stack = array_at(&tables->stacks, index);
    if (!stack->depth || stack->first >= tables->stack_frames.count) return SNAPSHOT_NONE;
    index = *(const uint32_t *)array_at(&tables->stack_frames, stack->first);
    if (index >= tables->frames.places.count) return SNAPSHOT_NONE;
    return ((const struct snapshot_place *)array_at(&tables->frames.places, index))->module;
}

void tables_write(struct tables *tables, struct writer *writer) {
    const struct {
        uint32_t type; /* 0: not for the file */
        struct array *array;
    } parts[] = {
        {SNAPSHOT_STRINGS, &tables->strings},
        {SNAPSHOT_MODULES, &tables->modules},
        {SNAPSHOT_FRAMES, &tables->frames.places},
        {SNAPSHOT_STACK_FRAMES, &tables->stack_frames},
        {SNAPSHOT_STACKS, &tables->stacks},
        {SNAPSHOT_SITES, &tables->sites},
        {SNAPSHOT_FIRST_WORDS, &tables->first_words.places},
        {SNAPSHOT_HEAPS, &tables->heaps},
        {SNAPSHOT_LABELS, &tables->labels},
        {0, &tables->frames.slots},
        {0, &tables->first_words.slots},
        {0, &tables->known_modules},
        {0, &tables->known_stacks},
        {0, &tables->known_sites},
        {0, &tables->known_heaps},
    };
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (parts[i].type) writer_add_section(writer, parts[i].type, parts[i].array);
        array_release(parts[i].array);
    }
}
