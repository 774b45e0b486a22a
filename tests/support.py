"""What every whole-program test needs: where the build is, and a way to run on Sumac."""

import os
import re
import subprocess
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("SUMAC_BUILD", SOURCE / "build"))
LIBRARY = BUILD / "src" / "libsumac.so"
WRAPPABLE_LIBRARY = BUILD / "tests" / "kit" / "libsumac.wrappable.so"  # see kit/meson.build
COMMAND = BUILD / "tools" / "sumac" / "sumac"
MAIN_COMMAND = COMMAND.with_name("sumac-main")  # which COMMAND runs, without any LD_PRELOAD


def environment(options="", preload=True, **more):
    """The environment of a program that runs on Sumac with these SUMAC_OPTIONS."""
    env = dict(os.environ, SUMAC_OPTIONS=options, **more)
    env["PATH"] = f"{COMMAND.parent}:{env['PATH']}"
    if preload:
        env["LD_PRELOAD"] = str(LIBRARY)
    return env


def run(*argv, timeout=60, **keywords):
    """Run a program to its end and capture its output as text."""
    return subprocess.run([str(word) for word in argv], capture_output=True, text=True,
                          errors="replace", timeout=timeout, **keywords)


def without_advice_on_fills(errors):
    """Standard error, less the line that a game at the level full gets when it fails."""
    return re.sub(r"sumac: freed memory is filled while tracking.*\n", "", errors, count=1)


def line_of(path, marker):
    """The number of the one line in a source file that holds the marker."""
    lines = Path(path).read_text().splitlines()
    (number,) = [n for n, line in enumerate(lines, 1) if marker in line]
    return number
