#include "budgets.h"

#include "canvas.h"

static struct {
    const char *name;
    unsigned kilobytes;
    sumac_tag tag;
} budgets[BUDGETS] = {
    [FOR_CONTENT] = {.name = "CONTENT", .kilobytes = 64},
    [FOR_ACTORS] = {.name = "ACTORS", .kilobytes = 16},
    [FOR_LABELS] = {.name = "LABELS", .kilobytes = 64},
};

static void warn(sumac_tag tag, uint64_t live_bytes, uint64_t budget, void *context) {
    (void)live_bytes, (void)context;
    printf("%s is over its budget of %u KB\n", sumac_tag_name(tag), (unsigned)(budget >> 10));
}

void budgets_open(void) {
    for (int i = 0; i < BUDGETS; i++) {
        budgets[i].tag = sumac_tag_named(budgets[i].name);
        sumac_set_tag_budget(budgets[i].tag, (uint64_t)budgets[i].kilobytes << 10, warn, NULL);
    }
}

sumac_tag budget_begin(enum budget budget) {
    return sumac_set_tag(budgets[budget].tag);
}

const char *budget_describe(enum budget budget) {
    struct sumac_tag_stats stats;
    sumac_get_tag_stats(budgets[budget].tag, &stats, sizeof stats);
    return format("%-11s %u OF %u KB", budgets[budget].name,
                  (unsigned)((stats.live_bytes + 1023) >> 10), budgets[budget].kilobytes);
}
