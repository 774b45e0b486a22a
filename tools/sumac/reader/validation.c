#include "reader/validation.h"

#include <string.h>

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
    if (process->sample_interval > UINT32_MAX) return "the interval between samples is too long";
    EACH(flag, snapshot->flags) {
        if (!is_text(snapshot, flag->label)) return "a flag has a bad label";
    }
    EACH(tag, snapshot->tags) {
        if (!is_text(snapshot, tag->name)) return "a tag has a bad name";
    }
    EACH(heap, snapshot->heaps) {
        if (!is_text(snapshot, heap->name)) return "a heap has a bad name";
    }
    EACH(note, snapshot->notes) {
        if (!is_text(snapshot, note->text) || !is_index(note->site, snapshot->sites.count))
            return "a note has a bad text or site";
        if (note->class_words && (!is_text(snapshot, note->class_words) ||
                                  !is_index(note->first_word, snapshot->first_words.count)))
            return "a note has a bad class";
    }
    return NULL;
}

static bool is_root(const struct snapshot *snapshot, const struct snapshot_root *root) {
    return is_index(root->place.module, snapshot->modules.count) && is_text(snapshot, root->name);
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
        if (!is_root(snapshot, root)) return "a root has a bad module or name";
    }
    EACH(region, snapshot->regions) {
        if (!is_root(snapshot, &region->root)) return "a region has a bad module or name";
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
        if (!is_index(site->stack, snapshot->stacks.count) || !is_text(snapshot, site->file) ||
            !is_text(snapshot, site->gpu_kind))
            return "a site has a bad stack or file";
    }
    return NULL;
}

static const char *check_block(const struct snapshot *snapshot,
                               const struct snapshot_block *block) {
    if (!is_index(block->site, snapshot->sites.count) ||
        !is_index(block->tag, snapshot->tags.count) ||
        !is_index(block->first_word, snapshot->first_words.count))
        return "a block has a bad site, tag or first word";
    if (block->heap > snapshot->heaps.count) return "a block has a bad heap";
    return block->sampled && !snapshot->process->sample_interval
               ? "a block is sampled at no interval"
               : NULL;
}

static const char *check_blocks(const struct snapshot *snapshot) {
    size_t blocks = snapshot->blocks.count;
    EACH(block, snapshot->blocks) {
        if (check_block(snapshot, block)) return check_block(snapshot, block);
    }
    EACH(mapping, snapshot->mappings) {
        if (check_block(snapshot, mapping)) return check_block(snapshot, mapping);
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
    EACH(shape, snapshot->gpu_shapes) {
        if (shape->block >= blocks || !is_text(snapshot, shape->format))
            return "a GPU object's shape has a bad block or format";
    }
    return NULL;
}

static const char *check_graph(const struct snapshot *snapshot) {
    EACH(node, snapshot->nodes) {
        if (!is_index(node->block, snapshot->blocks.count) ||
            !is_index(node->first_word, snapshot->first_words.count) ||
            node->heap > snapshot->heaps.count || node->tag > snapshot->tags.count)
            return "a node has a bad block, first word, heap or tag";
        if (node > snapshot->nodes.at && node->address <= node[-1].address)
            return "its nodes are out of order";
    }
    if (snapshot_first_edge(snapshot, 0)) return "an edge has no holder";
    for (uint32_t holder = 0; holder < snapshot_holder_count(snapshot); holder++)
        if (snapshot_first_edge(snapshot, holder) > snapshot_first_edge(snapshot, holder + 1))
            return "its edges are out of order";
    EACH(edge, snapshot->edges) {
        if (edge->target >= snapshot->nodes.count) return "an edge has a bad target";
    }
    return NULL;
}

static const char *check_scripts(const struct snapshot *snapshot) {
    EACH(label, snapshot->labels) {
        if (label->frame >= snapshot->frames.count || !is_text(snapshot, label->function) ||
            !is_text(snapshot, label->file))
            return "a label has a bad frame or text";
    }
    EACH(object, snapshot->objects) {
        if (!is_index(object->holder, (size_t)(object - snapshot->objects.at)) ||
            !is_text(snapshot, object->step))
            return "a script's object has a bad holder or step";
    }
    return NULL;
}

static const char *check_profile(const struct snapshot *snapshot) {
    size_t sites = snapshot->sites.count, tags = snapshot->tags.count;
    if (snapshot->profiles.count > 1) return "it has more than one profile";
    EACH(account, snapshot->accounts) {
        if (!is_index(account->site, sites) || !is_index(account->tag, tags))
            return "an account has a bad site or tag";
    }
    EACH(point, snapshot->points) {
        if (point > snapshot->points.at && point->time_ns < point[-1].time_ns)
            return "its timeline runs backwards";
    }
    EACH(change, snapshot->changes) {
        if (!is_index(change->site, sites) || !is_index(change->tag, tags) ||
            change->point >= snapshot->points.count ||
            (change > snapshot->changes.at && change->point < change[-1].point))
            return "a change has a bad site, tag or point";
    }
    EACH(spell, snapshot->spells) {
        if (!is_index(spell->site, sites) || !is_index(spell->tag, tags) ||
            spell->last_ns < spell->first_ns)
            return "a spell of churn has a bad site, tag or time";
    }
    EACH(record, snapshot->resident) {
        if (!is_text(snapshot, record->name)) return "a mapping has a bad name";
    }
    return NULL;
}

static const char *check_names(const struct snapshot *snapshot) {
    size_t modules = snapshot->modules.count, texts = MAX(snapshot->name_texts.count, 1);
    if (snapshot->name_texts.count && snapshot->name_texts.at[texts - 1])
        return "its last name does not end";
    EACH(named, snapshot->named_modules) {
        if (named->module >= modules || named->missing_dwo >= texts)
            return "its names are of a bad module";
    }
    EACH(name, snapshot->names) {
        if (name->module >= modules || name->symbol >= texts ||
            (name->kind == SNAPSHOT_NAME_FRAME && name->frame.file >= texts) ||
            (name->kind == SNAPSHOT_NAME_TAIL_CALL &&
             !is_index(name->tail_call.callee_module, modules)))
            return "a name has a bad module or text";
    }
    return NULL;
}

/* A valid checksum does not make these checks needless, since anyone can compute one. */
const char *snapshot_check_references(const struct snapshot *snapshot) {
    static const char *(*const checks[])(const struct snapshot *) = {
        check_strings, check_process, check_places, check_sites,  check_blocks,
        check_graph,   check_profile, check_names,  check_scripts};
    const char *problem = NULL;
    for (size_t i = 0; !problem && i < G_N_ELEMENTS(checks); i++) problem = checks[i](snapshot);
    return problem;
}
