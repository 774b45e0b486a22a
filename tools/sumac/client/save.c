#include "client/save.h"

#include "common/messages.h"
#include "common/output.h"
#include "common/text.h"
#include "reader/coverage.h"
#include "reader/naming.h"

#include <inttypes.h>

static void add_gpu_total(GString *text, struct tally on_gpu) {
    if (on_gpu.blocks)
        g_string_append_printf(text, " and %" PRIu64 " GPU object%s (%s)", on_gpu.blocks,
                               plural(on_gpu.blocks), size_text(on_gpu.bytes).text);
}

static bool check_was_tracked(struct game game, const struct snapshot *snapshot, GError **error) {
    if (snapshot_was_tracked(snapshot->process)) return true;
    if (game.core)
        return fail_with(error, "tracking was off, so no block has a site. 'sumac report --view "
                                "owners' shows what holds the memory");
    return fail_with(error, "tracking is off, so no block has a site. 'sumac flag' starts it");
}

char *save_dump(struct game game, const struct dump_options *options, const char *path,
                GError **error) {
    g_autoptr(Output) output = output_open(path, error);
    g_auto(Response) response = {0};
    /* Ask for the flagged blocks too if necessary: only a whole snapshot has classes and labels,
     * and enough blocks to detect wrappers. */
    bool needs_all = options->columns.functions || options->auto_skip;
    struct question question = {.flags = needs_all ? 0 : CONTROL_ONLY_UNFLAGGED};
    struct dump_totals totals;
    if (!output || !inspect(game, question, &response, error) ||
        !check_was_tracked(game, response.snapshot, error) ||
        !dump_unflagged(response.snapshot, options, output_stream(output), &totals, error) ||
        !output_commit(output, error))
        return NULL;
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "wrote %" PRIu64 " unflagged block%s (%s)", totals.in_ram.blocks,
                    plural(totals.in_ram.blocks), size_text(totals.in_ram.bytes).text);
    add_gpu_total(text, totals.on_gpu);
    g_string_append_printf(text, " to %s%s", output_name(path),
                           response.snapshot->flags.count ? "" : "; nothing has been flagged yet");
    if (!(response.snapshot->process->traits & SNAPSHOT_INCOMPLETE)) return g_strdup(text->str);
    fail_with(error, "the dump is incomplete, and only lists the blocks that could be read: %s",
              text->str);
    return NULL;
}

/* A snapshot has a node for every block of the heap, but a block record with a site only for a
 * tracked one. */
static struct tally tally_untracked(const struct snapshot *snapshot) {
    struct tally untracked = {0};
    EACH(node, snapshot->nodes) {
        if (node->traits & SNAPSHOT_NODE_INTERNAL) continue;
        if (node->block == SNAPSHOT_NONE ||
            snapshot->blocks.at[node->block].state == SNAPSHOT_UNTRACKED)
            tally_add(&untracked, (struct tally){.blocks = 1, .bytes = node->size});
    }
    return untracked;
}

static char *describe_snapshot(const struct snapshot *snapshot, const char *path) {
    struct tally untracked = tally_untracked(snapshot), live = untracked, lost = {0}, on_gpu = {0};
    for (size_t i = 0; i < snapshot->blocks.count; i++) {
        const struct snapshot_block *block = &snapshot->blocks.at[i];
        if (block->state == SNAPSHOT_INTERNAL || block->state == SNAPSHOT_UNTRACKED) continue;
        tally_add(site_memory(snapshot, block->site) == MEMORY_GPU ? &on_gpu : &live,
                  (struct tally){.blocks = 1, .bytes = block->size});
        if (snapshot->verdicts.count && snapshot->verdicts.at[i].reach == SNAPSHOT_LOST)
            tally_add(&lost, (struct tally){.blocks = 1, .bytes = block->size});
    }
    bool was_tracked = snapshot_was_tracked(snapshot->process);
    bool has_graph = snapshot->process->traits & SNAPSHOT_HAS_GRAPH;
    GString *text = g_string_new("wrote ");
    if (was_tracked || has_graph)
        g_string_append_printf(text, "%" PRIu64 " live block%s (%s)", live.blocks,
                               plural(live.blocks), size_text(live.bytes).text);
    else
        g_string_append(text, "only totals, since nothing was tracked or scanned,");
    add_gpu_total(text, on_gpu);
    g_string_append_printf(text, " to %s", output_name(path));
    uint32_t scan = snapshot->process->scan;
    const char *note = snapshot_text(snapshot, snapshot->process->scan_note);
    bool is_incomplete = snapshot->process->traits & SNAPSHOT_INCOMPLETE;
    if (scan != SNAPSHOT_SCAN_NONE && was_tracked && !is_incomplete)
        g_string_append_printf(text, "; %" PRIu64 " lost (%s)%s", lost.blocks,
                               size_text(lost.bytes).text,
                               untracked.blocks ? " of those that were tracked" : "");
    if (*note)
        g_string_append_printf(text, "\n%s: %s",
                               scan == SNAPSHOT_SCAN_NONE ? "there was no scan for lost blocks"
                               : is_incomplete            ? "it is incomplete"
                                                          : "'lost' is approximate",
                               note);
    g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
    if (was_tracked) coverage_add_notes(notes, snapshot, 0, false);
    if (untracked.blocks)
        g_ptr_array_add(notes,
                        g_strdup("'sumac report --view owners' shows what holds every block, "
                                 "tracked or not."));
    for (guint i = 0; i < notes->len; i++)
        g_string_append_printf(text, "\n%s", (char *)notes->pdata[i]);
    return g_string_free(text, false);
}

char *save_snapshot(struct game game, uint32_t flags, const char *path, GError **error) {
    g_autoptr(Output) output = output_open(path, error);
    g_auto(Response) response = {0};
    if (!output || !inspect(game, (struct question){.flags = flags}, &response, error)) return NULL;
    gsize size;
    const void *data = g_bytes_get_data(response.snapshot->bytes, &size);
    fwrite(data, 1, size - SNAPSHOT_END_SIZE, output_stream(output));
    naming_write(response.snapshot, output_stream(output));
    return output_commit(output, error) ? describe_snapshot(response.snapshot, path) : NULL;
}
