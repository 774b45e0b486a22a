"""Runs the programs of tests/track/programs while tracking, and reads what Sumac says."""

import re
import resource
from dataclasses import dataclass, field

from support import BUILD, SOURCE, environment, line_of, run

PROGRAMS = BUILD / "tests" / "track"
SOURCES = SOURCE / "tests" / "track" / "programs"

# Many of the programs crash on purpose.
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def play(program, *words, options="", cwd=None, **variables):
    """Run a program that is linked with Sumac, with tracking on."""
    env = environment(f"track=1,{options}", preload=False, **variables)
    return run(PROGRAMS / program, *words, env=env, cwd=cwd)


def place(source, marker):
    """FILE:LINE of the line that ends in this comment."""
    return f"{source}:{line_of(SOURCES / source, f' {marker}')}"


@dataclass
class Diagnostic:
    message: str
    stacks: dict = field(default_factory=dict)  # from a heading to its frames

    def line_under(self, heading, source):
        """The innermost FILE:LINE of a stack that is in this source file."""
        found = re.search(rf"{re.escape(source)}:\d+", "\n".join(self.stacks[heading]))
        return found and found[0]


def diagnostics(text):
    """Everything that Sumac printed, in order."""
    found = []
    for line in text.splitlines():
        if line.startswith("sumac: "):
            found.append(Diagnostic(line.removeprefix("sumac: ")))
        elif line.startswith("    "):
            list(found[-1].stacks.values())[-1].append(line.strip())
        elif line.startswith("  "):
            found[-1].stacks[line.strip()] = []
    return found


def rows(text):
    """The rows of a dump, as lists of columns."""
    return [line.split("\t") for line in text.splitlines() if "\t" in line]
