"""Plays the programs here, and real games, under `sumac run` with probes."""

import os
import re
from pathlib import Path

import pytest
from puppet.stage import parse_rows
from support import BUILD, COMMAND, run

PROGRAMS = Path(__file__).parent / "programs"


def needed(path):
    """A program that was built here, or an installed one."""
    path = BUILD / "tests" / "probes" / path
    if not path.exists():
        pytest.skip(f"needs {path.name}: tools/install-packages test games")
    return path


def on_lavapipe():
    drivers = sorted(needed("/usr/share/vulkan/icd.d").glob("lvp_icd.*json"))
    return {"VK_ICD_FILENAMES": ":".join(map(str, drivers))}


def library(path, source, *flags):
    """Compiles a library whose imports are lazy."""
    built = run("cc", "-O2", "-w", "-shared", "-fPIC", "-Wl,-z,lazy,--no-as-needed", "-o", path,
                "-xc", "-", "-xnone", *flags, input=source)
    assert built.returncode == 0, built.stderr
    return path


def lua_headers(version):
    needed(f"lua_game-{version}")
    return run("pkg-config", "--cflags", version).stdout.split()


def start(stage, flags, *argv, **env):
    return stage.start("", [COMMAND, "run", "--set", "control=on", *flags.split(), "--", *argv],
                       env={"HOME": os.getcwd(), **env})


def play_levels(stage, game, count=3):
    """A level to warm up, a flag, and then levels with a snapshot after each."""
    game.do("play")
    stage.sumac("flag", game.pid)
    paths = [f"{level}.snap" for level in range(count)]
    for path in paths:
        game.do("play")
        stage.sumac("snapshot", game.pid, path)
    return paths


def place_of(group):
    return Path(group["file"]).name, group["line"]


def gpu_rows(dump):
    """The line, bytes and kind of each GPU object in a dump that has functions."""
    return sorted((row[1], row[2], row[-1]) for row in parse_rows(dump)
                  if row[-1].startswith(("GL ", "Vulkan ")))


def kept_in(source, family, prefixes=""):
    """The same from a source file's comments."""
    found = (re.search(rf"/\* (?:{prefixes})?keeps (\w+) (\d+) (.*?) ?\*/", line)
             for line in (PROGRAMS / source).read_text().splitlines())
    return [(number, int(kept[2]), f"{family} {kept[1]}" + (kept[3] and f": {kept[3]}"))
            for number, kept in enumerate(found, 1) if kept]
