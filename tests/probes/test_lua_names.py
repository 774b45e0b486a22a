"""Scripts' call stacks, and what holds their objects, under sumac run --lua."""

import re
from pathlib import Path

import pytest
from command.reporting import document, groups
from probed import PROGRAMS, library, lua_headers, needed, place_of, play_levels, start
from support import COMMAND, run
from test_lua import VERSIONS
from test_models import seeds

MODELS = PROGRAMS.parent / "models"


def rows_after(stage, version, script, *flags, arguments=(), **env):
    """The report of a game that has run the script and is waiting."""
    game = start(stage, "--lua --track=leaks", needed(f"lua_game-{version}"), script, *arguments,
                 **env)
    stage.sumac("snapshot", *flags, game.pid, "s.snap")
    assert (game.end(), game.errors()) == (0, "")
    return document("--by-stack", "--top", "all", "s.snap")


def script_stack(found, group):
    frames = (found["frames"][at] for at in group["stack"])
    return [f"{frame['file']}:{frame['line']}" for frame in frames if frame["module"] == "script"]


def holder_of(group):
    return group["holders"] and group["holders"]["root"]


@pytest.mark.parametrize("version", VERSIONS)
def test_a_blocks_stack_is_the_one_that_the_debug_library_gives(stage, version):
    for seed in seeds(1):
        found = rows_after(stage, version, MODELS / "calls.lua", SEED=str(seed))
        stacks = {}
        for group in found["groups"]:
            if group["kind"] == "script":
                stacks.setdefault(group["file"], []).append(script_stack(found, group)[1:])
        lines = Path("stacks").read_text().splitlines()
        assert len(lines) >= 12
        for leaf, *callers in map(str.split, lines):
            stack, = stacks[leaf]
            assert stack == callers[:len(stack)], (seed, leaf)
            assert len(stack) >= min(len(callers), 20), (seed, leaf)


def objects_named(name, references, start_at="0"):
    """The objects to which the steps of a name lead."""
    if not name:
        return {start_at}
    return {end for holder, step, target in references
            if holder == start_at and name.startswith(step)
            for end in objects_named(name[len(step):], references, target)}


@pytest.mark.parametrize("version, allocator", [*((version, []) for version in VERSIONS),
                                                ("lua5.4", ["arena"])])
def test_each_object_that_is_held_has_a_right_name_and_no_other_has_one(stage, version, allocator):
    checked = 0
    for seed in seeds(2):
        found = rows_after(stage, version, MODELS / "holders.lua", arguments=allocator,
                           SEED=str(seed))
        references = [line.split("\t") for line in Path("held").read_text().splitlines()]
        names = {group["file"][len("object"):]: holder_of(group) for group in found["groups"]
                 if group["file"].startswith("object") and holder_of(group)}
        assert set(names) == {target for _, _, target in references}, seed
        for number, name in names.items():
            if " more → " not in name:
                assert name[:2] == "_G" and number in objects_named(name[2:], references), seed
                checked += 1
    assert checked > 20


CLASS = """return function(fields)
    local object = {}
    for name, value in pairs(fields) do object[name] = value end
    return object
end"""

GAME = """local new = dofile("class.lua")
listeners, sparks = {}, {}
local function listen(hud) listeners[#listeners + 1] = function() return hud end end
function play()
    for i = 1, 50 do
        listen(new {health = i})
        sparks[#sparks + 1] = new {}
    end
    return 1
end"""


@pytest.mark.parametrize("version", ["lua5.4", "luajit"])
def test_a_class_helper_has_a_row_for_each_collection_and_can_be_skipped(stage, version):
    Path("class.lua").write_text(CLASS)
    Path("game.lua").write_text(GAME)
    argv = needed(f"lua_game-{version}"), "game.lua"
    paths = play_levels(stage, start(stage, "--lua", *argv))

    def growing(*flags):
        return {(*place_of(group), re.sub(r"\d+", "N", holder_of(group)))
                for group in groups(*flags, *paths) if group["trend"] == "growing"}
    assert growing() >= {("class.lua", 2, "_G.listeners[N] → upvalue hud"),
                         ("class.lua", 2, "_G.sparks[N]")}
    assert growing("--skip", "class.lua") >= {("game.lua", 6, "_G.listeners[N] → upvalue hud"),
                                              ("game.lua", 7, "_G.sparks[N]")}
    text = stage.sumac("report", *paths).stdout
    assert re.search(r"held by _G.listeners\[\d+\] → upvalue hud → this\n +called by game.lua:6",
                     text)
    stopped = run(COMMAND, "run", "--lua", "--break", "game.lua:7", "--", *argv, input="play\n",
                  env=stage.environment())
    assert re.search(r"class.lua:2\n.*game.lua:7", stopped.stderr)


IMAGES = """#include <lauxlib.h>
#include <stdlib.h>
static int load(lua_State *state) {
    *(void **)lua_newuserdata(state, sizeof(void *)) = calloc(1, 7001);
    return 1;
}
int open_images(lua_State *state) { lua_pushcfunction(state, load); return 1; }"""


@pytest.mark.parametrize("version", VERSIONS)
def test_a_native_block_has_the_script_that_asked_for_it(stage, version):
    library("images.so", IMAGES, "-g", *lua_headers(version))
    Path("game.lua").write_text("""local load = package.loadlib("./images.so", "open_images")()
        hero = load()
        tiles = {load()}""")
    found = rows_after(stage, version, "game.lua")
    rows = [group for group in groups("--top", "all", "s.snap") if group["bytes"] == 7001]
    assert sorted((row["function"], row["script_caller"]["line"], holder_of(row))
                  for row in rows) == [("load", 2, "_G.hero"), ("load", 3, "_G.tiles[1]")]
    for group in found["groups"]:
        if group["bytes"] == 7001:
            frames = [found["frames"][at] for at in group["stack"]]
            assert frames[1]["file"] == "game.lua" and "main" in [f["function"] for f in frames]
    assert "for the script at game.lua:2\n" in stage.sumac("report", "s.snap").stdout


def test_the_hosts_blocks_have_no_script_once_it_has_failed(stage):
    library("host.so", """#include <lauxlib.h>
        #include <stdlib.h>
        void *volatile kept;
        int play(void) {
            luaL_dostring(luaL_newstate(), "missing()");
            kept = malloc(7001);
            return 0;
        }""", *lua_headers("lua5.4"), "-llua5.4")
    stage.sumac("run", "--lua", "--track", "--set", "snapshot_at_exit=s.snap", "--",
                needed("loader"), "open", "./host.so", "call", "play")
    row, = (group for group in groups("--top", "all", "s.snap") if group["bytes"] == 7001)
    assert row["script_caller"] is None


@pytest.mark.parametrize("flags, key", [([], "[a string]"), (["--contents"], '["a b.png"]')])
def test_a_key_that_is_no_name_is_kept_only_with_the_contents(stage, flags, key):
    Path("game.lua").write_text("""cache, list = {}, {}
        cache["a b.png"] = {}
        for i = 1, 1000 do list[i] = i end""")
    found = rows_after(stage, "lua5.4", "game.lua", *flags)
    names = {group["line"]: holder_of(group) for group in found["groups"]
             if group["kind"] == "script"}
    assert (names[2], names[3]) == ("_G.cache" + key, "_G.list")


BUSY = """things = {}
function play()
    for turn = 1, math.huge do
        local grown = {}
        for i = 1, 300 do grown["k" .. i] = i end
        things[turn % 50] = load("return {}", "=thing")()
        if turn % 100 == 0 and io.open("stop") then return #things end
    end
end"""


@pytest.mark.parametrize("version", ["lua5.2", "lua5.4", "luajit"])
def test_a_script_that_is_running_is_named_rightly_and_not_disturbed(stage, version):
    Path("busy.lua").write_text(BUSY + " print(require('io').open('/proc/self/stat'):read('*n'))"
                                " io.stdout:flush() play()")
    game = start(stage, "--lua --track=leaks", needed(f"lua_game-{version}"), "busy.lua")
    names = set()
    for _ in seeds(3):
        stage.sumac("snapshot", game.pid, "s.snap")
        names |= {holder_of(group) for group in groups("--top", "all", "s.snap")
                  if group["file"] == "thing" and group["kind"] == "script"}
    Path("stop").touch()
    assert (game.end(), game.errors()) == (0, "")
    names.discard(None)
    assert names and all(re.fullmatch(r"_G.things\[\d+\]", name) for name in names)


WALKER = """#include <sumac/probe.h>
#include <stdlib.h>
#include <sys/mman.h>
void *kept;
volatile int *shared;
static void walk(sumac_script_report_fn *report, bool with_contents, void *context) {
    report(kept, report(&kept, 0, "world", context), ".hero", context);
    %s;
}
int play(void) {
    shared = mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    sumac_add_script_walker(walk);
    sumac_site outer = sumac_use_site(sumac_script_call(sumac_script_site("a.nut", 1), "b.nut", 2));
    kept = malloc(10);
    sumac_use_site(outer);
    if (sumac_write_snapshot("s.snap", 0) || *shared) abort();
    return 0;
}"""


@pytest.mark.parametrize("misdeed", ["*(volatile int *)0 = 1", "*shared = 1", "for (;;) pause()"])
def test_a_walker_that_fails_harms_neither_the_game_nor_what_it_reported(stage, misdeed):
    library("engine.so", WALKER % misdeed, f"-I{PROGRAMS.parents[2] / 'include'}")
    stage.sumac("run", "--track", "--", needed("loader"), "open", "./engine.so", "call", "play")
    found = document("--top", "all", "s.snap")
    row, = (group for group in found["groups"] if group["kind"] == "script")
    assert (script_stack(found, row), holder_of(row)) == (["b.nut:2", "a.nut:1"], "world.hero")
