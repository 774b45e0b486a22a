"""Runs other people's programs on Sumac, and proves afterwards that they really were on it."""

import filecmp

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
    # The command preloads a copy if the 32-bit library has been built too.
    assert {(mode, filecmp.cmp(owner, LIBRARY, shallow=False)) for mode, owner in seen} == {
        (request.param, True)}
