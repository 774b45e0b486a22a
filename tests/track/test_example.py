"""examples/leaks, and the break that it suggests."""

import re

import pytest
from support import BUILD, environment, run

EXAMPLE = BUILD / "examples" / "leaks" / "textures"


@pytest.mark.skipif(not EXAMPLE.exists(), reason="the examples were not built")
def test_the_example_names_its_leaked_texture():
    texture, resource = run(EXAMPLE, env=environment(preload=False)).stdout.splitlines()
    suggestion = re.fullmatch(r"leaked texture dragon.png: stop on it with (\S+)", texture)
    assert suggestion and resource == "leaked GL texture 3: 262144 bytes of video memory"
    replay = run(EXAMPLE, env=environment(suggestion[1], preload=False))
    assert replay.stderr.count("sumac: break at block") == 1 and "load_level" in replay.stderr
