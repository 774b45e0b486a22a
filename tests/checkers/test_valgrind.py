"""A correct game is clean under Valgrind's memcheck, and a wrong one is not."""

import re

from checking import memcheck
from support import BUILD

SHARED, ARCHIVE = (BUILD / f"tests/checkers/game-{name}" for name in ("shared", "archive"))
KEEP_SUMACS_HEAP = "--soname-synonyms=somalloc=nouserintercepts"


def test_a_correct_game_is_clean():
    result = memcheck(ARCHIVE)
    assert (result.returncode, result.stdout, result.stderr) == (0, "played\n", "")


def test_it_is_clean_when_preloaded_and_is_told_that_tracking_is_off():
    result = memcheck(SHARED, options="track=1", preload=True)
    assert (result.returncode, result.stdout) == (0, "played\n")
    assert re.fullmatch(r"sumac: Valgrind has this program's heap.*\n", result.stderr)


def test_sumacs_own_heap_and_threads_are_clean_too():
    result = memcheck(KEEP_SUMACS_HEAP, SHARED)
    assert (result.returncode, result.stdout, result.stderr) == (0, "played\n", "")


def test_the_blocks_of_sumacs_own_calls_are_checked():
    result = memcheck(SHARED, "use_after_free", "macro")
    assert result.returncode == 9 and "inside a block of size 64 free'd" in result.stderr
