"""Runs other people's programs on Sumac, and proves afterwards that they really were on it."""

from pathlib import Path

import pytest
from support import BUILD, COMMAND, LIBRARY

WITNESS = BUILD / "tests" / "shim" / "libwitness.so"


@pytest.fixture(params=["plain", "tracked"])
def on_sumac(request, tmp_path_factory):
    """Words to put before a program. Every process that it starts must be in this mode."""
    directory = tmp_path_factory.mktemp("sumac")
    log = directory / "witness"
    yield ["env", f"LD_PRELOAD={WITNESS}", f"BENCH_WITNESS={log}", f"SUMAC_CONTROL_DIR={directory}",
           COMMAND, "run", *["--track"] * (request.param == "tracked"), "--"]
    _command, *seen = (line.split(" ", 1) for line in log.read_text().splitlines())
    assert {(mode, Path(owner).resolve()) for mode, owner in seen} == {
        (request.param, LIBRARY.resolve())}
