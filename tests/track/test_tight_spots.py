"""Tracking in crash handlers and on small stacks."""

import pytest
from support import without_advice_on_fills
from tracked import diagnostics, place, play, rows

SOURCE = "tight_spots.c"
HANDLED = 42
STACKS = ["on_signal_stack", "on_fiber_stack"]


@pytest.mark.parametrize("crash", ["crash_inside_free", "crash_inside_check",
                                   "crash_on_heap_error"])
def test_a_crash_handler_can_allocate_after_a_fault_inside_sumac(crash):
    assert play("tight-spots", crash).returncode == HANDLED


def test_a_crash_handler_can_allocate_wherever_it_interrupts():
    for microseconds in range(50, 6000, 97):
        result = play("tight-spots", "crash_anywhere", microseconds)
        assert (result.returncode, without_advice_on_fills(result.stderr)) == (HANDLED, "")


@pytest.mark.parametrize("stack", STACKS)
def test_allocating_needs_little_stack_and_is_tracked(stack):
    result = play("tight-spots", stack, options="dump_at_exit=/dev/stdout")
    assert int(result.stdout.split()[0]) <= 4096
    ((file, line, *_),) = [row for row in rows(result.stdout) if row[2] == "10"]
    assert f"{file}:{line}".endswith(place(SOURCE, "small made"))


@pytest.mark.parametrize("stack", STACKS)
def test_a_diagnostic_needs_little_stack(stack):
    result = play("tight-spots", stack, 1, options="on_error=log")
    assert int(result.stdout.split()[0]) <= 4096
    (said,) = diagnostics(result.stderr)
    assert said.line_under("allocated at", SOURCE) == place(SOURCE, "small made")
