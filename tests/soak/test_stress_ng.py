"""stress-ng's malloc stressor, which verifies its blocks, on the preloaded library."""

import shutil

import pytest
from support import environment, run


@pytest.mark.skipif(not shutil.which("stress-ng"), reason="stress-ng is not installed")
@pytest.mark.parametrize("options", ["", "track=1"])
def test_stress_ng_finds_nothing(options, tmp_path):
    result = run("stress-ng", "--malloc", 2, "--malloc-pthreads", 4, "--malloc-ops", 40000,
                 "--malloc-max", 1024, "--verify", "--verbose", "--metrics-brief",
                 env=environment(options), cwd=tmp_path, timeout=240)
    output = result.stdout + result.stderr
    assert result.returncode == 0 and " successful run completed" in output, output
    # It restarts a child that a signal has killed, and says so only in passing.
    assert "sumac:" not in output and "died" not in output and "fail:" not in output, output
    assert "ld.so" not in output
