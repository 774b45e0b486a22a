"""sumac run --gpu, on Mesa's lavapipe."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from command.reporting import document, groups, report
from probed import PROGRAMS, gpu_rows, kept_in, needed, on_lavapipe, place_of, play_levels, start
from support import line_of

LEAK = ("vulkan_game.c", line_of(PROGRAMS / "vulkan_game.c", "/* the leak */"))
VALIDATION = {"VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation"}


@pytest.fixture(autouse=True)
def lavapipe(monkeypatch):
    monkeypatch.setenv(*on_lavapipe().popitem())


def test_memory_and_what_is_bound_in_it_are_counted_once(stage):
    stage.sumac("run", "--gpu", "--track", "--set", "snapshot_at_exit=s.snap", "--",
                needed("vulkan_game"), stdin=subprocess.DEVNULL)
    assert gpu_rows(report("-f", "dump", "--functions", "s.snap")) == kept_in("vulkan_game.c",
                                                                              "Vulkan")
    assert document("s.snap")["totals"]["gpu"]["bytes"] == 100000


@pytest.mark.parametrize("env", [{}, VALIDATION, {"MANGOHUD": "1"}],
                         ids=["alone", "validation", "mangohud"])
def test_memory_that_is_never_freed_is_first(stage, env):
    game = start(stage, "--gpu", needed("vulkan_game"), **env)
    leak = groups(*play_levels(stage, game))[0]
    assert (place_of(leak), leak["kind"]) == (LEAK, "Vulkan memory")
    assert (leak["bytes_per_cycle"], leak["previews"][0]) == (1 << 20, "staging")
    assert (game.end(), game.last_words) == (0, "")  # validation reports there


@pytest.mark.parametrize("variable", ["XDG_DATA_HOME", "XDG_DATA_DIRS", "XDG_CONFIG_DIRS"])
def test_the_probe_is_nearer_to_the_game_than_an_overlay(stage, variable):
    """What an overlay allocates goes only to the layers after it."""
    shutil.copytree(needed("/usr/share/vulkan/implicit_layer.d"), "data/vulkan/implicit_layer.d")
    env = {"XDG_DATA_DIRS": os.getcwd(), variable: Path("data").absolute(), "MANGOHUD": "1",
           "VK_LOADER_DEBUG": "layer"}
    log = stage.sumac("run", "--gpu", "--", needed("vulkan_game"), stdin=subprocess.DEVNULL,
                      env=env).stderr
    layers = re.findall(r"(?m)^LAYER: +(VK_LAYER_\w+)$", log.split("vkCreateDevice layer")[1])
    assert layers[0] == "VK_LAYER_SUMAC_memory" and any("MANGOHUD" in name for name in layers)


def test_presenting_marks_a_frame(stage, display):
    stage.sumac("run", "--gpu", "--track=leaks", "--set", "snapshot_at_exit=s.snap", "--",
                needed("/usr/bin/vkcube"), "--c", 25, env=display)
    assert document("--view", "churn", "--all", "s.snap")["totals"]["frames"] == 25
    assert document("--view", "peak", "s.snap")["totals"]["gpu_peak_bytes"] > 256 * 256 * 4
    assert document("s.snap")["totals"]["gpu"]["bytes"] == 0
