"""Frames in generated code, and their names from /tmp/perf-PID.map."""

import os
import platform
from pathlib import Path

import pytest
from command.reporting import document, groups
from puppet.stage import stage  # noqa: F401
from support import run

HERE = Path(__file__).parent
BOTH = "%1$lx 8 Game:Spawn (int)\n%2$lx 8 Game:Load\n"

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the code is x86-64's")


@pytest.fixture(scope="module")
def game(tmp_path_factory):
    path = tmp_path_factory.mktemp("generated") / "game"
    built = run("cc", "-g", "-w", "-o", path, HERE / "generated.c")
    assert built.returncode == 0, built.stderr
    return path


def play(stage, game, *arguments, flags=("--track=leaks",), to="s.snap"):  # noqa: F811
    result = stage.sumac("run", *flags, "--set", f"snapshot_at_exit={to}", "--", game, *arguments)
    os.remove(result.stdout.strip())
    return result


def rows(*arguments):
    return [row for row in groups("--top", "all", *arguments) if row["function"] == "make"]


def callers(*arguments):
    return sorted(row["script_caller"]["function"] if row["script_caller"] else ""
                  for row in rows(*arguments))


@pytest.mark.parametrize("arguments, names", [
    ([BOTH], ["Game:Load", "Game:Spawn (int)"]),
    (["0x%1$lx 0x0008 A\n0x%2$lx 0x0008 B\n"], ["A", "B"]),
    (["%1$lx 100 Old\n%2$lx 8 New\n"], ["New", "Old"]),
    (["%1$lx 6 Ends with the call\n%2$lx 5 Ends in it\n"], ["", "Ends with the call"]),
    (["%1$lx 8 Whole\n%2$lx 8 Cut sho"], ["", "Whole"]),
    (["junk\n\n%1$lx\n%1$lx 8x A\n%2$lx 8 B\n"], ["", "B"]),
    (["%1$lx 8 A\n1 1 " + "x" * 65531 + "%1$lx 8 Tail\n%2$lx 8 B\n"], ["A", "B"]),
    (["1 1 other\n" * 9000 + BOTH], ["Game:Load", "Game:Spawn (int)"]),
    ([BOTH, "stale"], [""]),
    ([BOTH, "unflushed"], ["Game:Load", "Game:Spawn (int)"]),
], ids=["plain", "0x", "replaced", "bounds", "cut", "junk", "long line", "long file", "stale",
        "unflushed"])
def test_each_caller_that_the_map_names_has_a_row(stage, game, arguments, names):  # noqa: F811
    play(stage, game, *arguments)
    assert callers("s.snap") == names


def test_callers_with_no_names_keep_their_addresses(stage, game):  # noqa: F811
    play(stage, game, "")
    found = document("--by-stack", "--top", "all", "s.snap")
    first, second = sorted(found["frames"][row["stack"][1]]["offset"] for row in found["groups"]
                           if row["function"] == "make")
    assert (first % 4096, second - first) == (6, 64)


def test_rows_and_ids_match_between_runs(stage, game):  # noqa: F811
    play(stage, game, BOTH, to="old.snap")
    play(stage, game, BOTH)
    assert [row["history"] for row in rows("--by-stack", "old.snap", "s.snap")] == [[14002] * 2] * 2
    for row in rows("s.snap"):
        said = play(stage, game, BOTH, flags=("--break", row["id"]), to="again.snap").stderr
        assert f"{row['script_caller']['function']} at generated code\n" in said


def test_monos_methods_are_named(stage):  # noqa: F811
    """One line of its map may be half in the file and half in stdio's buffer."""
    Path("Game.cs").write_text("""class Game {
        static void Spawn() { System.Runtime.InteropServices.Marshal.AllocHGlobal(700001); }
        static void Load() { System.Runtime.InteropServices.Marshal.AllocHGlobal(700001); }
        static void Main() { Spawn(); Load(); } }""")
    assert run("mcs", "Game.cs").returncode == 0, "install mono-mcs"
    result = stage.sumac("run", "--track=leaks", "--set", "snapshot_at_exit=s.snap", "--", "sh",
                         "-c", "echo $$; exec mono -O=-inline,-aot --jitmap Game.exe",
                         env={"MONO_DEBUG": "disable_omit_fp"})
    os.remove(f"/tmp/perf-{int(result.stdout)}.map")
    found = groups("--skip", "(wrapper *;System.*", "-n", 2, "s.snap")
    assert [row["bytes"] for row in found] == [700001] * 2
    assert {row["script_caller"]["function"] for row in found} & {"Game:Load ()", "Game:Spawn ()"}
