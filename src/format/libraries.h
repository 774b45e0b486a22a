/* The libraries that belong to the system's runtime rather than to a game, known by file name.
 * libsumac and the command judge blocks and frames by this one list, so their verdicts agree. */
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
    /* Known to hide its pointers, or to leave blocks behind when it starts or is unloaded. */
    LIBRARY_KNOWN = 256,
    LIBRARY_GIVES_NO_BLOCKS = 512,  /* it hands out only numbers, so a game cannot lose a block */
    LIBRARY_LINKS_BY_OFFSET = 1024, /* its blocks hold the distances to others */
};

/* The traits of the file at `path`, or-ed; 0 for a library that is not listed. */
static inline unsigned library_traits(const char *path) {
    enum {
        CORE = LIBRARY_RUNTIME | LIBRARY_NEVER_A_SITE,
        DRIVER = LIBRARY_DRIVER | LIBRARY_KNOWN,
        GL_CORE = DRIVER | LIBRARY_GIVES_NO_BLOCKS,
    };
    /* Before glibc 2.34, files have names such as libc-2.31.so. */
    static const struct {
        char prefix[20];
        unsigned short traits;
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
        {"librt.so", CORE},
        {"librt-2.", CORE},
        {"linux-vdso.so", LIBRARY_NEVER_A_SITE},
        {"libSDL-1.", LIBRARY_NEVER_A_SITE},
        {"libSDL2-2.", LIBRARY_NEVER_A_SITE},
        {"libSDL3.so", LIBRARY_NEVER_A_SITE},
        {"libsumac.", LIBRARY_SUMAC},
        {"libsumac-engine", LIBRARY_SUMAC},
        {"libsumac-", LIBRARY_SUMAC | LIBRARY_PROBE},
        {"libvulkan.so", DRIVER},
        {"libvulkan_", DRIVER},
        {"libVkLayer_", DRIVER},
        {"libGL.so", DRIVER},
        {"libGLX", DRIVER},
        {"libEGL", DRIVER},
        {"libGLES", DRIVER},
        {"libGLdispatch", GL_CORE},
        {"libglapi", GL_CORE},
        {"libgallium", GL_CORE},
        {"libnvidia-", DRIVER},
        {"amdvlk", DRIVER},
        {"libfontconfig.so", LIBRARY_KNOWN | LIBRARY_LINKS_BY_OFFSET},
        {"libdrm", LIBRARY_KNOWN},
        {"libLLVM", LIBRARY_KNOWN},
        {"libz3.so", LIBRARY_KNOWN}, /* LLVM loads it */
        {"libsensors.so", LIBRARY_KNOWN},
        {"libdbus-1.so", LIBRARY_KNOWN},
        {"libudev.so", LIBRARY_KNOWN},
        {"libsystemd.so", LIBRARY_KNOWN},
        {"libX11", LIBRARY_KNOWN},
        {"libXau.so", LIBRARY_KNOWN},
        {"libXcursor.so", LIBRARY_KNOWN},
        {"libXext.so", LIBRARY_KNOWN},
        {"libXfixes.so", LIBRARY_KNOWN},
        {"libXi.so", LIBRARY_KNOWN},
        {"libXinerama.so", LIBRARY_KNOWN},
        {"libXrandr.so", LIBRARY_KNOWN},
        {"libXrender.so", LIBRARY_KNOWN},
        {"libXss.so", LIBRARY_KNOWN},
        {"libXxf86vm.so", LIBRARY_KNOWN},
        {"libxcb", LIBRARY_KNOWN},
        {"libxkbcommon", LIBRARY_KNOWN},
        {"libwayland-", LIBRARY_KNOWN},
        {"libdecor-", LIBRARY_KNOWN},
        {"libasound", LIBRARY_KNOWN},
        {"libpulse", LIBRARY_KNOWN},
        {"libpipewire-", LIBRARY_KNOWN},
        {"libspa-", LIBRARY_KNOWN},
        {"libjack.so", LIBRARY_KNOWN},
    };
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    for (size_t i = 0; i < sizeof libraries / sizeof *libraries; i++)
        if (!strncmp(name, libraries[i].prefix, strlen(libraries[i].prefix)))
            return libraries[i].traits;
    if (strstr(path, "/gconv/")) return LIBRARY_RUNTIME; /* iconv's modules */
    return strstr(name, "_dri.so") ? GL_CORE : 0;
}
