/* Checks that every index and text of a snapshot is in range. A right checksum does not show
 * that: anyone can compute one. */
#include "report/snapshot.h"

#define EACH(record, records)                                                                      \
    for (__typeof__(*(records).at) *(record) = (records).at;                                       \
         (record) && (record) < (records).at + (records).count; (record)++)

static bool is_index(uint32_t index, size_t count) {
    return index == SNAPSHOT_NONE || index < count;
}

static bool is_text(const struct snapshot *snapshot, uint32_t text) {
    return !text || text < snapshot->strings.count;
}

static const char *check_strings(const struct snapshot *snapshot) {
    for (size_t at = 0; at < snapshot->strings.count;) {
        size_t room = MIN(snapshot->strings.count - at, SNAPSHOT_MAX_TEXT);
        size_t length = strnlen(snapshot->strings.at + at, room);
        if (length == room) return "a text does not end within the limit of 4096 bytes";
        at += length + 1;
    }
    return NULL;
}

static const char *check_process(const struct snapshot *snapshot) {
    if (snapshot->processes.count != 1) return "it does not describe one process";
    const struct snapshot_process *process = snapshot->process;
    const uint32_t texts[] = {process->scan_note, process->program,      process->release,
                              process->skip,      process->suppressions, process->command_line};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        if (!is_text(snapshot, texts[i])) return "the process has a bad text";
    EACH(flag, snapshot->flags) {
        if (!is_text(snapshot, flag->label)) return "a flag has a bad label";
    }
    EACH(tag, snapshot->tags) {
        if (!is_text(snapshot, tag->name)) return "a tag has a bad name";
    }
    EACH(note, snapshot->notes) {
        if (!is_text(snapshot, note->text) || !is_index(note->site, snapshot->sites.count))
            return "a note has a bad text or site";
    }
    return NULL;
}

static const char *check_places(const struct snapshot *snapshot) {
    size_t modules = snapshot->modules.count;
    EACH(module, snapshot->modules) {
        if (!is_text(snapshot, module->path)) return "a module has a bad path";
        if (module->build_id_size > SNAPSHOT_MAX_BUILD_ID)
            return "a build id is longer than the limit of 32 bytes";
    }
    EACH(frame, snapshot->frames) {
        if (!is_index(frame->module, modules)) return "a frame has a bad module";
    }
    EACH(word, snapshot->first_words) {
        if (!is_index(word->module, modules)) return "a first word has a bad module";
    }
    EACH(root, snapshot->roots) {
        if (!is_index(root->place.module, modules) || !is_text(snapshot, root->name))
            return "a root has a bad module or name";
    }
    return NULL;
}

static const char *check_sites(const struct snapshot *snapshot) {
    EACH(frame, snapshot->stack_frames) {
        if (*frame >= snapshot->frames.count) return "a stack has a bad frame";
    }
    EACH(stack, snapshot->stacks) {
        if (stack->depth > SNAPSHOT_MAX_DEPTH)
            return "a stack has more than the limit of 1024 frames";
        if ((uint64_t)stack->first + stack->depth > snapshot->stack_frames.count)
            return "a stack runs past the last frame";
    }
    EACH(site, snapshot->sites) {
        if (!is_index(site->stack, snapshot->stacks.count) || !is_text(snapshot, site->file))
            return "a site has a bad stack or file";
    }
    return NULL;
}

static const char *check_blocks(const struct snapshot *snapshot) {
    size_t blocks = snapshot->blocks.count;
    EACH(block, snapshot->blocks) {
        if (!is_index(block->site, snapshot->sites.count) ||
            !is_index(block->tag, snapshot->tags.count) ||
            !is_index(block->first_word, snapshot->first_words.count))
            return "a block has a bad site, tag or first word";
    }
    if (snapshot->verdicts.count && snapshot->verdicts.count != blocks)
        return "the verdicts do not match the blocks";
    EACH(verdict, snapshot->verdicts) {
        if (!is_index(verdict->holder, blocks) || !is_index(verdict->root, snapshot->roots.count))
            return "a verdict has a bad holder or root";
    }
    EACH(preview, snapshot->previews) {
        if (preview->block >= blocks || !is_text(snapshot, preview->text))
            return "a preview has a bad block or text";
    }
    return NULL;
}

const char *snapshot_find_fault(const struct snapshot *snapshot) {
    static const char *(*const checks[])(const struct snapshot *) = {
        check_strings, check_process, check_places, check_sites, check_blocks};
    const char *fault = NULL;
    for (size_t i = 0; !fault && i < G_N_ELEMENTS(checks); i++) fault = checks[i](snapshot);
    return fault;
}
