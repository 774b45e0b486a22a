#include "puppet.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sumac/sumac.h>
#include <sys/mman.h>
#include <unistd.h>

enum { FILLER = 0x5a };

struct link {
    struct link *next;
    size_t size;
};
static struct link *kept;

/* `number` blocks, of the size that the text gives. */
static long leak(struct order order) {
    size_t size = strtoul(order.text, NULL, 10);
    for (long i = 0; i < order.number; i++) {
        struct link *block = malloc(size); /* the leak */
        memset(block, FILLER, size);
        *block = (struct link){kept, size};
        kept = block;
    }
    return 0;
}

/* The last pointer to each is overwritten by the next call's. */
static long lose(struct order order) {
    static void *volatile last;
    for (long i = 0; i < order.number; i++) last = malloc(4321);
    for (int i = 0; i < 2; i++) free(last = malloc(1));
    return 0;
}

/* So many megabytes that bypass the heap. */
static long map(struct order order) {
    size_t size = (size_t)order.number << 20;
    void *start =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    return start == MAP_FAILED;
}

static long count_changed_bytes(struct order order) {
    (void)order;
    long changed = 0;
    for (const struct link *block = kept; block; block = block->next)
        for (size_t i = sizeof *block; i < block->size; i++)
            changed += ((const char *)block)[i] != FILLER;
    return changed;
}

static long free_all(struct order order) {
    (void)order;
    for (struct link *next; kept; kept = next) {
        next = kept->next;
        free(kept);
    }
    return 0;
}

static long leak_from_file(struct order order) {
    sumac_site outer = sumac_use_site(sumac_capture_site(NULL, order.text, order.number));
    leak((struct order){1, "24"});
    sumac_use_site(outer);
    return 0;
}

static long overrun(struct order order) {
    (void)order;
    ((volatile char *)kept)[kept->size] = 1;
    return 0;
}

static long flag(struct order order) {
    sumac_flag_with_label(order.text);
    return 0;
}

static long set_level(struct order order) {
    return sumac_set_tracking((sumac_tracking)order.number);
}

static long is_tracking(struct order order) {
    (void)order;
    return sumac_is_tracking();
}

static long count(struct order order) {
    (void)order;
    return (long)sumac_count_unflagged_allocs();
}

static long bytes_in_use(struct order order) {
    (void)order;
    struct sumac_heap_stats stats;
    sumac_get_heap_stats(&stats, sizeof stats);
    return (long)stats.in_use;
}

static long check(struct order order) {
    (void)order;
    return (long)sumac_check_heap();
}

static long dump(struct order order) {
    return sumac_dump_unflagged_allocs(order.text) == 0 ? 0 : errno;
}

static long snapshot(struct order order) {
    return sumac_write_snapshot(order.text, order.number) == 0 ? 0 : errno;
}

static long tag(struct order order) {
    sumac_set_tag(sumac_tag_named(order.text));
    sumac_set_tag_budget(sumac_current_tag(), order.number, NULL, NULL);
    return 0;
}

/* Creates `number` heaps, each with a block of 1000 bytes, and sets the last. A name that has a #
 * in it gets a number after it. */
static long add_heaps(struct order order) {
    for (long i = 0; i < order.number; i++) {
        char name[64];
        snprintf(name, sizeof name, strchr(order.text, '#') ? "%s%ld" : "%s", order.text, i);
        sumac_set_heap(sumac_heap_create(name));
        if (!sumac_heap_alloc(sumac_current_heap(), 1000)) abort();
    }
    return 0;
}

static long limit_heap(struct order order) {
    sumac_heap_set_limit(sumac_current_heap(), order.number);
    return 0;
}

static long destroy_heap(struct order order) {
    (void)order;
    sumac_heap_destroy(sumac_set_heap(NULL));
    return 0;
}

static long add_resource(struct order order) {
    sumac_register_resource(order.text, order.number, 4096);
    return 0;
}

/* Each thread always has one or two blocks of its own size, so no moment shows more or fewer. */
static void *relay(void *size) {
    for (void *volatile held = malloc((size_t)size);;) {
        void *next = malloc((size_t)size);
        free(held);
        held = next;
    }
    return NULL;
}

static long start_relays(struct order order) {
    pthread_t thread;
    for (long i = 0; i < order.number; i++)
        if (pthread_create(&thread, NULL, relay, (void *)(5000 + i)) != 0) return -1;
    return 0;
}

static const char *alarm_path;
static volatile sig_atomic_t alarm_error;

static void dump_on_alarm(int number) {
    (void)number;
    /* NOLINTBEGIN(bugprone-signal-handler): games do, on a key or a crash. */
    alarm_error = sumac_dump_unflagged_allocs(alarm_path) == 0 ? 0 : errno;
    if (!alarm_error) ualarm(200, 0);
    /* NOLINTEND(bugprone-signal-handler) */
}

/* Dumps from a signal handler, while allocating, until a dump fails. */
static long dump_from_handler(struct order order) {
    alarm_path = order.text;
    signal(SIGALRM, dump_on_alarm);
    ualarm(200, 0);
    while (!alarm_error) {
        void *volatile block = malloc(100000);
        free(block);
    }
    return alarm_error;
}

static long leave(struct order order) {
    exit((int)order.number);
}

static const struct trick tricks[] = {
    {"leak", leak},
    {"lose", lose},
    {"map", map},
    {"leak_from_file", leak_from_file},
    {"changed_bytes", count_changed_bytes},
    {"free_all", free_all},
    {"overrun", overrun},
    {"flag", flag},
    {"level", set_level},
    {"is_tracking", is_tracking},
    {"count", count},
    {"in_use", bytes_in_use},
    {"check", check},
    {"dump", dump},
    {"dump_from_handler", dump_from_handler},
    {"snapshot", snapshot},
    {"tag", tag},
    {"heaps", add_heaps},
    {"limit_heap", limit_heap},
    {"destroy_heap", destroy_heap},
    {"resource", add_resource},
    {"relays", start_relays},
    {"holders", make_holders},
    {"hold_in_register", hold_in_register},
    {"texts", make_texts},
    {"protect", protect_block},
    {"exit", leave},
    {0},
};

static const struct trick *find(const struct trick *trick, const char *name) {
    while (trick->name && strcmp(trick->name, name) != 0) trick++;
    return trick->name ? trick : NULL;
}

static void answer(long value) {
    char line[32];
    if (write(STDOUT_FILENO, line, snprintf(line, sizeof line, "%ld\n", value)) < 0) abort();
}

/* Not stdio, whose buffers would be blocks. Since a line cannot hold one, \1 is a line break. */
static bool read_line(char *line, size_t size) {
    for (char *at = line; at < line + size && read(STDIN_FILENO, at, 1) == 1; at++) {
        if (*at == '\n') {
            *at = '\0';
            return true;
        }
        if (*at == '\1') *at = '\n';
    }
    return false;
}

void obey(void) {
    char line[8192];
    answer(getpid());
    while (read_line(line, sizeof line)) {
        char *rest = strchrnul(line, ' ');
        if (*rest) *rest++ = '\0';
        struct order order = {.number = strtol(rest, &rest, 10)};
        order.text = rest + (*rest == ' ');
        const struct trick *trick = find(tricks, line);
        if (!trick) trick = find(process_tricks, line);
        if (!trick) abort();
        answer(trick->perform(order));
    }
}

int main(void) {
    obey();
    return 0;
}
