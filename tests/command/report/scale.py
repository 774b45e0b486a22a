#!/usr/bin/python3
"""Times each format of `sumac report` on a large snapshot. A benchmark, not a test."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from support import BUILD, COMMAND, environment  # noqa: E402

PROGRAM = "tests/command/many_stacks"
FORMATS = ["text", "html", "csv", "json", "pprof", "dump"]


def measure(form, snapshot):
    """Seconds, and peak resident MB."""
    started = time.monotonic()
    words = ["sumac", "report", "--by-stack", "-f", form, "-o", os.devnull, snapshot]
    child = os.posix_spawn(COMMAND, words, {})
    _, status, usage = os.wait4(child, 0)
    if status:
        sys.exit(f"the {form} report failed")
    return time.monotonic() - started, usage.ru_maxrss / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--blocks", type=int, default=2_000_000)
    parser.add_argument("--stacks", type=int, default=150_000)
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    subprocess.run(["ninja", "-C", BUILD, PROGRAM, "tools/sumac/sumac"], check=True,
                   stdout=subprocess.DEVNULL)
    with tempfile.NamedTemporaryFile() as snapshot:
        subprocess.run([BUILD / PROGRAM, str(arguments.blocks), str(arguments.stacks),
                        snapshot.name], env=environment("track=1,depot_size=1G"), check=True)
        rounds = [[measure(form, snapshot.name) for form in FORMATS] for _ in range(arguments.runs)]
    for form, results in zip(FORMATS, zip(*rounds)):
        seconds, megabytes = zip(*results)
        print(f"{form:6} {statistics.median(seconds):5.2f} s "
              f"({min(seconds):.2f} to {max(seconds):.2f}) {max(megabytes):5.0f} MB")


if __name__ == "__main__":
    main()
