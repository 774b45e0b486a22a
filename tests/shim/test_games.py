"""Real games play out on Sumac as they do on glibc."""

from functools import cache
from pathlib import Path

import pytest
from support import SOURCE, run


def optional(game, *files):
    missing = not all(Path(file).exists() for file in files)
    return pytest.param(game, marks=pytest.mark.skipif(
        missing, reason="'tools/install-packages games' installs it"))


def play(game, *prefix):
    result = run("env", "GAME_SHORT=1", SOURCE / "tools" / "run-game", game, *prefix, timeout=None)
    assert result.returncode == 0, result.stderr
    assert result.stdout.startswith(f"{game} digest ")
    return result.stdout


@cache
def digest_on_glibc(game):
    return play(game)


@pytest.mark.parametrize("game", [
    "doom", "openttd", optional("love", "/usr/bin/love", "/usr/bin/Xvfb")])
def test_a_game_has_the_digest_that_it_has_on_glibc(game, on_sumac):
    assert play(game, *on_sumac) == digest_on_glibc(game)


@pytest.mark.parametrize("game", [optional("wesnoth", "/usr/games/wesnoth-1.16")])
def test_a_game_that_never_repeats_itself_plays_to_the_end(game, on_sumac):
    play(game, *on_sumac)
