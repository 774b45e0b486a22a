#include "track/export/explain.h"

#include "os/lock.h"
#include "os/options.h"
#include "track/export/aside.h"
#include "track/export/command.h"
#include "track/export/layout.h"
#include "track/export/plain.h"
#include "track/export/proc.h"
#include "track/export/snapshot.h"
#include "track/site.h"
#include "track/track.h"

#include <stdlib.h>
#include <unistd.h>

struct diagnostic {
    const struct export_note *notes;
    size_t count;
};

static bool has_stacks(const struct diagnostic *diagnostic) {
    for (size_t i = 0; i < diagnostic->count; i++)
        if (diagnostic->notes[i].site) return true;
    return false;
}

static int print_aside(void *context) {
    const struct diagnostic *diagnostic = context;
    struct notes_file notes;
    struct subcommand_result result;
    enum errand_outcome outcome = SUBCOMMAND_FAILED;
    int file = proc_memory_file();
    notes_start(&notes);
    notes_add(diagnostic->notes, diagnostic->count, &notes);
    int output = os_open_stderr();
    if (output >= 0 && notes_finish(&notes, file) == 0)
        outcome = command_run((const char *[]){SUBCOMMAND_EXPLAIN, NULL}, file, output, &result);
    os_close_stderr(output);
    proc_close(file);
    if (outcome == SUBCOMMAND_DONE) return 0;
    plain_print_notes(diagnostic->notes, diagnostic->count);
    os_message("there are no lines above because %s", command_excuse(outcome));
    return 0;
}

void export_print_notes(const struct export_note *notes, size_t count) {
    struct diagnostic diagnostic = {notes, count};
    /* Working aside takes the lock of private memory, which a signal handler may not wait for. */
    if (!has_stacks(&diagnostic) || os_in_locked_section() ||
        aside_run(print_aside, &diagnostic, -1) != 0)
        plain_print_notes(notes, count);
}

/* The code that comes from one line. The lock is taken inside a gate, so no fork finds it held. */
struct module_code {
    bool asked;
    uint32_t first, count; /* in `ranges` */
};
static struct {
    struct os_lock lock;
    char line[OPTION_TEXT_MAX];
    struct array modules, ranges;
    bool complained;
} code = {.modules = {.item_size = sizeof(struct module_code)},
          .ranges = {.item_size = sizeof(struct subcommand_range)}};

static int ask_aside(void *binary) {
    const char *errand[] = {SUBCOMMAND_FIND_LINE, binary, code.line, NULL};
    struct subcommand_result result;
    int file = proc_memory_file();
    enum errand_outcome outcome = command_run(errand, -1, file, &result);
    if (outcome != SUBCOMMAND_DONE && !code.complained) {
        os_message("cannot find the code of %s: %s", code.line, command_excuse(outcome));
        code.complained = true;
    }
    struct subcommand_range range;
    for (off_t at = 0; pread(file, &range, sizeof range, at) == sizeof range; at += sizeof range)
        array_append(&code.ranges, &range, 1);
    proc_close(file);
    return 0;
}

static bool frame_is_on_line(struct stack_frame frame) {
    if (frame.module == STACK_NO_MODULE || !array_extend(&code.modules, frame.module + 1))
        return false;
    struct module_code *module = array_at(&code.modules, frame.module);
    if (!module->asked) {
        const char *path = stack_module(frame.module)->path;
        *module = (struct module_code){.asked = true, .first = code.ranges.count};
        if (runtime_part_of(path) == NOT_RUNTIME) aside_run(ask_aside, (void *)path, -1);
        module->count = code.ranges.count - module->first;
    }
    for (uint32_t i = 0; i < module->count; i++) {
        const struct subcommand_range *range = array_at(&code.ranges, module->first + i);
        if (range->start < frame.offset && frame.offset <= range->end) return true;
    }
    return false;
}

static bool stack_is_on_line(uint32_t stack, const char *file_and_line) {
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

/* FILE may be any trailing part of the path. */
static bool macro_is_on_line(const struct site *site, const char *file_and_line) {
    const char *colon = strrchr(file_and_line, ':');
    if (!site->file || !colon || strtoul(colon + 1, NULL, 10) != site->line) return false;
    size_t wanted = (size_t)(colon - file_and_line), length = strlen(site->file);
    if (wanted > length) return false;
    const char *tail = site->file + length - wanted;
    return !strncmp(tail, file_and_line, wanted) && (tail == site->file || tail[-1] == '/');
}

bool export_site_is_on_line(uint32_t site, const char *file_and_line) {
    KEEP_ERRNO();
    if (macro_is_on_line(site_get(site), file_and_line)) return true;
    track_enter();
    os_lock(&code.lock);
    bool found = stack_is_on_line(site_get(site)->stack, file_and_line);
    os_unlock(&code.lock);
    track_leave();
    return found;
}
