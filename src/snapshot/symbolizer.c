#include "snapshot/symbolizer.h"

#include "format/libraries.h"
#include "os/files/file.h"
#include "os/process/helper.h"
#include "snapshot/command.h"
#include "snapshot/snapshot.h"
#include "track/core/site.h"

struct diagnostic {
    const struct note *notes;
    const struct note_class *classes; /* may be NULL */
    size_t count;
    pid_t game; /* the helper has a pid of its own */
};

static int print_in_helper(void *context) {
    const struct diagnostic *diagnostic = context;
    struct notes_snapshot notes;
    struct subcommand_result result;
    enum command_outcome outcome = COMMAND_FAILED;
    int file = file_in_memory();
    notes_snapshot_start(&notes, file);
    notes.job.game = diagnostic->game;
    builder_add_notes(&notes.builder, diagnostic->notes, diagnostic->classes, diagnostic->count);
    int output = os_open_stderr();
    if (notes_snapshot_finish(&notes) == 0 && output >= 0)
        outcome = command_run((const char *[]){SUBCOMMAND_EXPLAIN, NULL}, file, output, &result);
    os_close_stderr(output);
    file_close(file);
    if (outcome == COMMAND_DONE) return 0;
    notes_print_plain(diagnostic->notes, diagnostic->count);
    os_message("there are no lines above because %s", command_failure_reason(outcome));
    return 0;
}

static bool print(const struct note *notes, size_t count) {
    return helper_run(print_in_helper, &(struct diagnostic){notes, NULL, count, os_process_id()},
                      -1) == 0;
}

void symbolizer_print_classes(const struct note *notes, const struct note_class *classes,
                              size_t count) {
    if (helper_run(print_in_helper, &(struct diagnostic){notes, classes, count, os_process_id()},
                   -1) != 0)
        notes_print_plain(notes, count);
}

/* The address ranges of one source line in one module, as the command gave them. */
struct line_code {
    const struct line_code *next;
    const char *line; /* the caller's text, which is permanent */
    uint32_t module;
    struct array ranges;
};

/* A list that is only ever added to, with no lock. Threads that race may both ask the command.
 * Sequentially consistent. */
static const struct line_code *_Atomic known_code;
static struct shared_pool pool = PRIVATE_POOL;

static int find_line_in_helper(void *context) {
    static _Atomic bool has_complained; /* relaxed: it publishes nothing */
    struct line_code *code = context;
    const char *subcommand[] = {SUBCOMMAND_FIND_LINE, stack_module(code->module)->path, code->line,
                                NULL};
    struct subcommand_result result;
    int file = file_in_memory();
    enum command_outcome outcome = command_run(subcommand, -1, file, &result);
    if (outcome != COMMAND_DONE && !EXCHANGE_RELAXED(has_complained, true))
        os_message("cannot find the code of %s: %s", code->line, command_failure_reason(outcome));
    struct subcommand_range range;
    for (off_t at = 0; file_read_at(file, &range, sizeof range, at) == sizeof range;
         at += sizeof range)
        array_append(&code->ranges, &range, 1);
    file_close(file);
    return 0;
}

static const struct line_code *code_of(const char *line, uint32_t module) {
    for (const struct line_code *known = known_code; known; known = known->next)
        if (known->line == line && known->module == module) return known;
    struct line_code *code = shared_pool_alloc(&pool, sizeof *code, _Alignof(struct line_code));
    if (!code) return NULL;
    *code = (struct line_code){NULL, line, module, ARRAY_OF(struct subcommand_range)};
    if (!(library_traits(stack_module(module)->path) & LIBRARY_RUNTIME))
        helper_run(find_line_in_helper, code, -1);
    while (!atomic_compare_exchange_weak(&known_code, &code->next, code)) continue;
    return code;
}

static bool frame_is_on_line(struct stack_frame frame, const char *line) {
    const struct line_code *code =
        frame.module == STACK_NO_MODULE ? NULL : code_of(line, frame.module);
    if (!code) return false;
    ARRAY_EACH (const struct subcommand_range, range, &code->ranges) {
        if (range->start < frame.offset && frame.offset <= range->end) return true;
    }
    return false;
}

static bool stack_is_on_line(uint32_t stack, const char *file_and_line) {
    KEEP_ERRNO();
    for (; stack != STACK_EMPTY; stack = stack_top(stack).caller)
        if (frame_is_on_line(stack_top(stack), file_and_line)) return true;
    return false;
}

const struct symbolizer command_symbolizer = {print, stack_is_on_line};
