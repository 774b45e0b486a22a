"""Every order of a few threads is sound, and the search can tell when one is not."""

import re

import pytest
from support import BUILD, run

INTERLEAVE = BUILD / "tests/interleaving/interleave"


@pytest.mark.parametrize("program", ["interleave", "interleave-levels"])
def test_every_order_of_every_scenario_is_sound(program):
    result = run(INTERLEAVE.with_name(program), timeout=280)
    assert result.returncode == 0, result.stdout + result.stderr
    states = [int(count) for count in re.findall(r"passed (\d+) states", result.stdout)]
    assert len(states) == len(result.stdout.splitlines()) > 0
    assert min(states) > 100, "the threads of a scenario hardly meet"


@pytest.mark.parametrize("bug", ["torn-or", "torn-add", "no-acquire"])
def test_a_planted_bug_is_found(bug):
    result = run(INTERLEAVE, "--plant", bug, "two-senders", timeout=280)
    assert result.returncode == 1 and "FAILED" in result.stdout
