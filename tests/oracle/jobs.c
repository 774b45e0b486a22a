#include "jobs.h"

#include "kit/random.h"

struct style style;
static struct slot slots[SLOTS];

/* A site keeps to one tag, one depth of stacks and a range of sizes, and up to three heaps. Few
 * sites make large blocks.
 */
static struct request request_at(unsigned site, uint64_t *random) {
    static const uint32_t least_sizes[] = {0,   8,   16,   24,   40,   64,    100,   200,
                                           300, 700, 1500, 3000, 9000, 20000, 60000, 300000};
    uint64_t habits = scramble(style.seed * SITES + site);
    uint32_t least = least_sizes[site ? random_below(&habits, 16) : 2];
    unsigned tag = random_below(&habits, 2 * TAGS),
             turns = random_below(&habits, style.most_turns + 1);
    if (!site) turns = style.most_turns;
    if (tag >= TAGS) tag = 0;
    if (!least && style.may_sample) least = 8; /* a block of no bytes is never sampled */
    enum way way = random_below(random, 8) ? BY_MALLOC : BY_CALLOC + random_below(random, 2);
    unsigned heap = style.has_heaps ? (site + random_below(random, 1 + site % 3)) % HEAPS : 0;
    return (struct request){way,
                            site,
                            tag,
                            1U << turns | random_below(random, 1U << turns),
                            least + random_below(random, 3 * least + 2),
                            heap,
                            style.has_heaps && random_below(random, 2)};
}

static struct slot *slot_of(const struct job *job, unsigned index) {
    return &slots[(job->first + index % job->count * job->stride) % SLOTS];
}

/* So many calls that the site's blocks take no more than about 16 MB. */
static unsigned calls_for(struct job *job) {
    size_t most = (16 << 20) / (request_at(job->site, &job->random).size + 1) + 1;
    return job->calls < most ? job->calls : (unsigned)most;
}

static void use_scratch(unsigned site, uint64_t *random) {
    struct slot scratch = {0};
    allocate(&scratch, request_at(site, random));
    release(&scratch);
}

static void mix(struct job *job) {
    for (unsigned call = 0; call < job->calls; call++) {
        struct slot *slot = slot_of(job, random_below(&job->random, job->count));
        struct request request =
            request_at((job->site + random_below(&job->random, 6)) % SITES, &job->random);
        unsigned choice = random_below(&job->random, 100);
        if (slot->block && slot->memory == HEAP && choice < 25) request.way = BY_REALLOC;
        if (!slot->block || request.way == BY_REALLOC)
            allocate(slot, request);
        else if (choice < 28)
            lose(slot);
        else
            release(slot);
    }
}

static void load(struct job *job) {
    for (unsigned call = 0, calls = calls_for(job); call < calls; call++) {
        release(slot_of(job, call));
        allocate(slot_of(job, call), request_at(job->site, &job->random));
        if (!random_below(&job->random, 16)) use_scratch((job->site + 1) % SITES, &job->random);
    }
}

static void stream(struct job *job) {
    for (unsigned call = 0; call < job->calls; call++) {
        struct slot *slot = slot_of(job, call);
        struct request request = request_at(job->site, &job->random);
        if (!slot->block || slot->memory != HEAP) continue;
        request.way = BY_MALLOC;
        if (!style.may_sample) request.size = slot->size; /* sampled calls need sizes alike */
        if (request.size > 4 * slot->size) continue;
        release(slot);
        allocate(slot, request);
    }
}

static void unload(struct job *job) {
    for (unsigned call = 0; call < job->calls; call++) release(slot_of(job, call));
}

static void spike(struct job *job) {
    struct slot blocks[200] = {0};
    unsigned calls = calls_for(job), count = calls < 200 ? calls : 200;
    for (unsigned i = 0; i < count; i++) allocate(&blocks[i], request_at(job->site, &job->random));
    for (unsigned i = 0; i < count; i++) release(&blocks[i]);
}

static void grow(struct job *job) {
    struct request request = request_at(job->site, &job->random);
    struct slot blocks[2] = {0}, buffer = {0};
    unsigned steps = style.may_sample ? 3 : request.size < 10000 ? 8 : 3;
    for (unsigned step = 0; step < steps; step++) {
        request.way = BY_MALLOC;
        allocate(&blocks[step % 2], request);
        release(&blocks[!(step % 2)]);
        request.way = BY_REALLOC;
        allocate(&buffer, request);
        request.size *= 2;
    }
    release(&blocks[0]);
    release(&blocks[1]);
    release(&buffer);
}

static void use_other_memory(struct job *job) {
    for (unsigned call = 0; call < job->calls && call < 12; call++) {
        struct slot *slot = slot_of(job, random_below(&job->random, 8));
        struct request request = request_at(job->site, &job->random);
        request.way = random_below(&job->random, 2) ? BY_MMAP : ON_GPU;
        request.size = 1 + random_below(&job->random, request.way == ON_GPU ? 8 << 20 : 200000);
        if (slot->block && slot->memory != HEAP && random_below(&job->random, 2)) {
            halve(slot);
            continue;
        }
        release(slot);
        if (random_below(&job->random, 4)) allocate(slot, request);
    }
}

static void scratch(struct job *job) {
    use_scratch(job->site, &job->random);
}

void forget_blocks_in(struct game_heap heap) {
    for (struct slot *slot = slots; slot < slots + SLOTS; slot++)
        if (slot->heap == heap.serial && slot->memory == HEAP) *slot = (struct slot){0};
}

void do_job(struct job job) {
    static void (*const jobs[JOB_KINDS])(struct job * job) = {
        mix, load, stream, unload, spike, grow, scratch, use_other_memory};
    this_job = (uint8_t)job.kind;
    jobs[job.kind](&job);
}
