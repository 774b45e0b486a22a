"""The example game, and the walk-through of it in docs/engine.md."""

import re
import shutil

import pytest
from support import BUILD, COMMAND, SOURCE, environment, line_of, run

EMBER = BUILD / "examples" / "game" / "ember"
GAME = SOURCE / "examples" / "game"
TRACK = (COMMAND, "run", "--track")

pytestmark = pytest.mark.skipif(not EMBER.exists(), reason="the examples are not built")


def play(directory, *options, under=(), **more):
    prefix = (*under, "--") if under else ()
    return run(*prefix, EMBER, *options, cwd=directory, timeout=200,
               env=environment(preload=False, **more))


def replay(directory, recording, *options, under=()):
    (directory / "keys").write_bytes(recording.encode())
    return play(directory, "--headless", "--replay", "keys", *options, under=under)


def dump_in(directory):
    return [row.split("\t") for row in (directory / "leaks.txt").read_text().splitlines()]


def outcomes(result):
    return re.findall(r"THE .*", result.stdout)


def test_flag_play_dump_replay_break_and_fix(tmp_path):
    first = play(tmp_path, "--leak", "--autoplay", "--headless", "--record", "keys", under=TRACK)
    assert [": won" in line for line in outcomes(first)] == [True] * 3
    rows = dump_in(tmp_path)
    texture_line = line_of(GAME / "label.c", "SDL_CreateTextureFromSurface")
    file, line, size, number = max(rows, key=lambda row: int(row[2]))
    assert file.endswith("label.c") and int(line) == texture_line
    labels = [row for row in rows if int(row[1]) == line_of(GAME / "label.c", "= must(malloc")]
    assert len(labels) == 9, "three banners in each level"

    again = play(tmp_path, "--leak", "--headless", "--replay", "keys",
                 under=(*TRACK, "--break", number))
    assert outcomes(again) == outcomes(first) and dump_in(tmp_path) == rows
    assert f"{size} bytes" in again.stderr
    assert re.search(rf"label_create at .*label\.c:{texture_line}\n.*show_banner", again.stderr)

    fixed = play(tmp_path, "--headless", "--replay", "keys", under=TRACK)
    assert outcomes(fixed) == outcomes(first) and dump_in(tmp_path) == []
    assert (first.returncode, again.returncode, fixed.returncode, fixed.stderr) == (0, 0, 0, "")


def test_the_flag_key_starts_tracking_in_an_untracked_game(tmp_path):
    recording = "2\n1 dump\n1\n1 flag\n1 enter\n20 right fire\n1 escape\n3\n1 dump\n"
    sizes = []
    for under in (TRACK, TRACK[:-1]):
        result = replay(tmp_path, recording, "--leak", under=under)
        sizes.append([row[:3] for row in dump_in(tmp_path)])
    assert "flag first" in result.stdout and sizes[0] == sizes[1] != []


def test_a_game_in_a_window_has_the_numbers_of_its_headless_replay(tmp_path):
    replay(tmp_path, "2\n1 flag\n1 enter\n20 right fire\n1 escape\n3\n1 dump\n", "--leak",
           under=TRACK)
    headless = dump_in(tmp_path)
    (tmp_path / "leaks.txt").unlink()
    play(tmp_path, "--replay", "keys", "--leak", under=TRACK, SDL_VIDEODRIVER="dummy")
    assert headless and dump_in(tmp_path) == headless


def level_cycles(count):
    """Each plays the next of the three levels and goes back to the menu."""
    cycles = ["1 enter\n25 right fire\n25 down fire\n1 escape\n2\n" + move
              for move in ("1 down\n", "1 down\n", "1 up\n1\n1 up\n")]
    return "".join(cycles[i % 3] for i in range(count))


def test_a_hundred_level_cycles_leave_no_growth(tmp_path):
    recording = "2\n1 flag\n" + level_cycles(102) + "1 dump\n"
    messages = re.findall(r"(?m)^\S.*", replay(tmp_path, recording, under=TRACK).stderr)
    assert [text for text in messages if "only some are checked" not in text] == []
    assert dump_in(tmp_path) == []

    # Tracking leaves the engine's own tables out, so ask the heap too.
    recording = level_cycles(6) + "1 dump\n" + level_cycles(102) + "1 dump\n"
    for options, grows in ((), False), (("--leak",), True):
        output = replay(tmp_path, recording, *options).stdout
        before, after = map(int, re.findall(r"(\d+) bytes in use", output))
        assert (after > before) == grows


def test_a_player_who_stands_still_loses(tmp_path):
    assert re.match("THE GLADE: lost", replay(tmp_path, "1 enter\n1000\n").stdout)


def test_the_game_says_what_holds_what(tmp_path):
    output = replay(tmp_path, "1 enter\n3 overlay\n1 why\n").stdout
    assert "grass.sprite (forest) <- glade.level (forest): taken" in output
    assert "wasp.sprite (forest) <- thicket.level (forest): preloaded" in output
    assert re.search(r"root: world \w+ \.hero\n  -> actor", output)


def test_a_leak_passes_its_budget_with_tracking_off_and_a_correct_game_does_not(tmp_path):
    play(tmp_path, "--autoplay", "--headless", "--record", "whole")
    unflagged = (tmp_path / "whole").read_text().replace("flag", "")
    correct = replay(tmp_path, unflagged).stdout
    leaking = replay(tmp_path, unflagged, "--leak").stdout
    assert "not tracking" in leaking and "LABELS is over its budget" in leaking
    assert "THE HOLLOW: won" in correct and "budget" not in correct


def test_a_level_has_a_heap_and_the_budgets_read_the_same_at_every_level(tmp_path):
    def figures(level):
        output = replay(tmp_path, "1 enter\n60 right fire\n1 why\n",
                        under=(COMMAND, "run", f"--track={level}")).stdout
        assert int(re.search(r"LEVEL +(\d+) BYTES", output)[1]) > 20 * 14, "its map at least"
        return re.findall(r"(\w+) +([1-9]\d*) OF \d+ KB", output)

    untracked = figures("off")
    assert [name for name, _ in untracked] == ["CONTENT", "ACTORS", "LABELS"]
    assert [figures(level) for level in ("sample", "leaks", "full")] == [untracked] * 3


def test_a_recording_may_come_from_any_editor(tmp_path):
    result = replay(tmp_path, "\ufeff1\tENTER  # go\r\n\r\n 1 why")
    assert "glade.level (forest): taken" in result.stdout


@pytest.mark.parametrize("recording, message", [
    ("1\n2 jump\n", "keys:2: expected"), ("-1 up\n", "keys:1: expected"),
    ("1\0 up\n", "keys:1: expected"), ("", "has no frames")])
def test_a_bad_recording_is_refused(tmp_path, recording, message):
    result = replay(tmp_path, recording)
    assert message in result.stderr and result.returncode == 1


def test_a_level_with_a_missing_sprite_leaves_the_player_in_the_menu(tmp_path):
    shutil.copytree(GAME / "data", tmp_path / "data")
    (tmp_path / "data" / "forest" / "slime.sprite").unlink()
    result = replay(tmp_path, "2\n1 flag\n1 enter\n3\n1 dump\n", "--data", "data", under=TRACK)
    assert "glade.level: needs slime.sprite: cannot read data/forest/slime.sprite" in result.stderr
    assert result.returncode == 0 and dump_in(tmp_path) == []
