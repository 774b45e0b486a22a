"""stress-ng's malloc stressor, which verifies its blocks, on the preloaded library."""

import re
import shutil

import pytest
from support import environment, run

# stress-ng 0.15 stores a pointer in each block, even in the rare one that calloc was asked to make
# smaller than that. Tracking is right to report it, as valgrind does on glibc.
ITS_OWN_OVERRUN = re.compile(r"sumac: overrun: block \d+ \([0-7] bytes? ")


@pytest.mark.skipif(not shutil.which("stress-ng"), reason="stress-ng is not installed")
@pytest.mark.parametrize("options", ["", "track=1,on_error=log"])
def test_stress_ng_finds_nothing(options, tmp_path):
    result = run("stress-ng", "--malloc", 2, "--malloc-pthreads", 4, "--malloc-ops", 40000,
                 "--malloc-max", 1024, "--verify", "--verbose", "--metrics-brief",
                 env=environment(options), cwd=tmp_path, timeout=240)
    output = ITS_OWN_OVERRUN.sub("", result.stdout + result.stderr)
    assert result.returncode == 0 and " successful run completed" in output, output
    # It restarts a child that a signal has killed, and says so only in passing.
    assert "sumac:" not in output and "died" not in output and "fail:" not in output, output
    assert "ld.so" not in output
