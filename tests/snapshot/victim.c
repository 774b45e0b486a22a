/* victim HOW loses three blocks, holds one on its stack, says "ready", and waits to be ended by a
 * signal. HOW says what it does meanwhile, or about the signal. */
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void *volatile latest;

static void *churn(void *unused) {
    for (size_t size = 0;; size += 977) {
        void *volatile block = malloc(1000 + size % 100000);
        free(block);
    }
    return unused;
}

static void *lose(void *unused) {
    for (int i = 0; i < 3; i++) latest = malloc(100);
    latest = NULL;
    return unused;
}

static void send_again(int number) {
    raise(number);
}

static void restore_and_send_again(int number) {
    signal(number, SIG_DFL);
    raise(number);
}

static void carry_on(int number) {
    (void)number;
}

int main(int count, char **arguments) {
    const char *how = arguments[count - 1];
    struct sigaction seen, once = {.sa_handler = send_again, .sa_flags = SA_RESETHAND};
    if (sigaction(SIGTERM, NULL, &seen) != 0 || seen.sa_handler != SIG_DFL) return 2;
    pthread_t thread;
    pthread_create(&thread, NULL, lose, NULL);
    pthread_join(thread, NULL);
    void *volatile held = malloc(55);
    if (!strcmp(how, "once")) sigaction(SIGTERM, &once, NULL);
    if (!strcmp(how, "restores")) signal(SIGTERM, restore_and_send_again);
    if (!strcmp(how, "handles")) signal(SIGTERM, carry_on);
    for (int i = 0; !strcmp(how, "threads") && i < 3; i++)
        pthread_create(&thread, NULL, churn, NULL);
    if (write(STDOUT_FILENO, "ready\n", 6) != 6) abort();
    if (!strcmp(how, "churns")) churn(NULL);
    poll(NULL, 0, -1);
    free(held);
    return 7;
}
