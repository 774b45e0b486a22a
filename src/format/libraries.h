/* The libraries that belong to the system's runtime rather than to a game, known by file name.
 * The library and the command judge blocks and frames by this one list, so their verdicts agree. */
#pragma once

#include <string.h>

enum library_trait {
    LIBRARY_LOADER = 1,
    LIBRARY_LIBC = 2,
    LIBRARY_CXX = 4,     /* defines operator new and delete */
    LIBRARY_RUNTIME = 8, /* keeps blocks for its own use until the process ends */
    LIBRARY_SUMAC = 16,
    LIBRARY_NEVER_A_SITE = 32, /* its blocks are reported at its caller's line */
    LIBRARY_DRIVER = 64,       /* a part of a graphics driver */
    LIBRARY_PROBE = 128,       /* its frames say nothing of the game */
};

/* The traits of the file at `path`, or-ed; 0 for a library that is not listed. */
static inline unsigned library_traits(const char *path) {
    enum { CORE = LIBRARY_RUNTIME | LIBRARY_NEVER_A_SITE };
    /* Before glibc 2.34, files have names such as libc-2.31.so. */
    static const struct {
        char prefix[20];
        unsigned char traits;
    } libraries[] = {
        {"ld-linux", CORE | LIBRARY_LOADER},
        {"ld-2.", CORE | LIBRARY_LOADER},
        {"libc.so", CORE | LIBRARY_LIBC},
        {"libc-2.", CORE | LIBRARY_LIBC},
        {"libpthread.so", CORE},
        {"libpthread-2.", CORE},
        {"libdl.so", CORE},
        {"libdl-2.", CORE},
        {"libgcc_s.so", CORE},
        {"libstdc++.so", CORE | LIBRARY_CXX},
        {"libc++.so", CORE | LIBRARY_CXX},
        {"libc++abi.so", CORE},
        {"libnss_", LIBRARY_RUNTIME},
        {"libresolv", LIBRARY_RUNTIME},
        {"libm.so", LIBRARY_NEVER_A_SITE},
        {"librt.so", LIBRARY_NEVER_A_SITE},
        {"linux-vdso.so", LIBRARY_NEVER_A_SITE},
        {"libSDL-1.", LIBRARY_NEVER_A_SITE},
        {"libSDL2-2.", LIBRARY_NEVER_A_SITE},
        {"libSDL3.so", LIBRARY_NEVER_A_SITE},
        {"libsumac.", LIBRARY_SUMAC},
        {"libsumac-engine", LIBRARY_SUMAC},
        {"libsumac-", LIBRARY_SUMAC | LIBRARY_PROBE},
        {"libvulkan.so", LIBRARY_DRIVER},
        {"libvulkan_", LIBRARY_DRIVER},
        {"libVkLayer_", LIBRARY_DRIVER},
        {"libGL.so", LIBRARY_DRIVER},
        {"libGLX", LIBRARY_DRIVER},
        {"libEGL", LIBRARY_DRIVER},
        {"libGLES", LIBRARY_DRIVER},
        {"libGLdispatch", LIBRARY_DRIVER},
        {"libglapi", LIBRARY_DRIVER},
        {"libgallium", LIBRARY_DRIVER},
        {"libnvidia-", LIBRARY_DRIVER},
        {"amdvlk", LIBRARY_DRIVER},
    };
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    for (size_t i = 0; i < sizeof libraries / sizeof *libraries; i++)
        if (!strncmp(name, libraries[i].prefix, strlen(libraries[i].prefix)))
            return libraries[i].traits;
    return strstr(name, "_dri.so") ? LIBRARY_DRIVER : 0;
}
