#include "snapshot/symbolizer.h"

#include "config/options.h"
#include "format/libraries.h"
#include "os/files/file.h"
#include "os/lock.h"
#include "os/process/helper.h"
#include "snapshot/command.h"
#include "snapshot/snapshot.h"
#include "track/core/site.h"

struct diagnostic {
    const struct note *notes;
    size_t count;
};

static int print_in_helper(void *context) {
    const struct diagnostic *diagnostic = context;
    struct notes_snapshot notes;
    struct subcommand_result result;
    enum command_outcome outcome = COMMAND_FAILED;
    int file = file_in_memory();
    notes_snapshot_start(&notes);
    notes_snapshot_add(diagnostic->notes, diagnostic->count, &notes);
    int output = os_open_stderr();
    if (output >= 0 && notes_snapshot_finish(&notes, file) == 0)
        outcome = command_run((const char *[]){SUBCOMMAND_EXPLAIN, NULL}, file, output, &result);
    os_close_stderr(output);
    file_close(file);
    if (outcome == COMMAND_DONE) return 0;
    notes_print_plain(diagnostic->notes, diagnostic->count);
    os_message("there are no lines above because %s", command_failure_reason(outcome));
    return 0;
}

static bool print(const struct note *notes, size_t count) {
    return helper_run(print_in_helper, &(struct diagnostic){notes, count}, -1) == 0;
}

/* The address ranges of one source line, in each module that the command has been asked about. The
 * lock is taken in a critical section, so no fork finds it held. */
struct module_code {
    bool asked;
    uint32_t first, count; /* in `ranges` */
};
static struct {
    struct os_lock lock;
    char line[OPTION_TEXT_MAX];
    struct array modules, ranges;
    bool complained;
} code = {.modules = {.mapper = &os_private_mapper, .item_size = sizeof(struct module_code)},
          .ranges = {.mapper = &os_private_mapper, .item_size = sizeof(struct subcommand_range)}};

static int find_line_in_helper(void *binary) {
    const char *subcommand[] = {SUBCOMMAND_FIND_LINE, binary, code.line, NULL};
    struct subcommand_result result;
    int file = file_in_memory();
    enum command_outcome outcome = command_run(subcommand, -1, file, &result);
    if (outcome != COMMAND_DONE && !code.complained) {
        os_message("cannot find the code of %s: %s", code.line, command_failure_reason(outcome));
        code.complained = true;
    }
    struct subcommand_range range;
    for (off_t at = 0; file_read_at(file, &range, sizeof range, at) == sizeof range;
         at += sizeof range)
        array_append(&code.ranges, &range, 1);
    file_close(file);
    return 0;
}

static bool frame_is_on_line(struct stack_frame frame) {
    if (frame.module == STACK_NO_MODULE || !array_extend(&code.modules, frame.module + 1))
        return false;
    struct module_code *module = array_at(&code.modules, frame.module);
    if (!module->asked) {
        const char *path = stack_module(frame.module)->path;
        *module = (struct module_code){.asked = true, .first = code.ranges.count};
        if (!(library_traits(path) & LIBRARY_RUNTIME))
            helper_run(find_line_in_helper, (void *)path, -1);
        module->count = code.ranges.count - module->first;
    }
    for (uint32_t i = 0; i < module->count; i++) {
        const struct subcommand_range *range = array_at(&code.ranges, module->first + i);
        if (range->start < frame.offset && frame.offset <= range->end) return true;
    }
    return false;
}

static bool any_frame_is_on_line(uint32_t stack, const char *file_and_line) {
    if (strcmp(code.line, file_and_line) != 0) {
        struct text line = text_in(code.line, sizeof code.line);
        text_add(&line, "%s", file_and_line);
        array_release(&code.modules);
        array_release(&code.ranges);
    }
    for (; stack != STACK_EMPTY; stack = stack_top(stack).caller)
        if (frame_is_on_line(stack_top(stack))) return true;
    return false;
}

static bool stack_is_on_line(uint32_t stack, const char *file_and_line) {
    KEEP_ERRNO();
    track_enter();
    os_lock(&code.lock);
    bool found = any_frame_is_on_line(stack, file_and_line);
    os_unlock(&code.lock);
    track_leave();
    return found;
}

const struct symbolizer command_symbolizer = {print, stack_is_on_line};
