"""Stopping on an allocation that an earlier run's dump listed, with and without gdb."""

import re
import shutil
import subprocess

import pytest
from support import COMMAND, environment, run
from tracked import PROGRAMS, diagnostics, place, play, rows

SOURCE = "replay.c"
REPLAY = PROGRAMS / "replay"
ENEMY = place(SOURCE, "enemy made")
needs_gdb = pytest.mark.skipif(not shutil.which("gdb"), reason="gdb is not installed")


@pytest.fixture(scope="module")
def number(tmp_path_factory):
    """The number of the leaked block, from a run that flagged and dumped."""
    dump = tmp_path_factory.mktemp("hunt") / "dump"
    play("replay", "play", 5, options=f"dump_at_exit={dump}", HUNT="1")
    ((file, line, size, found),) = rows(dump.read_text())
    assert f"{file}:{line}".endswith(ENEMY) and size == "103"
    return found


@pytest.fixture(scope="module")
def stable_id(number):
    (said,) = diagnostics(play("replay", "play", 5, options=f"break={number}").stderr)
    return re.search(r"id (\w+#4)\)", said.message)[1]


def sizes_stopped_at(result):
    assert (result.returncode, result.stdout) == (0, "finished\n")
    return [int(size) for size in re.findall(r"break at block \d+ \((\d+) bytes", result.stderr)]


def hits_not_shown(result):
    return int(re.search(r"hits of the break at .* that were not shown: (\d+)", result.stderr)[1])


def test_a_break_prints_the_block_that_was_dumped_and_carries_on(number):
    result = play("replay", "play", 5, options=f"break={number},break_size=103")
    (said,) = diagnostics(result.stderr)
    assert said.message.startswith(f"break at block {number} (103 bytes")
    assert said.line_under("allocated at", SOURCE) == ENEMY
    assert sizes_stopped_at(result) == [103]


def test_the_function_and_the_command_set_the_same_break(number):
    assert sizes_stopped_at(play("replay", "play", 5, BREAK_AT=number)) == [103]
    command = run(COMMAND, "run", "--break", number, "--", REPLAY, "play", 5)
    assert sizes_stopped_at(command) == [103]


def test_an_id_survives_numbers_that_drift(stable_id):
    assert sizes_stopped_at(play("replay", "play", 1000, options=f"break={stable_id}")) == [103]


@pytest.mark.parametrize("form", ["stack", "line"])
def test_a_stack_or_a_line_is_hit_every_time_and_is_shown_once(stable_id, form):
    where = stable_id.partition("#")[0] if form == "stack" else ENEMY
    result = play("replay", "play", options=f"break={where}")
    assert (sizes_stopped_at(result), hits_not_shown(result)) == ([100], 5)
    assert result.stderr.count("allocated at") == 1


def test_a_line_that_allocates_through_libc_stops_too():
    result = play("replay", "play", options=f"break={place(SOURCE, 'title made')}")
    assert (sizes_stopped_at(result), hits_not_shown(result)) == ([5], 5)


def test_another_size_warns_that_the_replay_has_diverged(number):
    result = play("replay", "play", 7, options=f"break={number},break_size=103")
    assert sizes_stopped_at(result) == [102]
    assert "103 bytes were expected, so this run has diverged" in result.stderr


@pytest.mark.parametrize("where, reason", [
    ("99999", r"the last allocation was number \d+"),
    ("{stack}#7", "the last allocation from that stack was #6"),
    ("0123456789abcdef", "nothing was allocated from that stack; ids change with each build"),
    ("replay.c:1", "nothing was allocated from that line, or it has no debug information"),
])
def test_a_break_never_reached_is_reported_at_exit(stable_id, where, reason):
    where = where.format(stack=stable_id.partition("#")[0])
    (said,) = diagnostics(play("replay", "play", options=f"break={where}").stderr)
    assert re.fullmatch(f"the break at {where} was never reached in replay: {reason}", said.message)


def test_a_forked_child_does_not_miss_its_parents_break():
    result = play("replay", "play_beside_child", options=f"break={ENEMY}")
    assert (sizes_stopped_at(result), hits_not_shown(result)) == ([100], 5)
    assert "never reached" not in result.stderr


def test_a_break_that_is_late_or_bad_says_so():
    late, bad = diagnostics(play("replay", "set_late_and_bad_breaks").stderr)
    assert late.message.startswith("allocation 1 has been made already")
    assert bad.message.startswith("cannot break at 'level.c': give an allocation number")


def gdb_env(options=""):
    return environment(options, preload=False, DEBUGINFOD_URLS="")


@needs_gdb
def test_gdb_stops_in_the_games_frame_and_can_call_sumac(number):
    commands = ("print wave\nprint (int) sumac_count_unflagged_allocs()\n"
                "call (void) sumac_flag_current_allocs()\n"
                "print (int) sumac_count_unflagged_allocs()\ncontinue\n")
    result = run(COMMAND, "run", "--gdb", "--break", number, "--", REPLAY, "play", 5,
                 input=commands, env=gdb_env())
    assert "SIGTRAP" in result.stdout and "$1 = 3" in result.stdout
    if "extended state" not in result.stderr:  # or this gdb can call nothing on this processor
        assert "$2 = 1" in result.stdout and "$3 = 0" in result.stdout
    assert "finished\n" in result.stdout


@needs_gdb
def test_gdb_stops_at_every_hit_of_a_line():
    result = run(COMMAND, "run", "--gdb", "--break", ENEMY, "--", REPLAY, "play",
                 input="continue\n" * 6, env=gdb_env())
    assert result.stdout.count("received signal SIGTRAP") == 6 and "finished\n" in result.stdout


@needs_gdb
def test_on_error_trap_stops_in_gdb_and_can_continue():
    result = run("gdb", "-batch", "-nx", "-ex", "run", "-ex", "bt", "-ex", "continue", "--args",
                 PROGRAMS / "misuse", "double_free", 24, env=gdb_env("track=1,on_error=trap"))
    assert place("misuse.cpp", "twice noticed") in result.stdout.partition("SIGTRAP")[2]
    assert "finished\n" in result.stdout


@needs_gdb
def test_a_break_waits_to_be_attached_to(number):
    env = gdb_env(f"track=1,break={number},break_wait=1")
    game = subprocess.Popen([REPLAY, "play", "5"], env=env, text=True, stdout=subprocess.PIPE,
                            stderr=subprocess.PIPE)
    try:
        assert any(f"gdb -p {game.pid}" in line for line in game.stderr)
        gdb = run("gdb", "-batch", "-nx", "-p", game.pid, "-ex", "continue", "-ex", "bt", "-ex",
                  "continue", env=gdb_env())
        assert "spawn_enemy (wave=3)" in gdb.stdout.partition("SIGTRAP")[2]
        assert game.wait(timeout=60) == 0
    finally:
        game.kill()
        game.communicate()
