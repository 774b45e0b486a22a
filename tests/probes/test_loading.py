"""With the probes, the game's libraries are bound, loaded and unloaded as they are without them."""

import shutil
from pathlib import Path

import pytest
from command.launch.test_run import SONAME, compile_or_skip, install
from probed import library, lua_headers, needed
from support import run

PROBES = ["libsumac-gl.so", "libsumac-vulkan.so", "libsumac-lua.so"]


def load(stage, flags, steps):
    """What the loader program prints, as it must without Sumac too, and Sumac's messages."""
    argv = needed("loader"), *steps.split()
    probed = stage.sumac("run", *flags.split(), "--", *argv)
    assert probed.stdout == run(*argv, env=stage.environment()).stdout
    return probed.stdout.split(), probed.stderr


@pytest.mark.parametrize("steps, reached", [
    ("open ./a.so call draw open ./b.so call draw", "1 2"),
    ("global ./gl1.so open ./b.so call draw", "1"),
    ("global ./gl1.so deep ./b.so call draw", "2"),
    ("open ./a.so global ./gl2.so open ./a.so call draw call draw", "2 2"),
    ("open ./gl1.so open ./plugin.so call draw", "2"),
    ("open ./a.so call draw close open ./b.so call draw close", "1 gone 2 gone"),
], ids=["own", "global", "deep", "global later", "sibling", "unloaded"])
def test_a_lazy_import_of_opengl_reaches_the_loaders_choice(stage, renderers, steps, reached):
    assert load(stage, "--gpu", steps.replace("./", f"{renderers}/"))[0] == reached.split()


@pytest.mark.parametrize("scope, reached", [("open", "1"), ("deep", "2")])
def test_dlsym_searches_the_scope_of_its_caller(stage, renderers, scope, reached):
    library("finder.so", """void *dlsym(void *, const char *);
        int draw(void) { return ((int (*)(void))dlsym(0, "glBufferData"))(); }""",
            renderers / "gl2.so")
    steps = f"global {renderers}/gl1.so {scope} ./finder.so call draw"
    assert load(stage, "--gpu --lua", steps) == ([reached], "")


@pytest.fixture(scope="module")
def renderers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("renderers")
    draw = "int glBufferData(void); int draw(void) { return glBufferData(); }"
    for name, number in ("a", 1), ("b", 2):
        gl = library(folder / f"gl{number}.so", f"int glBufferData(void) {{ return {number}; }}")
        library(folder / f"{name}.so", draw, gl)
    library(folder / "plugin.so", "", library(folder / "unlinked.so", draw), gl)
    return folder


LOGIC = """#include <lauxlib.h>
#include <lualib.h>
static lua_State *state;
int start(void) { luaL_openlibs(state = luaL_newstate()); return 0; }
int play(void) {
    luaL_dostring(state, "return coroutine.wrap(function() return debug.gethook() or 7 end)()");
    return lua_tonumber(state, -1) + !!lua_gethook(lua_newthread(state));
}
int mask(void) { return lua_gethookmask(state); } /* a tail call */
int stop(void) { lua_close(state); return 0; }
"""


@pytest.mark.parametrize("flags", ["--lua", "--lua --track"])
def test_a_library_and_its_lua_can_be_reloaded(stage, flags):
    steps = ""
    for version, name in [("luajit", "luajit-5.1.so.2"), ("lua5.1", "lua5.1.so.0"),
                          ("lua5.4", "lua5.4.so.0")]:
        library(f"{version}.so", LOGIC, *lua_headers(version), f"-l:lib{name}")
        steps += f"open ./{version}.so call start call play call stop close open lib{name} close "
    assert load(stage, flags, steps * 4)[0] == ["0", "7", "0", "gone", "gone"] * 12


def test_each_library_keeps_its_own_lua(stage):
    for version in "lua5.1", "lua5.4":
        library(f"{version}.so", LOGIC, *lua_headers(version), f"-l{version}")
    steps = ("global ./lua5.1.so call start open ./lua5.4.so call start "
             "call play call mask open ./lua5.1.so call play call mask")
    assert load(stage, "--lua --track", steps)[0][-4:] == ["7", "0", "7", "0"]


def test_a_games_own_choice_of_luas_libraries_is_kept(stage):
    sandbox = """void luaL_openlibs(lua_State *state) {}
        int count(void) { lua_getglobal(state, "os"); return lua_type(state, -1); }"""
    library("logic.so", LOGIC + sandbox, *lua_headers("lua5.4"), "-llua5.4")
    assert load(stage, "--lua", "open ./logic.so call start call count")[0] == ["0", "0"]


def test_lua_5_5_gets_its_seed(stage):
    library("lua.so", """void *lua_newstate(void *allocator, void *context, unsigned seed) {
        return (void *)(long)seed; }""")
    library("logic.so", """void *lua_newstate(void *, void *, unsigned);
        int seed(void) { return (long)lua_newstate(0, 0, 12345); }""", "./lua.so")
    assert load(stage, "--lua", "open ./logic.so call seed")[0] == ["12345"]


def test_a_lua_with_no_hooks_is_left_alone_with_one_message(stage):
    library("luau.so", """static void *state[2];
        void *lua_newstate(void *allocator, void *context) { state[0] = allocator; return state; }
        void *luaL_newstate(void) { return lua_newstate((void *)5, 0); }
        void *lua_getallocf(void **state, void **context) { return *state; }
        void luaL_openlibs(void) {} void lua_getinfo(void) {}
        int play(void) { luaL_openlibs(); return (long)lua_getallocf(luaL_newstate(), 0); }""")
    printed, messages = load(stage, "--lua --track", "open ./luau.so call play call play")
    assert printed == ["5", "5"] and messages.count("left alone") == 1


@pytest.mark.parametrize("flags", ["--lua", "--lua --track=leaks --set dump_at_exit=leaks"])
def test_a_closed_state_gives_back_luajits_own_heap(stage, flags):
    """A state keeps that heap if its luaL_newstate came from dlsym, or LuaJIT lacks GC64."""
    library("logic.so", """#include <dlfcn.h>
        #include <lauxlib.h>
        #include <sys/mman.h>
        #include <unistd.h>
        int is_unmapped(void) {
            void *lua = dlopen("libluajit-5.1.so.2", RTLD_LAZY);
            lua_State *state = ((lua_State *(*)(void))dlsym(lua, "luaL_newstate"))();
            luaL_dostring(state, "for i = 1, 100 do kept = {kept} end");
            lua_close(state);
            return msync((void *)((long)state & -getpagesize()), 1, 0) != 0;
        }""", *lua_headers("luajit"), "-lluajit-5.1")
    assert load(stage, flags, "open ./logic.so call is_unmapped")[0] == ["1"]
    assert "--track" not in flags or "for i" not in Path("leaks").read_text()


@pytest.mark.parametrize("prefix, has_32_bits", [("a prefix", False), ("prefix", True)])
def test_each_preload_opens_alone_as_steam_requires(stage, prefix, has_32_bits):
    command, libsumac = install(prefix)
    if has_32_bits:
        compile_or_skip(f"{prefix}/lib32/{SONAME}", "", "-m32", "-shared", "-nostdlib")
        Path(prefix, "lib32/sumac0").mkdir()
        for name in PROBES:
            shutil.copy(f"{prefix}/lib32/{SONAME}", f"{prefix}/lib32/sumac0/{name}")
    preloads = stage.sumac("run", "--gpu", "--lua", "--", "printenv", "LD_PRELOAD",
                           command=command).stdout.strip().split(":")
    assert [Path(path).name for path in preloads] == [SONAME, *PROBES]
    for path in preloads:
        opened = run(needed("loader"), "open", path)
        assert (opened.returncode, opened.stdout) == (0, "")
