"""sumac run --lua, on each Lua that Debian has."""

from pathlib import Path

import pytest
from command.reporting import document, groups
from probed import PROGRAMS, library, needed, place_of, play_levels, start
from puppet.stage import rows_of
from support import line_of, run

SCRIPT = PROGRAMS / "level.lua"
LEAK, COROUTINE, AFTER_CALL = (("level.lua", line_of(SCRIPT, f"-- {marker}"))
                               for marker in ("the leak", "in a coroutine", "after a call"))
VERSIONS = ["lua5.1", "lua5.2", "lua5.3", "lua5.4", "luajit"]


@pytest.mark.parametrize("allocator", [[], ["arena"]], ids=["default", "arena"])
@pytest.mark.parametrize("version", VERSIONS)
def test_a_table_that_grows_is_first_by_its_line(stage, version, allocator):
    argv = needed(f"lua_game-{version}"), SCRIPT, *allocator
    game = start(stage, "--lua", *argv)
    found = [place_of(group) for group in groups("--by-line", *play_levels(stage, game))
             if group["trend"] == "growing"]
    assert found == [LEAK, COROUTINE, AFTER_CALL]
    plain = run(*argv, input="play\n" * 5).stdout.split()
    assert (game.do("play"), game.end()) == (int(plain[-1]), 0)
    assert game.errors() == ""


def lua_that_binds_itself():
    """Debian's archive is built for programs, so it needs the streams in its own module."""
    streams = """void *dlsym(void *, const char *);
        __attribute__((visibility("hidden"))) void *stdin, *stdout, *stderr;
        #define COPY(name) name = *(void **)dlsym(0, #name)
        __attribute__((constructor)) void copy(void) { COPY(stdin), COPY(stdout), COPY(stderr); }"""
    return library("./lua.so", streams, "-Wl,-Bsymbolic,--whole-archive", "-l:liblua5.4.a",
                   "-Wl,--no-whole-archive", "-lm")


def blocks_at(path, script, marker):
    place = script, line_of(PROGRAMS / script, f"-- {marker}")
    return sum((Path(row[0]).name, row[1]) == place for row in rows_of(path))


@pytest.mark.parametrize("version", [*VERSIONS, "lua5.4 that binds itself"])
def test_a_script_sees_no_hook_and_keeps_its_lines_after_its_own(stage, version):
    argv, env = (needed(f"lua_game-{version.split()[0]}"), PROGRAMS / "unnoticed.lua"), {}
    if "binds" in version:
        env["LD_PRELOAD"] = lua_that_binds_itself()
    plain = run(*argv, input="", env=stage.environment(**env)).stdout.splitlines()[:-1]
    assert plain.count("false,too slow") == 2
    for flags in [], ["--track=leaks"]:
        probed = stage.sumac("run", "--lua", *flags, "--", *argv, input="", env=env)
        assert probed.stdout.splitlines()[:-1] == plain
    Path("quiet.lua").write_text(f"print = type dofile('{argv[1]}')")
    start(stage, "--lua --track=leaks", argv[0], "quiet.lua", **env).do("play")
    stage.sumac("dump", "leaks")
    assert blocks_at("leaks", "unnoticed.lua", "after a watchdog") >= 2


def test_luajit_compiles_whenever_tracking_is_off(stage):
    game = start(stage, "--lua", needed("lua_game-luajit"), PROGRAMS / "hot_loop.lua")
    assert game.do("play") > 0
    stage.sumac("track", "leaks")
    assert game.do("play") == 0
    stage.sumac("dump", "leaks")
    assert 30000 - 3 <= blocks_at("leaks", "hot_loop.lua", "the leak") <= 30000
    assert [game.do("play") for _ in range(3)] == [0] * 3
    stage.sumac("track", "off")
    assert game.do("play") > 0


def test_no_block_of_a_running_luajit_is_lost(stage):
    game = start(stage, "--lua --track=leaks", needed("lua_game-luajit"), PROGRAMS / "hot_loop.lua")
    game.do("play")
    assert "; 0 lost" in stage.sumac("snapshot", "s.snap").stderr


def test_luajits_compiler_loses_no_buffer_as_it_grows(stage):
    """A hook of the game's own lets it compile, and the constants make its buffer move."""
    terms = " + ".join(f"i * {number}.5" for number in range(60))
    Path("long.lua").write_text(f"""debug.sethook(print, "", 1e9)
        function play() local sum = 0 for i = 1, 300 do sum = sum + {terms} end
            return require("jit.util").traceinfo(1) and 1 or 0 end""")
    game = start(stage, "--lua --track", needed("lua_game-luajit"), "long.lua")
    assert game.do("play") == 1
    assert "; 0 lost" in stage.sumac("snapshot", "s.snap").stderr


def test_a_state_that_the_game_has_lost_is_lost(stage):
    library("logic.so", """void *luaL_newstate(void);
        int lose(void) { for (int i = 0; i < 10; i++) luaL_newstate(); return 0; }""", "-llua5.4")
    lost = []
    for flags in [], ["--lua"]:
        stage.sumac("run", *flags, "--track", "--set", "snapshot_at_exit=s.snap", "--",
                    needed("loader"), "open", "./logic.so", "call", "lose")
        lost.append(document("s.snap")["totals"]["lost_bytes"])
    assert lost[1] >= 0.8 * lost[0] > 10000  # a stale pointer may keep the last


def test_a_dump_and_a_break_take_a_scripts_line(stage):
    argv = needed("lua_game-lua5.4"), SCRIPT
    game = start(stage, "--lua --track", *argv)
    game.do("play")
    stage.sumac("flag")
    game.do("play")
    stage.sumac("dump", "leaks")
    rows = [row for row in rows_of("leaks") if (Path(row[0]).name, row[1]) == COROUTINE]
    assert len(rows) >= 1000  # a table and its array, 500 times
    for where in (rows[0][3], "level.lua:%d" % COROUTINE[1]):
        result = run("sumac", "run", "--lua", "--break", where, "--", *argv, input="play\n" * 2,
                     env=stage.environment())
        assert "level.lua:%d" % COROUTINE[1] in result.stderr


def test_a_games_own_hook_goes_on_working(stage):
    Path("hooked.lua").write_text("""local count = 0
        debug.sethook(function() count = count + 1 end, "l")
        function play() local made = {} return count end""")
    argv = needed("lua_game-lua5.3"), "hooked.lua"
    game = start(stage, "--lua --track", *argv)
    assert game.do("play") == int(run(*argv, input="play\n").stdout.split()[-1]) > 0
    assert "hook of its own" in game.errors()


def test_without_the_probe_luajits_heap_is_a_mapping_with_a_name(stage):
    game = start(stage, "--track=leaks", needed("lua_game-luajit"), SCRIPT)
    found = document(*play_levels(stage, game, 4))
    leak = found["groups"][0]
    assert leak["memory"] == "mapped" and "libluajit" in (leak["mapped_by"] or leak["file"])
    assert found["totals"]["mapped"]["growing_bytes_per_cycle"] > 2000 * 64


def tagged_and_in_heap(stage, version, *flags, allocator=()):
    result = stage.sumac("run", *flags, "--", needed(f"lua_scopes-{version}"), *allocator)
    return tuple(map(int, result.stdout.split()))


@pytest.mark.parametrize("level", ["off", "leaks"])
def test_the_probe_adds_nothing_to_a_tag_and_moves_no_block_between_heaps(stage, level):
    flags = ["--lua", f"--track={level}"]
    assert tagged_and_in_heap(stage, "lua5.4", *flags, allocator=["arena"])[0] == 1 << 20
    tagged, in_heap = tagged_and_in_heap(stage, "lua5.4", *flags)
    assert in_heap >= tagged == tagged_and_in_heap(stage, "lua5.4")[0] > 2000 * 50
    assert tagged_and_in_heap(stage, "luajit", *flags)[1] == 0, "it has a heap of its own"
