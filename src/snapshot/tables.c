#include "snapshot/tables.h"

#include "heap/inspect.h"
#include "track/core/site.h"

_Static_assert((int)STACK_MAX_FRAMES <= SNAPSHOT_MAX_DEPTH, "every stack fits");
_Static_assert((int)STACK_BUILD_ID_MAX == SNAPSHOT_MAX_BUILD_ID, "every build id fits");

static struct place_set empty_place_set(void) {
    return (struct place_set){ARRAY_OF(struct snapshot_place), ARRAY_OF(uint32_t)};
}

void tables_start(struct tables *tables) {
    *tables = (struct tables){
        .strings = ARRAY_OF(char),
        .modules = ARRAY_OF(struct snapshot_module),
        .stack_frames = ARRAY_OF(uint32_t),
        .stacks = ARRAY_OF(struct snapshot_stack),
        .sites = ARRAY_OF(struct snapshot_site),
        .heaps = ARRAY_OF(struct snapshot_heap),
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

static uint32_t traits_of(const struct stack_module *module) {
    uintptr_t own_code = (uintptr_t)traits_of;
    if (module->is_program) return SNAPSHOT_MODULE_PROGRAM;
    return module->start <= own_code && own_code < module->end ? SNAPSHOT_MODULE_SUMAC : 0;
}

uint32_t tables_module(struct tables *tables, const struct stack_module *module) {
    struct snapshot_module record = {
        .bias = module->bias, .build_id_size = module->build_id_size, .traits = traits_of(module)};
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

static uint32_t add_module(struct tables *tables, uint32_t module) {
    return tables_module(tables, stack_module(module));
}

static uint32_t add_stack(struct tables *tables, uint32_t stack) {
    struct snapshot_stack record = {.id = stack_hash(stack), .first = tables->stack_frames.count};
    for (; stack != STACK_EMPTY && record.depth < SNAPSHOT_MAX_DEPTH; record.depth++) {
        struct stack_frame top = stack_top(stack);
        struct snapshot_place place = {.offset = top.offset, .module = SNAPSHOT_NONE};
        if (top.module != STACK_NO_MODULE)
            place.module = look_up(tables, &tables->known_modules, top.module, add_module);
        uint32_t frame = intern(&tables->frames, place);
        array_append(&tables->stack_frames, &frame, 1);
        stack = top.caller;
    }
    return array_append(&tables->stacks, &record, 1);
}

static uint32_t add_site(struct tables *tables, uint32_t index) {
    const struct site *site = site_get(index);
    struct snapshot_site record = {
        .stack = look_up(tables, &tables->known_stacks, site->stack, add_stack),
        .file = tables_text(tables, site_file(site)),
        .line = site->line,
        .traits = (stack_is_cut(site->stack) ? SNAPSHOT_SITE_CUT : 0) |
                  (site->role == SITE_SCRIPT ? SNAPSHOT_SITE_SCRIPT : 0),
        .gpu_kind = site->role == SITE_GPU ? tables_text(tables, site->text) : 0,
    };
    return array_append(&tables->sites, &record, 1);
}

uint32_t tables_site(struct tables *tables, uint32_t site) {
    return look_up(tables, &tables->known_sites, site < site_count() ? site : 0, add_site);
}

static uint32_t add_heap(struct tables *tables, uint32_t number) {
    struct heap *heap = heap_numbered(number);
    if (!heap) return SNAPSHOT_NONE;
    struct heap_usage usage;
    heap_get_usage(heap, &usage);
    struct snapshot_heap record = {.in_use = usage.in_use,
                                   .in_spans = usage.in_spans,
                                   .peak_in_spans = usage.peak_in_spans,
                                   .limit = usage.limit,
                                   .name = tables_text(tables, usage.name)};
    return array_append(&tables->heaps, &record, 1);
}

void tables_add_heaps(struct tables *tables) {
    for (uint32_t number = 1; number < heap_numbers_used(); number++)
        look_up(tables, &tables->known_heaps, number, add_heap);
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
