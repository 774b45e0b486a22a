"""sumac run --gpu, on Mesa's llvmpipe."""

import os
import re
from pathlib import Path

import pytest
from command.reporting import document, groups, pprof, report
from probed import PROGRAMS, gpu_rows, kept_in, library, needed, place_of, play_levels, start
from puppet.stage import rows_of
from support import line_of, run

LEAK = ("gl_game.c", line_of(PROGRAMS / "gl_game.c", "/* the leak */"))
EVERY_FRAME = ("gl_game.c", line_of(PROGRAMS / "gl_game.c", "/* in every frame */"))
LIGHTMAP = 256 * 256 * 4


@pytest.mark.parametrize("imports, api", [("lazy", "desktop"), ("now", "es"), ("fixed", "desktop")])
def test_each_object_has_its_line_size_and_label(stage, imports, api):
    stage.sumac("run", "--gpu", "--track", "--set", "snapshot_at_exit=s.snap", "--",
                needed(f"gl_objects-{imports}"), api)
    assert gpu_rows(report("-f", "dump", "--functions", "s.snap")) == kept_in(
        "gl_objects.c", "GL", "desktop " if api == "desktop" else "")


@pytest.mark.parametrize("window, env", [
    ("sdl", {}), ("sdl", {"SDL_VIDEO_X11_FORCE_EGL": "1"}), ("glfw", {}), ("glx", {})],
    ids=["sdl", "sdl-egl", "glfw", "glx"])
def test_a_leaked_texture_is_first_in_a_game_that_is_flagged_as_it_runs(stage, display, window,
                                                                        env):
    game = start(stage, "--gpu", needed(f"gl_game-{window}"), **display, **env)
    found = document(*play_levels(stage, game))
    leak = found["groups"][0]
    assert (place_of(leak), leak["memory"], leak["kind"]) == (LEAK, "gpu", "GL texture")
    assert leak["history"] == [LIGHTMAP, 2 * LIGHTMAP, 3 * LIGHTMAP]
    assert found["totals"]["gpu"]["bytes"] == 3 * LIGHTMAP
    assert found["totals"]["bytes"] == sum(
        group["bytes"] for group in found["groups"] if group["memory"] == "heap")


@pytest.fixture
def played(stage, display):
    game = start(stage, "--gpu --track=leaks", needed("gl_game-sdl"), **display)
    return play_levels(stage, game)


def test_the_drivers_copy_of_a_texture_is_not_on_the_games_line(stage, played):
    on_the_heap = [group for group in groups(*played) if group["memory"] == "heap"]
    copies = max(on_the_heap, key=lambda group: group["bytes_per_cycle"])
    assert copies["file"].startswith("driver:") and copies["bytes_per_cycle"] >= LIGHTMAP
    assert LEAK not in map(place_of, on_the_heap)
    assert "probes" not in report("--stacks", *played).replace(str(PROGRAMS), "")
    stage.sumac("dump", "leaks")
    assert [(row[1], row[2]) for row in rows_of("leaks") if row[0].endswith("gl_game.c")] == [
        (LEAK[1], LIGHTMAP)] * 3


def test_every_view_has_gpu_objects_apart(stage, played, tmp_path):
    churn = document("--view", "churn", played[-1])
    busiest = churn["gpu_sites"][0]
    assert churn["totals"]["frames"] == 60
    assert (place_of(busiest), busiest["calls_per_unit"]) == (EVERY_FRAME, 1)
    peak = document("--view", "peak", played[-1])
    assert peak["totals"]["gpu_peak_bytes"] == 4 * LIGHTMAP + 16 * 16 * 4
    assert place_of(peak["gpu_sites"][0]) == LEAK
    timeline = document("--view", "timeline", played[-1])
    assert timeline["points"][-1]["gpu_bytes"] == 4 * LIGHTMAP
    assert re.search(r"(?m)^GPU.* 1\.0 MB", stage.sumac("stats").stdout)
    assert "load_lightmap" in stage.sumac("compare", "--fail-over", "400K", played[0], played[-1],
                                          status=1).stdout
    top = pprof(tmp_path, played, "-top", "-sample_index=gpu_space", "-unit=B")
    assert f"of {4 * LIGHTMAP}B total" in top


def test_a_replay_breaks_on_the_texture(stage, display):
    argv = needed("gl_game-sdl")
    game = start(stage, "--gpu --track=leaks", argv, **display)
    leak = groups("-n", 1, *play_levels(stage, game))[0]
    result = run("sumac", "run", "--gpu", "--break", leak["id"], "--", argv,
                 input="play\n" * 4, env=stage.environment(**display))
    assert f"{LIGHTMAP} bytes" in result.stderr and "gl_game.c:%d" % LEAK[1] in result.stderr


@pytest.mark.parametrize("window", ["sdl", "glx"])
def test_it_works_beside_mangohud_and_draws_the_same(stage, display, window):
    (overlay,) = Path("/usr/lib").glob(f"{os.uname().machine}-linux-gnu/mangohud/*Hud_dlsym.so")
    argv = needed(f"gl_game-{window}")
    plain = stage.start("", [argv], env=display)
    game = start(stage, "--gpu", argv, **display, MANGOHUD="1", MANGOHUD_DLSYM="1",
                 LD_PRELOAD=f"{overlay}:{overlay.with_name('libMangoHud.so')}")
    assert game.do("play") == plain.do("play")
    assert "MangoHud" in Path(f"/proc/{game.pid}/maps").read_text()
    assert place_of(groups("-n", 1, *play_levels(stage, game))[0]) == LEAK
    assert document("--view", "churn", "2.snap")["totals"]["frames"] == 59  # after the first


def test_a_report_says_if_the_probes_saw_nothing(stage):
    stage.sumac("run", "--gpu", "--lua", "--track", "--set", "snapshot_at_exit=s.snap", "--", "ls")
    notes = " ".join(document("s.snap")["notes"])
    assert "No GPU object was seen" in notes and "--lua cannot reach it" in notes


RENDERER = """#define GL_GLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/glx.h>
#include <dlfcn.h>
#define CALL(name) ((__typeof__(&name))find(#name))
static void *(*find)(const char *);
__attribute__((constructor)) static void load(void) {
    find = dlsym(dlopen("libEGL.so.1", RTLD_NOW), "eglGetProcAddress");
}
int use_egl(void) {
    EGLDisplay display = CALL(eglGetPlatformDisplay)(EGL_PLATFORM_SURFACELESS_MESA, 0, 0);
    CALL(eglInitialize)(display, 0, 0);
    CALL(eglBindAPI)(EGL_OPENGL_API);
    return CALL(eglMakeCurrent)(display, 0, 0, CALL(eglCreateContext)(display, 0, 0, 0));
}
int use_glx(void) {
    Display *x11 = XOpenDisplay(0);
    XVisualInfo *visual = glXChooseVisual(x11, 0, (int[]){GLX_RGBA, GLX_DOUBLEBUFFER, None});
    return glXMakeCurrent(x11, DefaultRootWindow(x11), glXCreateContext(x11, visual, 0, 1));
}
int release_egl(void) { return CALL(eglReleaseThread)(); }
int replace(void) {
    static GLuint name, size;
    CALL(glDeleteBuffers)(1, &name);
    CALL(glCreateBuffers)(1, &name);
    CALL(glNamedBufferData)(name, size += 1000, 0, GL_STATIC_DRAW);
    return CALL(glIsBuffer)(name);
}"""


@pytest.mark.parametrize("scope, steps", [("deep", "use_egl replace replace"),
                                          ("open", "use_glx replace release_egl replace")],
                         ids=["opened with RTLD_DEEPBIND", "EGL is released beside GLX"])
def test_a_renderers_buffers_are_followed(stage, display, scope, steps):
    library("renderer.so", RENDERER, "-lGL", "-lX11")
    result = stage.sumac("run", "--gpu", "--track=leaks", "--set", "snapshot_at_exit=s.snap", "--",
                         needed("loader"), scope, "./renderer.so",
                         *(word for step in steps.split() for word in ("call", step)),
                         env=display)
    assert result.stdout.split()[-1] == "1"
    assert document("-n", 1, "s.snap")["totals"]["gpu"]["bytes"] == 2000
