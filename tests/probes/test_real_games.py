"""Debian's own games, unchanged and stripped."""

import shutil

import pytest
from command.reporting import document, groups
from probed import PROGRAMS, needed, place_of, play_levels, start
from puppet.stage import parse_rows
from support import COMMAND, SOURCE, line_of, run

LOVE_GAME = PROGRAMS / "love"


def test_a_table_that_grows_in_love_is_first(stage, display):
    game = start(stage, "--gpu --lua", needed("/usr/bin/love-11.4"), LOVE_GAME, **display)
    leak = groups("-n", 1, *play_levels(stage, game))[0]
    assert place_of(leak) == ("main.lua", line_of(LOVE_GAME / "main.lua", "-- the leak"))
    assert document("--view", "churn", "2.snap")["totals"]["frames"] == 179  # after the first


def test_a_listener_that_love_keeps_has_its_line_and_its_table(stage, display):
    script = PROGRAMS / "love_listeners" / "main.lua"
    game = start(stage, "--gpu --lua", needed("/usr/bin/love-11.4"), script.parent, **display)
    paths = play_levels(stage, game)
    rows = [row for row in groups("-n", 60, *paths) if row["trend"] == "growing"]
    held = {(*place_of(row), row["holders"]["root"]) for row in rows if row["holders"]}
    assert held >= {("main.lua", line_of(script, "-- the listener"), "_G.listeners[3]"),
                    ("main.lua", line_of(script, "-- the hud"), "_G.listeners[3] → upvalue hud")}
    texture, = (row for row in rows if row["kind"] == "GL texture")
    assert place_of(texture["script_caller"]) == ("main.lua", line_of(script, "-- the image"))


def test_a_canvas_that_love_keeps_is_first(stage, display):
    game = start(stage, "--gpu", needed("/usr/bin/love-11.4"), LOVE_GAME, **display,
                 LEAK_CANVASES="1")
    leak = groups("-n", 1, *play_levels(stage, game))[0]
    assert (leak["kind"], leak["bytes_per_cycle"]) == ("GL texture", 512 * 512 * 4)


def test_love_draws_the_same_frames_with_every_probe_on(tmp_path):
    needed("/usr/bin/love-11.4")
    plain, probed = (run(SOURCE / "tools" / "run-game", "love", *prefix, timeout=None)
                     for prefix in ([], [COMMAND, "run", "--track=leaks", "--gpu", "--lua", "--set",
                                         f"snapshot_at_exit={tmp_path}/exit.snap", "--"]))
    assert plain.stdout.startswith("love digest ") and probed.stdout == plain.stdout, probed.stderr
    churn = document("--view", "churn", tmp_path / "exit.snap")  # both probes were at work
    assert churn["totals"]["frames"] and "main.lua" in [site["file"] for site in churn["sites"]]


@pytest.mark.parametrize("flags, blocks", [("--gpu --track=leaks", 800), ("", 600)])
def test_nodes_that_godot_never_frees_are_first_by_their_class(stage, display, flags, blocks):
    shutil.copytree(PROGRAMS / "godot", "project")
    game = start(stage, flags, needed("/usr/bin/godot3"), "--quiet",
                 "--path", "project", "--audio-driver", "Dummy", **display)
    paths = play_levels(stage, game)
    found = document("-n", 1, *paths)  # all the driver's groups would be megabytes
    leak, place = found["groups"][0], found["wrappers"][0]
    assert (leak["class"], leak["class_offset"], leak["blocks"]) == ("Sprite", 16, blocks)
    assert leak["parts"][0]["class"] == "VisualServerCanvas::Item"
    assert groups("--no-auto-skip", "-n", 1, *paths)[0]["file"] == place != leak["file"]

    def sprites(*flags):
        rows = parse_rows(stage.sumac("dump", "--functions", *flags, game.pid, "-").stdout)
        return [row[0] for row in rows if row[-1] == "Sprite"]
    assert sprites() == [place] * 600
    assert set(sprites("--auto-skip")) == {leak["file"]} and place not in sprites("--skip", place)
