/* The words of every diagnostic: what happened to which block, where, and what to do next. */
#include "track/fault.h"

#include "os/options.h"
#include "track/free_site.h"

#include <inttypes.h>

static const char *const occasions[] = {
    [BY_FREE] = "free",       [BY_DELETE] = "delete", [BY_DELETE_ARRAY] = "delete[]",
    [BY_REALLOC] = "realloc", [BY_CHECK] = "a check", [BY_EXIT] = "the check at exit",
    [BY_ACCESS] = "an access"};
static const char *const allocators[] = {
    [TRACK_MALLOC] = "malloc", [TRACK_NEW] = "new", [TRACK_NEW_ARRAY] = "new[]"};

void fault_name_block(struct text *text, const struct block *block) {
    if (block->number)
        text_add(text, "block %" PRIu64, block->number);
    else
        text_add(text, block->state == BLOCK_INTERNAL ? "an internal block" : "a block");
    text_add(text, " (%" PRIu64 " byte%s", block->size, block->size == 1 ? "" : "s");
    if (block->family)
        text_add(text, ", %s %" PRIu64, block->family, block->address);
    else
        text_add(text, " at 0x%" PRIx64, block->address);
    if (block->site) text_add(text, ", id %016" PRIx64, site_stack_id(block->site));
    if (block->site && block->ordinal) text_add(text, "#%u", block->ordinal);
    text_add(text, ")");
}

/* Adds `before`, the block's name and `after`. */
static void add_around_name(struct text *text, const struct fault *fault, const char *before,
                            const char *after) {
    struct block block = header_describe(&fault->header, fault->home);
    text_add(text, "%s", before);
    fault_name_block(text, &block);
    text_add(text, "%s", after);
}

static void add_bad_pointer(struct text *text, const struct fault *fault, const char *what) {
    text_add(text, "invalid %s: %p %s", occasions[fault->notice.occasion], fault->pointer, what);
}

static void add_message(struct text *text, const struct fault *fault) {
    const char *occasion = occasions[fault->notice.occasion];
    long offset = fault->offset;
    switch (fault->kind) {
    case FAULT_OVERRUN:
        add_around_name(text, fault, "overrun: ", " was written past its end");
        return text_add(text, ", at offset %ld", offset);
    case FAULT_UNDERRUN:
        return add_around_name(text, fault, "underrun: ", " was written before its start");
    case FAULT_LOST_HEADER:
        text_add(text, "damaged header: the %d bytes before %p", HEADER_SIZE, fault->pointer);
        return text_add(text, " were overwritten, so the block cannot be named");
    case FAULT_DOUBLE_FREE:
        if (fault->notice.occasion == BY_REALLOC)
            return add_around_name(text, fault, "realloc after free: ", " was already freed");
        return add_around_name(text, fault, "double free: ", " was already freed");
    case FAULT_WRITE_AFTER_FREE:
        add_around_name(text, fault, "write after free: ", " was changed");
        return text_add(text, " at offset %ld", offset);
    case FAULT_INTERIOR:
        add_bad_pointer(text, fault, "is an interior pointer, ");
        text_add(text, "at offset %ld of ", offset);
        return add_around_name(text, fault, fault->header.freed ? "freed " : "", "");
    case FAULT_NO_BLOCK:
        return add_bad_pointer(text, fault,
                               "is in the heap but is no live block: it was freed long ago, or "
                               "what lay before it was overwritten");
    case FAULT_STACK:
        return add_bad_pointer(text, fault, "is on this thread's stack");
    case FAULT_STATIC:
        return add_bad_pointer(text, fault, "is static memory, part of a program or library");
    case FAULT_FOREIGN:
        return add_bad_pointer(text, fault, "is not from malloc, or was freed long ago");
    case FAULT_POINTER_FROM_NEW:
        return add_bad_pointer(text, fault, "was read from memory that was never written");
    case FAULT_POINTER_FROM_FREED:
        return add_bad_pointer(text, fault, "was read from a block that was already freed");
    case FAULT_FENCED_OVERRUN:
        add_around_name(text, fault, "overrun: ", " was read or written past its end");
        return text_add(text, ", at offset %ld", offset);
    case FAULT_FENCED_USE_AFTER_FREE:
        add_around_name(text, fault, "use after free: ", " was read or written");
        return text_add(text, " at offset %ld", offset);
    case FAULT_MISMATCH:
        add_around_name(text, fault, "warning: mismatch: ", " came from ");
        return text_add(text, "%s but was passed to %s", allocators[fault->header.kind], occasion);
    case FAULT_WRONG_SIZE:
        add_around_name(text, fault, "warning: wrong size: ", " was passed to ");
        return text_add(text, "%s as %zu bytes", occasion, fault->claimed_size);
    }
}

static void add_advice(struct text *text, const struct fault *fault) {
    const struct header *header = &fault->header;
    uint64_t stack_id = site_stack_id(header->site);
    bool can_fence = header->site && header->state != BLOCK_INTERNAL;
    switch (fault->kind) {
    case FAULT_OVERRUN:
    case FAULT_WRITE_AFTER_FREE:
        if (!can_fence) return;
        text_add(text, "To stop on the write, run again with guard_pages=%016" PRIx64, stack_id);
        if (fault->kind == FAULT_OVERRUN && header->size % 16) text_add(text, ",guard_align=1");
        return;
    case FAULT_UNDERRUN:
        if (!can_fence) return;
        text_add(text, "To stop on the write, run again in gdb with break=%016" PRIx64, stack_id);
        if (header->ordinal) text_add(text, "#%u", header->ordinal);
        return text_add(text, " and watch the bytes before the block");
    case FAULT_LOST_HEADER:
    case FAULT_NO_BLOCK:
        return text_add(text, "A larger quarantine remembers freed blocks for longer, and "
                              "guard_pages=all stops on an overrun as it happens");
    case FAULT_MISMATCH:
        return text_add(text, "Use %s. This is said once for each site", occasions[header->kind]);
    case FAULT_WRONG_SIZE:
        return text_add(text, "A base class may lack a virtual destructor. "
                              "This is said once for each site");
    default:
        if (options.on_error == ON_ERROR_ABORT)
            text_add(text, "To carry on past heap errors, set on_error=log");
    }
}

static void add_note(struct wording *wording, const char *text, uint32_t site) {
    wording->notes[wording->count++] = (struct export_note){text, site};
}

void fault_put_into_words(const struct fault *fault, struct wording *wording) {
    struct text message = text_in(wording->message, sizeof wording->message);
    struct text advice = text_in(wording->advice, sizeof wording->advice);
    struct text noticed = text_in(wording->noticed, sizeof wording->noticed);
    add_message(&message, fault);
    add_advice(&advice, fault);
    text_add(&noticed, "noticed by %s%s", occasions[fault->notice.occasion],
             fault->notice.site ? " at" : "");

    const struct header *header = &fault->header;
    wording->count = 0;
    add_note(wording, wording->message, 0);
    if (fault->home && header->site) add_note(wording, "allocated at", header->site);
    if (fault->home && header->freed && header->free_site)
        add_note(wording, "freed at", header->free_site);
    if (fault->home && header->freed && free_site_is_cut(header->free_site))
        add_note(wording, "(that call frees often; free_stacks=all records its callers too)", 0);
    add_note(wording, wording->noticed, fault->notice.site);
    if (advice.length) add_note(wording, wording->advice, 0);
}
