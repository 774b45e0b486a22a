#include "snapshot/profile.h"

#include "track/profile/accounts.h"
#include "track/profile/timeline.h"

struct output {
    struct writer *writer;
    struct tables *tables;
    bool only_recent;
};

static void renumber(struct tables *tables, uint32_t *site, uint32_t *tag) {
    *site = *site ? tables_site(tables, *site) : SNAPSHOT_NONE;
    *tag = tables_tag(tables, *tag);
}

static void write_account(struct snapshot_account *account, void *context) {
    const struct output *output = context;
    if (output->only_recent && !account->recent.calls) return;
    renumber(output->tables, &account->site, &account->tag);
    writer_add(output->writer, account, 1);
}

static void write_spell(struct snapshot_spell *spell, void *context) {
    const struct output *output = context;
    renumber(output->tables, &spell->site, &spell->tag);
    writer_add(output->writer, spell, 1);
}

static void write_mark(const struct snapshot_mark *mark, void *writer) {
    writer_add(writer, mark, 1);
}

static void write_point(const struct snapshot_point *point, void *writer) {
    writer_add(writer, point, 1);
}

/* The changes are put in order of point by a counting sort. */
struct sorter {
    struct tables *tables;
    struct array changes;
    uint32_t starts[TIMELINE_POINTS + 1];
};

static void count_change(struct snapshot_change *change, void *context) {
    ((struct sorter *)context)->starts[change->point + 1]++;
}

static void place_change(struct snapshot_change *change, void *context) {
    struct sorter *sorter = context;
    renumber(sorter->tables, &change->site, &change->tag);
    *(struct snapshot_change *)array_at(&sorter->changes, sorter->starts[change->point]++) =
        *change;
}

static void write_changes(struct writer *writer, struct tables *tables) {
    struct sorter sorter = {.tables = tables, .changes = ARRAY_OF(struct snapshot_change)};
    accounts_each_change(count_change, &sorter);
    for (size_t i = 0; i < TIMELINE_POINTS; i++) sorter.starts[i + 1] += sorter.starts[i];
    if (array_extend(&sorter.changes, sorter.starts[TIMELINE_POINTS]))
        accounts_each_change(place_change, &sorter);
    writer_add_section(writer, SNAPSHOT_CHANGES, &sorter.changes);
    array_release(&sorter.changes);
}

void profile_write(struct residence residence, bool only_recent, struct writer *writer,
                   struct tables *tables) {
    struct snapshot_profile profile;
    if (!profile_collect(residence, &profile)) return;
    struct output output = {writer, tables, only_recent};
    writer_begin_section(writer, SNAPSHOT_PROFILE, sizeof profile);
    writer_add(writer, &profile, 1);
    writer_end_section(writer);
    writer_begin_section(writer, SNAPSHOT_ACCOUNTS, sizeof(struct snapshot_account));
    accounts_describe(write_account, &output);
    writer_end_section(writer);
    if (only_recent) return;
    writer_begin_section(writer, SNAPSHOT_POINTS, sizeof(struct snapshot_point));
    timeline_each_point(profile.now_ns, write_point, writer);
    writer_end_section(writer);
    write_changes(writer, tables);
    writer_begin_section(writer, SNAPSHOT_SPELLS, sizeof(struct snapshot_spell));
    accounts_each_spell(write_spell, &output);
    writer_end_section(writer);
    writer_begin_section(writer, SNAPSHOT_MARKS, sizeof(struct snapshot_mark));
    ledger_each_mark(write_mark, writer);
    writer_end_section(writer);
}
