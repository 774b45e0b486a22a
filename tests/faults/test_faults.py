"""Fail the n-th call to the system, for every n. scenario.c does the checking."""

import itertools
import os
import resource

import pytest
from support import BUILD, run

SCENARIO = BUILD / "tests/faults/fault-scenario"
TRACKED = "track=1,fill_limit=4K,huge_pages=off"
MEMORY = ["mmap", "mremap", "madvise", "munmap", "everything"]
# Options, the size of the huge block in MB (less where growing it means copying) or the name of
# another scenario, and what fails.
SETUPS = {
    "plain": ("", 20, MEMORY),
    "placement": ("", "placement", ["mmap", "madvise", "everything"]),
    "scarce": ("huge_pages=off", 10, ["mmap", "mremap", "munmap", "everything"]),
    "reserved": ("reserve=1M,limit=400M,huge_pages=off", 20, ["madvise", "everything"]),
    "background": ("background=1", 1, ["thread", "mmap", "madvise", "everything"]),
    "tracked": (TRACKED, 20, MEMORY + ["thread", "write"]),
    "leaks": (TRACKED + ",track=leaks,control=0", 20, ["mmap", "everything"]),
    "guard pages": (TRACKED + ",control=0,guard_pages=4000-5000,event_log=log", 1,
                    ["mprotect", "write", "everything"]),
}


def limit_addresses():
    """Any limit at all makes the heap frugal with addresses."""
    _, hard = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (1 << 60 if hard < 0 else hard, hard))


@pytest.fixture(scope="module")
def control(tmp_path_factory):
    """A directory for sockets, whose paths must be short."""
    return tmp_path_factory.mktemp("control")


@pytest.mark.parametrize("setup, kind",
                         [(name, kind) for name, (*_, kinds) in SETUPS.items() for kind in kinds])
def test_each_failure_ends_in_success_or_a_clean_error(setup, kind, tmp_path, control):
    options, huge, _ = SETUPS[setup]
    for number in itertools.count(1):
        fault = f"{kind} {number}"
        env = dict(os.environ, SUMAC_OPTIONS="background=0," + options, SUMAC_TEST_FAULT=fault,
                   SUMAC_CONTROL_DIR=str(control))
        result = run(SCENARIO, huge, env=env, cwd=tmp_path,
                     preexec_fn=limit_addresses if setup == "scarce" else None)
        assert result.returncode == 0, f"{fault}: {result.stderr}"
        assert all(line.startswith("sumac: ") for line in result.stderr.splitlines()), fault
        if "track" in options and "tracking off" in result.stdout:
            assert result.stderr, f"{fault}: tracking was given up without a word"
        if result.stdout.startswith("spared"):
            break
    assert number > 1, "the scenario makes no such call"
    assert result.stderr == ""
    assert ("tracking on" in result.stdout) == ("track" in options)
    print(f"{setup} {kind}: {number - 1} faults")
