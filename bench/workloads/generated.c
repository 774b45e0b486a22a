/* The workloads of the sweep: one player on each thread acts out the plan. */
#include "plan.h"
#include "workload.h"

#include <stdatomic.h>
#include <string.h>

enum {
    SURVIVAL_ODDS = 64,       /* 1 block in this many lives on into the next phase */
    LONG_SURVIVAL_ODDS = 100, /* with `percent`, 1 block in this many lives to the end */
    COMPACTION_ODDS = 4,      /* a compaction replaces 1 block in this many */
    GROWTH_STEPS = 16,
    MAILBOXES = 64,
    READ_STEP = 1024,
};

struct slot {
    char *block;
    size_t size, final_size; /* they differ while it grows */
};

struct player {
    _Alignas(2 * CACHE_LINE) uint64_t random;
    uint64_t sum;
    struct slot *slots;
    size_t live, least;         /* in this phase */
    struct survivor *survivors; /* a list of the blocks that live to the end */
};

/* The start of a block in the list of survivors. */
struct survivor {
    struct stamp stamp;
    struct survivor *next;
};

static void check_zero(const char *block, size_t size) {
    for (size_t at = 0; at < size; at += READ_STEP)
        if (block[at]) fail("calloc's block is not zero");
}

/* Uses the part of a block from `from` on. */
static void use(char *block, size_t from, size_t size) {
    if (plan.touched == BYTES) memset(block + from, 1, size - from);
    if (plan.touched == PAGES) touch(block, from, size);
    if (plan.touched == EIGHTH) touch(block, from / 8, size / 8);
    if (plan.touched == ONLY_READ) check_zero(block, size);
    write_stamp(block, size);
}

static char *get_block(size_t size) {
    if (plan.call == ALIGNED) return must(aligned_alloc(plan.alignment, size));
    if (plan.call != CALLOC) return must(malloc(size));
    char *block = must(calloc(1, size));
    if (block[0] | block[size - 1]) fail("calloc's block is not zero");
    return block;
}

/* Makes room for the worst case, uses `size` bytes of it, and gives the rest back. */
static char *cut_to_fit(struct player *player, size_t size) {
    char *block = get_block(spread_size(&player->random, plan.room, 1));
    use(block, 0, size);
    block = must(realloc(block, size));
    if (checked_size(block) != size) fail("realloc lost a block's contents");
    return block;
}

/* A block that is handed over, or put in the table, is freed by whichever thread takes it. */
static void *_Atomic *mailboxes; /* each exchange pairs with the one before it */

static void empty(struct player *player, struct slot *slot) {
    void *block = slot->block;
    if (block && plan.sharing == HAND_OVER) {
        size_t box = random_below(&player->random, MAILBOXES) % plan.live;
        block = atomic_exchange(&mailboxes[box], block);
    } else if (block && plan.sharing == TABLE) {
        block = atomic_exchange(&mailboxes[random_below(&player->random, plan.table)], block);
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
    if (plan.call == SHRINK) {
        slot->block = cut_to_fit(player, size);
        return;
    }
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

/* Reads every cache line of each block, oldest block first. */
static uint64_t walk_in_order(const struct slot *slots, size_t count) {
    uint64_t sum = 0;
    for (const struct slot *slot = slots; slot < slots + count; slot++)
        for (size_t at = 0; at < slot->size; at += CACHE_LINE) sum += (uint8_t)slot->block[at];
    return sum;
}

/* Updates element i of every array before element i + 1 of any, as a particle system does. */
static uint64_t walk_side_by_side(const struct slot *slots) {
    uint32_t *arrays[MOST_COLUMNS], sum = 0;
    size_t columns = plan.columns, length = slots->size / sizeof sum;
    for (size_t column = 0; column < columns; column++)
        arrays[column] = (uint32_t *)slots[column].block;
    for (size_t i = sizeof(struct stamp) / sizeof sum; i < length; i++)
        for (size_t column = 0; column < columns; column++) sum += arrays[column][i]++;
    return sum;
}

static void walk(struct player *player) {
    if (!plan.columns) player->sum += walk_in_order(player->slots, player->live);
    for (size_t i = 0; plan.columns && i + plan.columns <= player->live; i += plan.columns)
        player->sum += walk_side_by_side(&player->slots[i]);
}

/* Frees some blocks, closes the gaps and appends new blocks, so the slots stay in the order of
 * allocation. Then walks the blocks. Returns how many steps it counts as. */
static size_t compact(struct player *player) {
    size_t kept = 0;
    for (struct slot *slot = player->slots; slot < player->slots + player->live; slot++) {
        if (!random_below(&player->random, COMPACTION_ODDS)) empty(player, slot);
        if (slot->block) player->slots[kept++] = *slot;
    }
    for (; kept < player->live; kept++) {
        player->slots[kept].block = NULL;
        advance(player, &player->slots[kept]);
    }
    for (size_t i = 0; i < plan.walks; i++) walk(player);
    return player->live / COMPACTION_ODDS + 1;
}

static size_t least_in(size_t phase) {
    if (!plan.percent) return plan.least >> (phase % 2 ? plan.shift : 0);
    size_t least = plan.least;
    while (phase--) least = least * plan.percent / 100;
    return least < sizeof(struct survivor) ? sizeof(struct survivor) : least;
}

/* Scales a count of blocks in the first phase, so that every phase has as many bytes. */
static size_t count_in(size_t phase, size_t count) {
    if (!plan.percent) return count << (phase % 2 ? plan.shift : 0);
    return count * plan.least / least_in(phase) ?: 1;
}

static size_t slot_count(void) {
    size_t most = plan.live;
    for (size_t phase = 1; phase < plan.phases; phase++)
        if (count_in(phase, plan.live) > most) most = count_in(phase, plan.live);
    return most;
}

static void keep_to_the_end(struct player *player, struct slot *slot) {
    struct survivor *survivor = (struct survivor *)slot->block;
    survivor->next = player->survivors;
    player->survivors = survivor;
    slot->block = NULL;
}

/* A few blocks outlive their phase. */
static void end_phase(struct player *player) {
    size_t odds = plan.percent ? LONG_SURVIVAL_ODDS : SURVIVAL_ODDS;
    for (struct slot *slot = player->slots, *end = slot + slot_count(); slot < end; slot++) {
        if (slot->block && random_below(&player->random, odds)) empty(player, slot);
        if (slot->block && plan.percent) keep_to_the_end(player, slot);
    }
}

static void play_phase(struct player *player, size_t phase) {
    size_t least = least_in(phase), steps = count_in(phase, plan.steps);
    player->least = least;
    player->live = count_in(phase, plan.live);
    for (size_t step = 0; step < steps;) {
        if (plan.rise) player->least = least + least * (plan.rise - 1) * step / steps;
        if (plan.order >= BURST)
            step += burst(player);
        else if (plan.order == COMPACT)
            step += compact(player);
        else
            advance(player, &player->slots[next_victim(player, step++)]);
    }
    end_phase(player);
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
    for (size_t i = 0, count = slot_count(); i < count; i++) empty(player, &player->slots[i]);
    while (player->survivors) {
        struct survivor *survivor = player->survivors;
        player->survivors = survivor->next;
        player->sum += drop_block(survivor);
    }
    return NULL;
}

uint64_t run_generated(void) {
    static struct player players[MOST_THREADS];
    pthread_t threads[MOST_THREADS];
    read_plan();
    size_t boxes = plan.sharing == TABLE ? plan.table : MAILBOXES;
    mailboxes = scratch(boxes, sizeof *mailboxes);
    for (size_t i = 0; i < plan.threads; i++)
        players[i] = (struct player){.random = plan.seed * MOST_THREADS + i,
                                     .slots = scratch(slot_count(), sizeof(struct slot))};
    pthread_barrier_init(&all_played, NULL, plan.threads);
    restart_clock();
    for (size_t i = 1; i < plan.threads; i++) threads[i] = start_thread(play, &players[i]);
    play(&players[0]);
    uint64_t sum = players[0].sum;
    for (size_t i = 1; i < plan.threads; i++) {
        pthread_join(threads[i], NULL);
        sum += players[i].sum;
    }
    for (size_t i = 0; i < boxes; i++) sum += drop_block(mailboxes[i]);
    return sum;
}
