#include "config/process_tree.h"

#include "config/options.h"
#include "os/clock.h"
#include "os/files/file.h"
#include "os/files/proc.h"
#include "os/process/environment.h"
#include "os/thread.h"

#include <string.h>

char process_starting_directory[PATH_MAX];
uint64_t process_started_ns;
static pid_t program_pid; /* of the process that started this program */

void process_tree_start(void) {
    KEEP_ERRNO();
    program_pid = os_process_id();
    process_started_ns = os_wall_clock_ns();
    if (!file_current_directory(process_starting_directory, sizeof process_starting_directory))
        strcpy(process_starting_directory, ".");
}

void process_tree_after_fork(void) {
    process_started_ns = os_wall_clock_ns();
}

bool process_is_first(void) {
    return os_process_id() == (options.first_pid ? options.first_pid : program_pid);
}

bool process_is_fork(void) {
    return os_process_id() != program_pid;
}

/* The programs that a launcher script runs besides the game. The script relies on their exit
 * statuses, and they do not free their memory, so Sumac must not judge them for leaks. Each name is
 * followed by a space. */
static const char shells[] = "sh ash bash busybox dash fish ksh ksh93 mksh tcsh zsh ";
static const char utilities[] =
    /* Files and text */
    "[ arch awk b2sum base32 base64 basename bc cat chgrp chmod chown cksum cmp column comm cp "
    "csplit cut date dc dd df diff dir dirname du echo egrep envsubst expand expr false fgrep "
    "file find fmt fold gawk gettext grep head hexdump iconv install join jq link ln ls mawk "
    "md5sum mkdir mkfifo mktemp mv nl numfmt od paste patch perl printenv printf pwd readlink "
    "realpath rev rm rmdir sed seq sha1sum sha256sum sha512sum shuf sort split stat strings sync "
    "tac tail tee test touch tr true truncate uniq unlink wc whereis which xargs xxd yes "
    /* Archives and downloads */
    "ar bzip2 cpio curl git gzip rsync tar unzip wget xz zip zstd "
    /* Processes and the system */
    "bwrap chroot chrt clear dpkg dpkg-query env findmnt flock free getconf getent getopt groups "
    "hostname id ionice kill killall ldconfig locale logger logname lscpu lsof lspci mcookie "
    "mount nice nohup nproc objdump pgrep pidof pkill prlimit ps readelf rpm runuser setarch "
    "setpriv setsid sleep stdbuf stty su sudo sysctl systemctl systemd-inhibit systemd-run "
    "taskset time timeout tput tty uname unshare whoami "
    /* The desktop */
    "Xvfb dbus-daemon dbus-launch dbus-run-session dbus-send fc-cache fc-list fc-match gdbus "
    "glxinfo gsettings kdialog notify-send pactl setxkbmap vulkaninfo xauth xdpyinfo xkbcomp "
    "xmessage xprop xrandr xset zenity ";

static bool is_named_in(const char *names, const char *path) {
    const char *name = text_base_name(path);
    size_t length = strlen(name);
    for (; *names; names = strchr(names, ' ') + 1)
        if (!strncmp(names, name, length) && names[length] == ' ') return true;
    return false;
}

static bool program_is_shell(const char *path) {
    return is_named_in(shells, path);
}

/* True for a common tool, by its name, in one of the system's directories. Any other program there
 * may be the game. */
static bool program_is_utility(const char *path) {
    static const char *const places[] = {"/bin/", "/sbin/", "/usr/bin/", "/usr/sbin/"};
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (text_starts_with(path, places[i])) return is_named_in(utilities, path);
    return false;
}

bool process_is_launcher(bool may_be_tool) {
    char program[NAME_MAX + sizeof "/usr/sbin/"];
    proc_program_path(program, sizeof program);
    return program_is_shell(program) || (!may_be_tool && program_is_utility(program));
}

bool process_tree_may_track(void) {
    return options.track_children || !options.first_pid || options.first_pid == os_process_id();
}

static bool children_need_to_know(void) {
    return !options.track_children || *options.dump_at_exit || *options.snapshot_at_exit ||
           *options.event_log || options.leak_exit_code || options_ask_for_series();
}

void process_tree_tell_children(void) {
    if (options.first_pid || !children_need_to_know()) return;
    char buffer[sizeof "first_pid=2147483647,"];
    struct text setting = text_in(buffer, sizeof buffer);
    text_add(&setting, "first_pid=%d,", program_pid);
    os_environment_prepend("SUMAC_OPTIONS", buffer);
}

static void add_base(struct text *text, const char *path) {
    if (*path != '/') text_add(text, "%s/", process_starting_directory);
}

void process_add_absolute_path(struct text *text, const char *path) {
    add_base(text, path);
    text_add(text, "%s", path);
}

void process_add_output_path(struct text *path, const char *pattern) {
    /* Processes can share a stream without overwriting each other, so it needs no pid. */
    if (!strcmp(pattern, "-") ||
        (text_starts_with(pattern, "/dev/") && !strchr(pattern + 5, '/'))) {
        text_add(path, "%s", pattern);
        return;
    }
    add_base(path, pattern);
    bool has_pid = false;
    for (const char *at = pattern; *at; at++) {
        if (at[0] == '%' && at[1] == 'p') {
            text_add(path, "%d", os_process_id());
            has_pid = true;
            at++;
        } else {
            text_add(path, "%c", *at);
            if (at[0] == '%' && at[1] == '%') at++;
        }
    }
    if (!has_pid && !process_is_first()) text_add(path, ".%d", os_process_id());
}
