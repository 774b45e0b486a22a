/* The workloads of the sweep. The argument describes one, as harness/sweep.py writes it. */
#include "workload.h"

#include <stdatomic.h>
#include <string.h>

enum { MOST_THREADS = 64, SURVIVAL_ODDS = 64, GROWTH_STEPS = 16, MAILBOXES = 64 };

enum order { RANDOM, YOUNG, QUEUE, BURST, REVERSED_BURST, SHUFFLED_BURST };
enum call { MALLOC, CALLOC, ALIGNED, GROW_BY_HALF, GROW_BY_STEPS };
enum touched { ENDS, EIGHTH, PAGES, BYTES };
enum sharing { BUSY, TURNS, HAND_OVER };

static struct {
    size_t seed, least, doublings, live, steps, phases, shift, alignment, small, threads;
    size_t order, call, touched, sharing;
} plan;

static const struct {
    char *name;
    size_t *value;
    const char *words[6]; /* in the order of the enum; none for a number */
} settings[] = {
    {"seed", &plan.seed, {0}},
    {"least", &plan.least, {0}},
    {"doublings", &plan.doublings, {0}},
    {"live", &plan.live, {0}},
    {"steps", &plan.steps, {0}},
    {"phases", &plan.phases, {0}},
    {"shift", &plan.shift, {0}},
    {"alignment", &plan.alignment, {0}},
    {"small", &plan.small, {0}},
    {"threads", &plan.threads, {0}},
    {"order", &plan.order, {"random", "young", "queue", "burst", "reversed", "shuffled"}},
    {"call", &plan.call, {"malloc", "calloc", "aligned", "grow", "append"}},
    {"touched", &plan.touched, {"ends", "eighth", "pages", "bytes"}},
    {"sharing", &plan.sharing, {"busy", "turns", "hand-over"}},
};
enum { SETTING_COUNT = sizeof settings / sizeof *settings };

static size_t read_value(const char *const words[6], const char *text) {
    char *end;
    size_t number = strtoul(text, &end, 10);
    if (!*words && end > text && !*end) return number;
    for (size_t i = 0; i < 6 && words[i]; i++)
        if (!strcmp(words[i], text)) return i;
    fail("a setting has a bad value; copy the settings from bench/run sweep");
}

static void read_plan(void) {
    char *names[SETTING_COUNT + 1] = {0}, *rest = (char *)workload_argument, *text;
    for (size_t i = 0; i < SETTING_COUNT; i++) names[i] = settings[i].name;
    while (*rest) {
        int index = getsubopt(&rest, names, &text);
        if (index < 0 || !text) fail("a setting is unknown; copy them from bench/run sweep");
        *settings[index].value = read_value(settings[index].words, text);
    }
    if (plan.least < 16 || !plan.live || !plan.threads || plan.threads > MOST_THREADS)
        fail("give least, live and threads; copy the settings from bench/run sweep");
}

struct slot {
    char *block;
    size_t size, final_size; /* they differ while it grows */
};

struct player {
    _Alignas(2 * CACHE_LINE) uint64_t random;
    uint64_t sum;
    struct slot *slots;
    size_t live, least; /* in this phase */
};

/* Uses the part of a block from `from` on. */
static void use(char *block, size_t from, size_t size) {
    if (plan.touched == BYTES) memset(block + from, 1, size - from);
    if (plan.touched == PAGES) touch(block, from, size);
    if (plan.touched == EIGHTH) touch(block, from / 8, size / 8);
    write_stamp(block, size);
}

static char *get_block(size_t size) {
    if (plan.call == ALIGNED) return must(aligned_alloc(plan.alignment, size));
    if (plan.call != CALLOC) return must(malloc(size));
    char *block = must(calloc(1, size));
    if (block[0] | block[size - 1]) fail("calloc's block is not zero");
    return block;
}

/* A block that is handed over is freed by whichever thread takes it. */
static void *_Atomic mailboxes[MAILBOXES]; /* each exchange pairs with the one before it */

static void empty(struct player *player, struct slot *slot) {
    void *block = slot->block;
    if (block && plan.sharing == HAND_OVER) {
        size_t box = random_below(&player->random, MAILBOXES) % plan.live;
        block = atomic_exchange(&mailboxes[box], block);
    }
    player->sum += drop_block(block);
    slot->block = NULL;
}

static void grow(struct slot *slot) {
    size_t old_size = slot->size;
    slot->size += plan.call == GROW_BY_HALF ? old_size / 2 : slot->final_size / GROWTH_STEPS;
    if (slot->size > slot->final_size) slot->size = slot->final_size;
    slot->block = must(realloc(slot->block, slot->size));
    if (checked_size(slot->block) != old_size) fail("realloc lost a block's contents");
    use(slot->block, old_size, slot->size);
}

/* Grows the slot's block by one step, or replaces it. */
static void advance(struct player *player, struct slot *slot) {
    for (size_t i = 0; i < plan.small; i++)
        player->sum += drop_block(make_block(game_size(&player->random)));
    if (slot->block && slot->size < slot->final_size) return grow(slot);
    empty(player, slot);
    size_t size = player->least;
    if (plan.doublings) size = spread_size(&player->random, size, plan.doublings);
    slot->size = slot->final_size = size;
    if (plan.call >= GROW_BY_HALF) slot->size = 16 + (size - 16) / GROWTH_STEPS;
    slot->block = get_block(slot->size);
    use(slot->block, 0, slot->size);
}

static size_t next_victim(struct player *player, size_t step) {
    if (step < player->live) return step;
    if (plan.order == QUEUE) return step % (player->live ?: 1);
    bool young = plan.order == YOUNG && random_below(&player->random, 8);
    return random_below(&player->random, young ? player->live / 16 + 1 : player->live);
}

static void shuffle(struct player *player) {
    for (size_t i = player->live; i > 1; i--) {
        struct slot *other = &player->slots[random_below(&player->random, i)], kept = *other;
        *other = player->slots[i - 1];
        player->slots[i - 1] = kept;
    }
}

/* Returns how many steps it took. */
static size_t burst(struct player *player) {
    size_t steps = 0;
    for (struct slot *slot = player->slots; slot < player->slots + player->live; slot++) {
        do advance(player, slot), steps++;
        while (slot->size < slot->final_size);
    }
    if (plan.order == SHUFFLED_BURST) shuffle(player);
    for (size_t i = 0; i < player->live; i++)
        empty(player, &player->slots[plan.order == REVERSED_BURST ? player->live - 1 - i : i]);
    return steps;
}

/* Every second phase has smaller blocks, and more of them. A few blocks outlive their phase. */
static void play_phase(struct player *player, size_t phase) {
    size_t shift = phase % 2 ? plan.shift : 0, steps = plan.steps << shift;
    player->least = plan.least >> shift;
    player->live = plan.live << shift;
    for (size_t step = 0; step < steps;) {
        if (plan.order >= BURST)
            step += burst(player);
        else
            advance(player, &player->slots[next_victim(player, step++)]);
    }
    for (size_t i = 0; i < plan.live << plan.shift; i++)
        if (player->slots[i].block && random_below(&player->random, SURVIVAL_ODDS))
            empty(player, &player->slots[i]);
}

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t all_played;

static void *play(void *argument) {
    struct player *player = argument;
    for (size_t phase = 0; phase < plan.phases; phase++) {
        if (plan.sharing == TURNS) pthread_mutex_lock(&turn);
        play_phase(player, phase);
        if (plan.sharing == TURNS) pthread_mutex_unlock(&turn);
        pthread_barrier_wait(&all_played);
    }
    for (size_t i = 0; i < plan.live << plan.shift; i++) empty(player, &player->slots[i]);
    return NULL;
}

uint64_t run_generated(void) {
    static struct player players[MOST_THREADS];
    pthread_t threads[MOST_THREADS];
    read_plan();
    for (size_t i = 0; i < plan.threads; i++)
        players[i] =
            (struct player){.random = plan.seed * MOST_THREADS + i,
                            .slots = scratch(plan.live << plan.shift, sizeof(struct slot))};
    pthread_barrier_init(&all_played, NULL, plan.threads);
    restart_clock();
    for (size_t i = 1; i < plan.threads; i++) threads[i] = start_thread(play, &players[i]);
    play(&players[0]);
    uint64_t sum = players[0].sum;
    for (size_t i = 1; i < plan.threads; i++) {
        pthread_join(threads[i], NULL);
        sum += players[i].sum;
    }
    for (size_t i = 0; i < MAILBOXES; i++) sum += drop_block(mailboxes[i]);
    return sum;
}
