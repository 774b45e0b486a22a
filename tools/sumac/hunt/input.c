#include "hunt/input.h"

#include "common/messages.h"
#include "common/output.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

/* How long input_next waits, which is also the longest that the game's end goes unnoticed. */
enum { WAIT_MS = 100 };

static volatile sig_atomic_t wants_mark, wants_stop, sent_signal;

static void note_signal(int number, siginfo_t *about, void *context) {
    (void)context;
    if (number == SIGUSR1) {
        wants_mark = true;
        return;
    }
    bool is_from_terminal = about->si_code == SI_KERNEL;
    if (wants_stop && is_from_terminal && number == SIGINT) { /* a second Ctrl-C quits */
        output_abandon();
        signal(SIGINT, SIG_DFL);
        raise(SIGINT);
    }
    wants_stop = true;
    if (!is_from_terminal) sent_signal = number;
}

void input_open(struct input *input, int to_game) {
    static const int stops[] = {SIGINT, SIGTERM, SIGHUP};
    *input = (struct input){.to_game = to_game, .unread = g_string_new(NULL)};
    const struct sigaction action = {.sa_sigaction = note_signal,
                                     .sa_flags = SA_SIGINFO | SA_RESTART};
    for (size_t i = 0; i < G_N_ELEMENTS(stops); i++) {
        /* Signals that nohup or a shell's background job ignores stay ignored. */
        struct sigaction before;
        if (sigaction(stops[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(stops[i], &action, NULL);
    }
    sigaction(SIGUSR1, &action, NULL);
    signal(SIGPIPE, SIG_IGN);
}

static bool becomes_ready(int descriptor, short event, int within_ms) {
    return poll(&(struct pollfd){.fd = descriptor, .events = event}, 1, within_ms) > 0;
}

static bool read_more(struct input *input, int within_ms) {
    if (!becomes_ready(input->is_at_end ? -1 : STDIN_FILENO, POLLIN, within_ms)) return false;
    char piece[4096];
    ssize_t size = read(STDIN_FILENO, piece, sizeof piece);
    if (size > 0)
        g_string_append_len(input->unread, piece, size);
    else if (size == 0 || errno != EAGAIN)
        input->is_at_end = true;
    return size > 0;
}

static void consume(struct input *input, size_t size) {
    input->is_in_line = input->unread->str[size - 1] != '\n';
    input->early -= MIN(input->early, size);
    g_string_erase(input->unread, 0, (gssize)size);
}

/* Passes on as much of the first line as the game has room for. */
static void pass_on(struct input *input) {
    const char *text = input->unread->str, *end = memchr(text, '\n', input->unread->len);
    size_t size = end ? (size_t)(end - text) + 1 : input->unread->len;
    ssize_t written = write(input->to_game, text, size);
    if (written < 0 && errno == EAGAIN) {
        becomes_ready(input->to_game, POLLOUT, WAIT_MS);
        return;
    }
    if (written < 0 && !input->is_in_line)
        print_message("cannot pass that line to the game. To mark a cycle, press Enter alone.");
    consume(input, written > 0 ? (size_t)written : size);
}

enum input_event input_next(struct input *input) {
    if (wants_stop) return INPUT_STOP;
    if (wants_mark) return INPUT_MARK;
    if (!input->unread->len && input->is_at_end && !input->has_told_end) {
        input->has_told_end = true;
        input_close(input);
        return INPUT_ENDED;
    }
    if (!input->unread->len) {
        read_more(input, WAIT_MS);
    } else if (input->is_in_line || input->unread->str[0] != '\n') {
        pass_on(input);
    } else {
        bool is_early = input->early;
        consume(input, 1);
        if (!is_early) return INPUT_MARK;
        print_message("ignored an Enter that came before the last mark was done");
    }
    return INPUT_NOTHING;
}

void input_drop_early_marks(struct input *input) {
    enum { MOST_READ_AHEAD = 1 << 16 }; /* as much as a pipe holds */
    while (input->unread->len < MOST_READ_AHEAD && read_more(input, 0)) continue;
    input->early = input->unread->len;
    wants_mark = false;
}

int input_take_sent_signal(void) {
    int number = sent_signal;
    if (number) sent_signal = 0;
    return number;
}

void input_close(struct input *input) {
    if (input->to_game >= 0) close(input->to_game);
    input->to_game = -1;
}
