"""Every figure of the reports, against the true history of a generated game.

SUMAC_SEEDS=FIRST-LAST plays other games than the usual few.
"""

import os
import random
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from oracle import reports, views
from oracle.judge import SAMPLE_INTERVAL, Judge
from oracle.model import START, Game, Window, read_history
from support import BUILD, environment

GAME = BUILD / "tests/oracle/oracle-game"
FIRST, _, LAST = os.environ.get("SUMAC_SEEDS", "").partition("-")

# game.c says what a seed chooses. These have every set of levels, and all but 5 and 10 have heaps.
# 1 has thousands of flags.
SEEDS = range(int(FIRST), int(LAST or FIRST) + 1) if FIRST else [1, 4, 5, 6, 7, 8, 10, 11]
EXCESSES = 1, 2, 3  # of seeds modulo 100: many flags, many stacks, a long session


@pytest.fixture
def directory():
    """With a path that is short enough for a socket."""
    path = Path(tempfile.mkdtemp(prefix="sumac-oracle-"))
    yield path
    shutil.rmtree(path)


@pytest.fixture(scope="module")
def judges():
    all_judges = []
    yield all_judges
    estimates = sum(judge.estimates for judge in all_judges)
    outside = sum(judge.estimates_outside for judge in all_judges)
    print(f"\n{sum(judge.figures for judge in all_judges)} figures; of {estimates} estimates, "
          f"{outside} were outside their error")
    assert outside <= 0.05 * estimates + 30


def check_game(seed, starts_tracked, judge, look_at_live_game):
    chance = random.Random(seed)
    events = read_history(judge.directory / "history")
    games = [Game(events, snapshot, starts_tracked) for snapshot in range(3)]
    paths = ["1.snap", "2.snap", "3.snap"]
    judge.is_sampled = games[-1].is_sampled
    look_at_live_game(games[-1])
    reports.check_cycles(games, judge, paths)
    reports.check_one_heap(games, judge, paths, chance)
    old, new = chance.sample(range(3), 2)
    judge.is_sampled = games[max(old, new)].is_sampled
    reports.check_comparison(games[old], games[new], judge, [paths[old], paths[new]], chance)

    game, path = chance.choice([*zip(games, paths)][1:])
    judge.is_sampled = game.is_sampled
    views.check_churn(game, judge, path)
    views.check_churn(game, judge, path, "--all")
    clock = views.check_timeline(game, judge, path)
    views.check_peak(game, judge, path, clock)
    if not game.is_sampled:
        views.check_spells(game, judge, path, clock)
    views.check_mappings(game, judge, path)
    if between_flags := reports.check_flags(game, judge, path, chance):
        views.check_timeline(game, judge, path, *between_flags, clock=clock)
        first, last = (game.flags[number - 1] for number in between_flags[1::2])
        for words, start, end in ((between_flags, first, last), (between_flags[2:], START, last),
                                  (between_flags[:2], first, game.end)):
            is_forgotten = seed % 100 in EXCESSES and "too many stacks or flags" in judge.command(
                "report", "--view", "churn", *words, path).stderr
            if not is_forgotten:
                views.check_churn(game, judge, path, *words, window=Window(game, start, end))
    views.check_churn(game, judge, path, paths[0], window=Window(game, games[0].end, game.end))


@pytest.mark.parametrize("seed", SEEDS)
def test_every_figure_is_true_or_within_its_error(seed, directory, judges):
    chance = random.Random(-seed)
    starts_tracked, has_control = chance.random() < 0.8, chance.random() < 0.7
    env = environment(f"track={'leaks' if starts_tracked else 'off'},"
                      f"control={'on' if has_control else 'off'},sample_interval={SAMPLE_INTERVAL}",
                      preload=False, SUMAC_CONTROL_DIR=str(directory), LC_ALL="C.UTF-8")
    judge = Judge(directory)
    judges.append(judge)
    with subprocess.Popen([GAME, str(seed)], cwd=directory, env=env, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"played\n"

        def look_at_live_game(game):
            if has_control:
                reports.check_stats(game, judge, process.pid, env)
            if has_control and not game.is_sampled:
                reports.check_top(game, judge, process.pid, env)
        check_game(seed, starts_tracked, judge, look_at_live_game)
    assert not judge.faults, "\n".join([f"{len(judge.faults)} faults", *judge.faults[:12]])
