/* A real core file with any damage is refused with a message, or gives a valid snapshot that every
 * format can show. The input is a list of changes to one of the cores that core.seeds writes:
 * nearly every change of a whole core's bytes would miss the few words that describe the heap. */
#include "fuzz.h"

#include "outside/core.h"
#include "reader/snapshot.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

/* The target in snapshot.c, under another name. */
int fuzz_snapshot(const uint8_t *data, size_t size);

enum { CORES = 3, MOST_CHANGES = 64, PAGE_WORDS = 512 };

static struct core {
    int file;
    uint64_t *words; /* a private mapping */
    size_t size;
    GPtrArray *pages; /* for each page that is not blank, a GArray of its words that are not 0 */
} cores[CORES];

static void load(struct core *core, size_t index) {
    FUZZ_REQUIRE(getenv("FUZZ_WORK"));
    g_autofree char *path = g_strdup_printf("%s/core.%zu", getenv("FUZZ_WORK"), index);
    FUZZ_REQUIRE((core->file = open(path, O_RDONLY)) >= 0);
    core->size = lseek(core->file, 0, SEEK_END);
    core->words = mmap(NULL, core->size, PROT_READ | PROT_WRITE, MAP_PRIVATE, core->file, 0);
    FUZZ_REQUIRE(core->words != MAP_FAILED);
    core->pages = g_ptr_array_new();
    GArray *page = NULL;
    for (size_t word = 0; word + 1 < core->size / 8; word++) {
        if (word % PAGE_WORDS == 0) page = NULL;
        if (!core->words[word]) continue;
        if (!page) g_ptr_array_add(core->pages, page = g_array_new(false, false, sizeof word));
        g_array_append_val(page, word);
    }
}

/* A word that is not 0, or the one after it. */
static uint64_t *take_word(const struct core *core, struct fuzz_input *input) {
    const GArray *page = core->pages->pdata[fuzz_take(input, 2) % core->pages->len];
    uint64_t choice = fuzz_take(input, 2);
    return &core->words[g_array_index(page, size_t, choice / 2 % page->len) + choice % 2];
}

static uint64_t changed(const struct core *core, uint64_t word, struct fuzz_input *input) {
    uint64_t how = fuzz_take(input, 1), amount = fuzz_take(input, 1);
    switch (how % 6) {
    case 0:
        return word ^ amount << 8 * (how / 6 % 8);
    case 1:
        return word + 8 * (int8_t)amount;
    case 2:
        return (uint64_t)(int8_t)amount << how / 6;
    case 3:
        return *take_word(core, input); /* which makes rings, and pointers to the wrong thing */
    case 4:
        return word | (uint64_t)UINT32_MAX << (amount & 32);
    default:
        return 0;
    }
}

static void ask(const struct core *core, size_t size, struct question question, bool reports) {
    g_autoptr(GBytes) bytes = g_bytes_new_static(core->words, size);
    g_autoptr(GError) error = NULL;
    g_auto(GameAnswer) answer = {0};
    bool answered = core_ask(bytes, core->file, "input", question, &answer, &error);
    FUZZ_REQUIRE(answered == !error);
    if (!answered) return;
    g_autoptr(Snapshot) snapshot = snapshot_of_answer(&answer, "input", &error);
    if (error) puts(error->message);
    FUZZ_REQUIRE(snapshot);
    if (reports)
        fuzz_snapshot(g_bytes_get_data(answer.snapshot, NULL), g_bytes_get_size(answer.snapshot));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct fuzz_input input = {data, size};
    size_t index = fuzz_take(&input, 1) % CORES;
    struct core *core = &cores[index];
    if (!core->words) load(core, index);
    uint64_t form = fuzz_take(&input, 1), cut = fuzz_take(&input, 1);
    struct question question = {form % 4 % 3, form & 4 ? CONTROL_ONLY_UNFLAGGED : CONTROL_SCAN,
                                *take_word(core, &input)};
    if (form & 8) question.flags |= CONTROL_CONTENTS;
    size_t length = cut == 1 ? (size_t)(take_word(core, &input) - core->words) * 8 + 3 : core->size;

    uint64_t *places[MOST_CHANGES], before[MOST_CHANGES];
    size_t count = 0;
    for (; input.size && count < MOST_CHANGES; count++) {
        places[count] = take_word(core, &input);
        before[count] = *places[count];
        *places[count] = changed(core, before[count], &input);
    }
    ask(core, length, question, form >> 4 == 15); /* a report takes far longer than the rest */
    while (count--) *places[count] = before[count];
    return 0;
}
