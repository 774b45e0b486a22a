"""The game's signal handlers, against the same program on glibc. SUMAC_ROUNDS draws more plays."""

import os

import pytest
from api.handler_plays import check, plays
from puppet.stage import stage  # noqa: F401
from support import BUILD, run

PROGRAM = BUILD / "tests/api/handlers"


@pytest.mark.parametrize("play", plays(1, int(os.environ.get("SUMAC_ROUNDS", 2))), ids="+".join)
def test_a_handler_runs_as_on_glibc_and_only_a_crash_is_reported(stage, play):  # noqa: F811
    # Without the command there are no lines in a report, which is much quicker.
    env = stage.environment("control=0" if "late" in play else "control=0,track=leaks", True,
                            SUMAC_COMMAND="/nonexistent")
    check(play, run(PROGRAM, *play), run(PROGRAM, *play, env=env))
