"""The engine, as it is installed, gives the tools nothing to report in a correct game."""

from pathlib import Path

import pytest
from checking import LINK_SHARED, memcheck, run_sanitized
from support import BUILD, SOURCE, run

GAME = Path(__file__).with_name("engine_game.c")
ENGINE = BUILD / "src/engine"


def build(output, *flags):
    result = run("cc", "-g", *flags, f"-I{SOURCE}/include", GAME, f"-L{ENGINE}",
                 f"-Wl,-rpath,{ENGINE}", "-lsumac-engine", *LINK_SHARED, "-pthread", "-o", output)
    assert result.returncode == 0, result.stderr
    return output


@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_a_sanitizer_has_no_report(tmp_path, sanitizer):
    result = run_sanitized(build(tmp_path / "game", f"-fsanitize={sanitizer}"))
    assert (result.returncode, result.stdout, result.stderr) == (0, "played\n", "")


def test_valgrind_has_no_report(tmp_path):
    result = memcheck(build(tmp_path / "game"))
    assert (result.returncode, result.stdout, result.stderr) == (0, "played\n", "")
