#include "track/errors/notes.h"

#include "os/output.h"
#include "track/core/site.h"

const struct symbolizer *symbolizer;

static void print_site(const struct site *site) {
    if (site_file(site)) os_message("    at %s:%u", site_file(site), site->line);
    for (uint32_t stack = site->stack; stack != STACK_EMPTY; stack = stack_top(stack).caller) {
        struct stack_frame frame = stack_top(stack);
        if (frame.module == STACK_NO_MODULE)
            os_message("    generated code");
        else
            os_message("    %s+0x%zx", text_base_name(stack_module(frame.module)->path),
                       (size_t)frame.offset);
    }
}

void notes_print_plain(const struct note *notes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        os_message("%s%s", i ? "  " : "", notes[i].text);
        if (notes[i].site && notes[i].site < site_count()) print_site(site_get(notes[i].site));
    }
}

void notes_print(const struct note *notes, size_t count) {
    bool has_stacks = false;
    for (size_t i = 0; i < count; i++) has_stacks |= notes[i].site != 0;
    /* The symbolizer takes locks, which a signal handler must not wait for. */
    if (!has_stacks || os_in_locked_section() || !symbolizer->print(notes, count))
        notes_print_plain(notes, count);
}
