#include "config/utilities.h"

#include "base/text.h"

#include <string.h>

/* Each name is followed by a space. */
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

bool program_is_shell(const char *path) {
    return is_named_in(shells, path);
}

bool program_is_utility(const char *path) {
    static const char *const places[] = {"/bin/", "/sbin/", "/usr/bin/", "/usr/sbin/"};
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (text_starts_with(path, places[i])) return is_named_in(utilities, path);
    return false;
}
