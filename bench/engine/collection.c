/* The pause of a full collection of a million live objects, against the Boehm collector on the same
 * graph. Boehm's number of markers is fixed at start-up, so each contender has a process of its
 * own, and they take turns. */
#include "graphs.h"

#define GC_THREADS
#include <gc.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { OBJECTS = 1000000, ROUNDS = 15 };
enum contender { SUMAC_ON_ONE, BOEHM_ON_ONE, SUMAC_ON_TWO, BOEHM_ON_TWO, CONTENDERS };

static struct node *volatile boehm_root;

static void *new_boehm_node(void) {
    return GC_MALLOC(sizeof(struct node));
}

static void start_boehm(enum shape shape, unsigned threads) {
    GC_set_markers_count(threads);
    GC_set_all_interior_pointers(0); /* its faster setting, and Sumac has none either */
    GC_INIT();
    GC_start_mark_threads();
    require(GC_get_parallel() == (int)threads - 1, "Boehm has the wrong number of markers");
    GC_disable();
    boehm_root = build_graph(shape, OBJECTS, new_boehm_node);
    GC_enable();
}

static void serve(int socket, enum contender contender, enum shape shape) {
    bool is_boehm = contender == BOEHM_ON_ONE || contender == BOEHM_ON_TWO;
    unsigned threads = contender < SUMAC_ON_TWO ? 1 : 2;
    if (is_boehm) {
        start_boehm(shape, threads);
    } else {
        define_node_class(NULL);
        configure(threads, false);
        sumac_gc_add_root(build_graph(shape, OBJECTS, new_node));
    }
    for (char go; read(socket, &go, 1) == 1 && go;) {
        double start = now_ns();
        if (is_boehm)
            GC_gcollect();
        else
            require(!sumac_gc_collect(), "Sumac lost objects");
        double ms = (now_ns() - start) / 1e6;
        require(!is_boehm || GC_get_memory_use() >= OBJECTS * sizeof(struct node),
                "Boehm lost objects");
        require(write(socket, &ms, sizeof ms) == sizeof ms, "nobody is listening");
    }
}

static int start(enum contender contender, enum shape shape) {
    int sockets[2];
    require(!socketpair(AF_UNIX, SOCK_STREAM, 0, sockets), "no socket");
    pid_t child = fork();
    require(child >= 0, "no process");
    close(sockets[child ? 1 : 0]);
    if (child) return sockets[0];
    serve(sockets[1], contender, shape);
    _exit(0);
}

static double take_turn(int socket) {
    double ms = 0;
    require(write(socket, "\1", 1) == 1 && read(socket, &ms, sizeof ms) == sizeof ms, "no answer");
    return ms;
}

static void print_ratio_of(const double *above, const double *below) {
    double ratios[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) ratios[round] = above[round] / below[round];
    print_ratio(ratios, ROUNDS);
}

static void compare(enum shape shape, const char *name) {
    int sockets[CONTENDERS];
    double ms[CONTENDERS][ROUNDS];
    for (int i = 0; i < CONTENDERS; i++) take_turn(sockets[i] = start(i, shape));
    for (int round = 0; round < ROUNDS; round++)
        for (int i = 0; i < CONTENDERS; i++) ms[i][round] = take_turn(sockets[i]);
    for (int i = 0; i < CONTENDERS; i++) {
        require(write(sockets[i], "", 1) == 1 && wait(NULL) > 0, "a contender has gone");
        close(sockets[i]);
    }
    printf("%-7s", name);
    print_ratio_of(ms[SUMAC_ON_ONE], ms[BOEHM_ON_ONE]);
    print_ratio_of(ms[SUMAC_ON_TWO], ms[BOEHM_ON_TWO]);
    print_ratio_of(ms[SUMAC_ON_ONE], ms[SUMAC_ON_TWO]);
    for (int i = 0; i < CONTENDERS; i++) printf(" %8.1f", quantile(ms[i], ROUNDS, 0.5));
    putchar('\n');
    fflush(stdout);
}

int main(void) {
    static const char *const names[SHAPES] = {"tree", "world", "random", "list"};
    puts("         Sumac / Boehm     Sumac / Boehm     Sumac's speed-up   ms on one thread    on "
         "two\n"
         "graph    on one thread     on two            on two              Sumac    Boehm    Sumac "
         "   Boehm");
    fflush(stdout);
    for (int shape = 0; shape < SHAPES; shape++) compare(shape, names[shape]);
}
