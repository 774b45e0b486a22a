"""Fail the n-th call to the system, for rising n. scenario.c does the checking.

SUMAC_ALL_FAULTS=1 tries every n. SUMAC_TEST_SEED moves the subset that is tried otherwise.
"""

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
# A scenario makes hundreds of calls of these kinds, mostly madvise in loops. After the calls of
# start-up, only one in STRIDE is failed. A stride that shared a factor with a loop's count of calls
# would always fail the same call of the loop, so it is a prime.
FREQUENT = {"madvise", "everything"}
START_UP_CALLS = 20
STRIDE = 1 if os.environ.get("SUMAC_ALL_FAULTS") else 7
SEED = int(os.environ.get("SUMAC_TEST_SEED", 0))


def call_numbers(setup, kind):
    """The setups make much the same calls, so each begins its strides at a different call."""
    if kind not in FREQUENT:
        return itertools.count(1)
    offset = (SEED + list(SETUPS).index(setup)) % STRIDE
    return itertools.chain(range(1, START_UP_CALLS + 1),
                           itertools.count(START_UP_CALLS + 1 + offset, STRIDE))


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
    for number in call_numbers(setup, kind):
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
    print(f"{setup} {kind}: fewer than {number} calls")
