#include "snapshot/profile.h"

#include "track/core/tag.h"
#include "track/profile/accounts.h"
#include "track/profile/timeline.h"

struct output {
    struct writer *writer;
    struct tables *tables;
    bool only_recent;
};

static void renumber(struct tables *tables, uint32_t *site, uint32_t *tag) {
    *site = *site ? tables_site(tables, *site) : SNAPSHOT_NONE;
    *tag = *tag && *tag < tag_count() ? *tag - 1 : SNAPSHOT_NONE;
}

static void write_account(struct snapshot_account *account, void *context) {
    const struct output *output = context;
    if (output->only_recent && !account->recent.calls) return;
    renumber(output->tables, &account->site, &account->tag);
    writer_add(output->writer, account, 1);
}

static void write_point(const struct snapshot_point *point, void *writer) {
    writer_add(writer, point, 1);
}

static void write_change(struct snapshot_change *change, void *context) {
    const struct output *output = context;
    renumber(output->tables, &change->site, &change->tag);
    writer_add(output->writer, change, 1);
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
    timeline_each_point(write_point, writer);
    writer_end_section(writer);
    writer_begin_section(writer, SNAPSHOT_CHANGES, sizeof(struct snapshot_change));
    timeline_each_change(write_change, &output);
    writer_end_section(writer);
}
