"""The simulator of many cores gives the known counts of a mock allocator."""

import os
import re

import pytest
from support import BUILD, SOURCE, line_of, run

MOCK = BUILD / "tests/cores/libmock.so"


def simulate(*arguments, shares="", library=MOCK):
    return run(SOURCE / "bench/cores/count", "--build", BUILD, "--no-build", "--no-sumac",
               "--peer", f"mock={library}", *arguments, env=dict(os.environ, MOCK_SHARES=shares))


def moves(workload, threads, shares="", *more):
    """The allocator's moves and the blocks', for each 1,000 calls."""
    result = simulate(workload, "-t", threads, *more, shares=shares)
    assert result.returncode == 0, result.stderr
    row = re.search(rf"^{workload} +mock +(\S+) \| +(\S+)$", result.stdout, re.M)
    return float(row[1]), float(row[2])


@pytest.mark.parametrize("workload", ["small", "loading", "large", "pairs", "table"])
def test_a_private_allocator_moves_nothing(workload):
    assert moves(workload, 4) == (0, 0)


def test_a_line_that_is_only_read_does_not_move():
    assert moves("loading", 4, "constant") == (0, 0)


def test_one_thread_moves_nothing():
    assert moves("small", 1, "counter") == (0, 0)


def test_a_shared_counter_moves_in_nearly_every_call():
    """The counter stays only when one thread happens to make two calls in a row."""
    allocator, blocks = moves("small", 16, "counter")
    assert 850 < allocator <= 1000 and blocks == 0


@pytest.mark.parametrize("function", ["memset", "memcpy"])
def test_a_write_to_three_lines_moves_three_times_as_many_as_a_counter(function):
    counter, _ = moves("large", 4, "counter")
    assert moves("large", 4, function) == (pytest.approx(3 * counter, rel=0.01), 0)


def test_a_block_that_changes_hands_is_counted_apart():
    """Half of the calls allocate, and each of those writes at least the block's first line."""
    allocator, blocks = moves("small", 8, "block")
    assert allocator == 0 and blocks > 450


@pytest.mark.parametrize("threads", [4, 64])
def test_time_passes_alike_for_any_number_of_threads(threads):
    """In the 2 seconds that are counted, a thread makes 960 calls and sees 20 tenths begin."""
    allocator, _ = moves("large", threads, "clock")
    assert allocator == pytest.approx(20 / 960 * 1000, abs=0.1)


@pytest.mark.parametrize("lock", ["futex", "spin-lock", "mutex"])
def test_a_thread_that_waits_for_a_lock_gives_up_its_turn(lock):
    """The mock aborts if its lock fails to exclude. Both the lock and the counter move."""
    allocator, _ = moves("large", 4, lock)
    assert allocator > 1000


def test_a_seed_repeats_and_another_differs():
    first, again, other = (moves("loading", 4, "mutex", "--seed", seed) for seed in (1, 1, 2))
    assert first == again != other


def test_the_hottest_line_is_named():
    result = simulate("large", "-t", 4, "--hot", 5, shares="counter")
    line = line_of(SOURCE / "tests/cores/mock.c", "the hot line")
    assert re.search(rf"threads\n +[\d.]+  on_call mock\.c:{line}\b", result.stdout), result.stdout


@pytest.mark.parametrize("library, message", [
    (MOCK.with_name("libmock-uninstrumented.so"), "compile it with -fsanitize=thread"),
    (SOURCE / "bench/cores/hooks.c", "was not loaded"),
    (MOCK.with_name("missing.so"), "a file that exists"),
])
def test_a_library_that_cannot_be_measured_is_refused(library, message):
    result = simulate("large", "-t", 2, library=library)
    assert result.returncode != 0 and message in result.stderr
