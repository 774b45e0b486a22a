/* Finds what keeps an object alive, by a breadth-first search from the roots that changes
 * nothing. */
#include "access.h"
#include "collector.h"
#include "scan.h"
#include "table.h"

/* How an object, or a holder, was first reached. */
struct step {
    void *address; /* NULL if it has not been reached */
    const sumac_gc_class *type;
    const struct step *from; /* NULL at a root */
    const char *field;       /* the field of `from` that leads here */
    struct step *next;       /* the next step in the search's queue */
};

struct search {
    sumac_gc_tracer tracer;
    struct step *steps; /* one for each slot of the table, then one for each holder */
    struct step *current, **queue_end;
};

static void enqueue(struct search *search, struct step *step, struct step value) {
    *step = value;
    *search->queue_end = step;
    search->queue_end = &step->next;
}

static void reach(struct search *search, struct header *header, const char *field) {
    if (!table_holds(header) || is_pending_kill(header)) return;
    struct step *step = &search->steps[header->index];
    if (step->address || !set_has(SET_LIVE, header->index)) return;
    enqueue(search, step, (struct step){header + 1, header->type, search->current, field, NULL});
}

static void visit(sumac_gc_tracer *tracer, void **slot, void *object, const uint32_t *token) {
    (void)slot;
    struct search *search = ITEM_OF(tracer, struct search, tracer);
    reach(search, header_of(object), class_field_name(search->current->type, token));
}

static void *trace(sumac_gc_tracer *tracer, void *object) {
    visit(tracer, NULL, object, tracer->token);
    return object;
}

static void search_until(struct step *steps, const struct step *goal) {
    struct step *first = NULL, *holder_step = steps + table_words() * 64;
    struct search search = {.tracer.trace = trace, .steps = steps, .queue_end = &first};
    for (size_t index = 0; set_find(SET_MAYBE_ROOT, &index); index++)
        if (is_root(table_header(index), collector_keep_flags()))
            reach(&search, table_header(index), NULL);
    EACH_LINK(at, &holders) {
        struct step step = {.address = HOLDER_OF(at)->address, .type = HOLDER_OF(at)->layout};
        enqueue(&search, holder_step++, step);
    }
    for (search.current = first; search.current && !goal->address;
         search.current = search.current->next)
        scan(search.current->address, search.current->type->tokens, visit, &search.tracer);
}

static size_t copy_chain(const struct step *goal, struct sumac_gc_link *links, size_t capacity) {
    size_t length = 0;
    if (!goal->address) return 0;
    for (const struct step *step = goal; step; step = step->from) length++;
    const char *field = NULL;
    size_t at = length;
    for (const struct step *step = goal; step; field = step->field, step = step->from)
        if (--at < capacity)
            links[at] = (struct sumac_gc_link){step->address, step->type->info.name, field};
    return length;
}

static size_t find_chain(const struct header *goal, struct sumac_gc_link *links, size_t capacity) {
    size_t count = table_words() * 64;
    EACH_LINK(at, &holders) count++;
    struct step *steps = bookkeeping_alloc(count, sizeof *steps);
    if (!steps) return SIZE_MAX;
    search_until(steps, &steps[goal->index]);
    size_t length = copy_chain(&steps[goal->index], links, capacity);
    sumac_free(steps);
    return length;
}

size_t sumac_gc_chain(const void *object, struct sumac_gc_link *links, size_t capacity) {
    if (!sumac_gc_is_valid(object) || !collector_stop_world(__func__)) return 0;
    access_set_scanning(true);
    size_t length = find_chain(header_of(object), links, capacity);
    access_set_scanning(false);
    access_resume_world();
    return length;
}

static const char *kind_of_root(const void *address) {
    EACH_LINK(at, &holders) if (HOLDER_OF(at)->address == address) return "holder";
    return header_of(address)->state & STATE_ROOT ? "root" : "kept by its flags";
}

static void print_link(const struct sumac_gc_link *link, FILE *stream) {
    print_escaped(link->class_name, stream);
    fprintf(stream, " %p", link->address);
    if (link->field) fprintf(stream, " .%s", link->field);
}

void sumac_gc_print_chain(const void *object, FILE *stream) {
    struct sumac_gc_link links[32] = {0};
    size_t length = sumac_gc_chain(object, links, ARRAY_LENGTH(links));
    if (length == SIZE_MAX || !length) {
        fputs(length ? "there is no memory to search for the chain\n"
                     : "nothing keeps the object alive\n",
              stream);
        return;
    }
    fprintf(stream, "%s: ", kind_of_root(links[0].address));
    for (size_t i = 0; i < smaller(length, ARRAY_LENGTH(links)); i++) {
        if (i) fputs("\n  -> ", stream);
        print_link(&links[i], stream);
    }
    if (length > ARRAY_LENGTH(links))
        fprintf(stream, "\n  -> and %zu more", length - ARRAY_LENGTH(links));
    fputc('\n', stream);
}
