/* measure FILE [NAME=VALUE]... PROGRAM [ARG]...
 *
 * Runs a program with those variables and appends what it cost to FILE. A child's peak RSS starts
 * at its parent's, so the parent has to be this small program and not Python. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double seconds(struct timeval time) {
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static void become(char **words) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (; words[1] && **words != '/' && strchr(*words, '='); words++) putenv(*words);
    execvp(*words, words);
    perror(*words);
    _exit(127);
}

int main(int argc, char **argv) {
    if (argc < 3) {
        fputs("usage: measure FILE [NAME=VALUE]... PROGRAM [ARG]...\n", stderr);
        return 2;
    }
    double started = now();
    pid_t child = fork();
    if (child == 0) become(argv + 2);

    int status;
    struct rusage usage;
    if (child < 0 || wait4(child, &status, 0, &usage) < 0) return perror("measure"), 1;
    double elapsed = now() - started;

    FILE *file = fopen(argv[1], "a");
    if (!file) return perror(argv[1]), 1;
    fprintf(file, "seconds %.9f\ncpu_seconds %.6f\npeak_mb %.3f\nfaults %ld\n", elapsed,
            seconds(usage.ru_utime) + seconds(usage.ru_stime), (double)usage.ru_maxrss / 1024,
            usage.ru_minflt + usage.ru_majflt);
    if (fclose(file)) return perror(argv[1]), 1;
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
