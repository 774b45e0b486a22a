"""Seeded programs, each of which compares Sumac's counts with a naive model after every step.

SUMAC_TEST_SEED chooses other seeds, and SUMAC_PROBE_SEEDS=N multiplies their number by N.
"""

import os
import sys
from pathlib import Path

import pytest
from probed import needed, on_lavapipe
from support import run


def seeds(count):
    count *= int(os.environ.get("SUMAC_PROBE_SEEDS", 1))
    first = int(os.environ.get("SUMAC_TEST_SEED", 0)) * count
    return range(first, first + count)


def test_opengl_objects_last_as_the_specification_says_and_the_game_sees_no_change(stage):
    argv = [sys.executable, Path(__file__).parent / "models" / "gl_play.py", "--registry",
            needed("/usr/share/khronos-api/gl.xml"), "--egl", needed("libextended-egl.so"),
            *seeds(8)]
    probed = stage.sumac("run", "--gpu", "--", *argv, "--witness", needed("libwitness.so"),
                         timeout=None)
    assert probed.stdout == run(*argv, timeout=None).stdout
    assert not any(line.endswith(": 0") for line in probed.stdout.splitlines())


def test_each_byte_of_vulkan_memory_is_counted_once(stage):
    stage.sumac("run", "--gpu", "--", needed("vulkan_play"), *seeds(20), env=on_lavapipe(),
                timeout=None)


@pytest.mark.parametrize("version", ["lua5.1", "lua5.2", "lua5.3", "lua5.4", "luajit"])
def test_each_block_of_lua_is_counted_once_at_its_line(stage, version):
    stage.sumac("run", "--lua", "--", needed(f"lua_play-{version}"), *seeds(20), timeout=None)
