"""Heaps and tags work on the port."""

import pytest
from port import on_sumac
from support import BUILD, run


@pytest.mark.parametrize("level", ["off", "sample", "leaks", "full"])
def test_levels_in_heaps(level):
    result = run(*on_sumac(f"track={level},control=0"), BUILD / "tests/ports/levels")
    assert (result.returncode, result.stdout) == (0, "played\n"), result.stderr
