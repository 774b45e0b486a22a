"""Exceptions that pass through the tracker."""

import pytest
from tracked import play


@pytest.mark.parametrize("program", ["throwing", "throwing-static-runtime"])
@pytest.mark.parametrize("scenario", ["hook", "hook_under_a_macro", "budget", "low_memory",
                                      "visitor", "visitor_ends_its_thread"])
def test_a_callback_that_throws_leaves_the_tracker_as_it_was(program, scenario):
    result = play(program, scenario, options="limit=512M")
    assert (result.returncode, result.stdout, result.stderr) == (0, "finished\n", "")
