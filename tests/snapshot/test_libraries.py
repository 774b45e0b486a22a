"""Blocks that the system's libraries hide, leave behind or lose, and the gate on lost blocks."""

import pytest
from puppet.stage import rows_of
from support import BUILD, run

BORROWER = BUILD / "tests/snapshot/borrower"
GATE = "track=leaks,leak_check=lost,leak_exit_code=23,dump_at_exit=lost.txt"


def play(stage, what, times):
    result = run(BORROWER, what, times, env=stage.environment(GATE, True))
    rows = rows_of("lost.txt")
    own = [row for row in rows if row[0].startswith("library:")]
    assert rows[len(rows) - len(own):] == own
    assert (f"not counted as leaks: {len(own)} lost block" in result.stderr) == bool(own)
    return result, rows[:len(rows) - len(own)], own


def test_blocks_that_fontconfig_reaches_by_offsets_are_held(stage):
    result, games, own = play(stage, "fontconfig", 20)
    assert (result.returncode, games, own) == (0, [], [])


@pytest.mark.parametrize("what, times, library", [("alsa", 3, "libasound"), ("dbus", 1, "libdbus")])
def test_what_a_known_library_loses_is_listed_apart_and_passes(stage, what, times, library):
    result, games, own = play(stage, what, times)
    assert (result.returncode, games) == (0, [])
    assert own and all(row[0].startswith("library:" + library) for row in own)
    assert library in result.stderr


@pytest.mark.parametrize("what, times", [("lose-alsa", 3), ("dbus", 2), ("sdl", 1)])
def test_a_librarys_objects_that_the_game_loses_fail(stage, what, times):
    result, games, _ = play(stage, what, times)
    assert result.returncode == 23
    assert len(games) == times and all("borrower" in row[0] for row in games)


def test_a_dump_names_the_library_that_made_a_block(stage):
    run(BORROWER, "sdl", 1, env=stage.environment(GATE + ",snapshot_at_exit=s.sumac", True))
    (row,) = stage.sumac("report", "--format", "dump", "--functions", "s.sumac").stdout.splitlines()
    assert row.split("\t")[-1].startswith("made by libSDL")


def test_patterns_that_the_game_loses_fail(stage):
    result, games, own = play(stage, "lose-fontconfig", 2)
    assert (result.returncode, own) == (23, []) and len(games) > 2
