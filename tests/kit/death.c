#include "death.h"

#include "os/output.h"
#include "require.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

struct death death_of(void (*action)(void)) {
    int ends[2];
    REQUIRE(pipe(ends) == 0, "cannot make a pipe");
    pid_t child = fork();
    REQUIRE(child >= 0, "cannot fork");
    if (!child) {
        prctl(PR_SET_DUMPABLE, 0);
        signal(SIGSEGV, SIG_DFL); /* a sanitizer would turn it into an exit status */
        dup2(ends[1], STDERR_FILENO);
        os_remember_stderr();
        action();
        _exit(0);
    }
    close(ends[1]);
    struct death death = {0};
    char *at = death.said, *end = at + sizeof death.said - 1;
    for (ssize_t count; (count = read(ends[0], at, end - at)) > 0;) at += count;
    close(ends[0]);
    int status = 0;
    waitpid(child, &status, 0);
    death.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    return death;
}
