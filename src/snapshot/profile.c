#include "snapshot/profile.h"

#include "track/core/flag.h"
#include "track/core/tag.h"
#include "track/profile/accounts.h"
#include "track/profile/timeline.h"

void profile_write_flags_and_tags(struct writer *writer, struct tables *tables) {
    writer_begin_section(writer, SNAPSHOT_FLAGS, sizeof(struct snapshot_flag));
    for (size_t i = 0; i < flag_count(); i++) {
        const struct flag *flag = flag_get(i);
        uint64_t time_ms = flag->time_ns / 1000000;
        struct snapshot_flag record = {flag->number, tables_text(tables, flag->label),
                                       time_ms < UINT32_MAX ? (uint32_t)time_ms : UINT32_MAX,
                                       flag_total() - flag_count() + i + 1, flag->time_ns};
        writer_add(writer, &record, 1);
    }
    writer_end_section(writer);

    writer_begin_section(writer, SNAPSHOT_TAGS, sizeof(struct snapshot_tag));
    for (uint32_t tag = 1; tag < tag_count(); tag++) {
        struct sumac_tag_stats stats = tag_get_stats(tag);
        struct snapshot_tag record = {.live_bytes = stats.live_bytes,
                                      .peak_bytes = stats.peak_bytes,
                                      .budget = stats.budget,
                                      .name = tables_text(tables, tag_name(tag))};
        writer_add(writer, &record, 1);
    }
    writer_end_section(writer);
}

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

/* The changes are sorted by counting those of each point. */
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
}
