"""Seeded plays for handlers.cpp, and what Sumac must say of each. tests/ports uses this too."""

import itertools
import random
import re

CAUSES = {"fault": "SIGSEGV on an access to 0x10000000", "bus": "SIGBUS on an access to 0x10000000",
          "overflow": "SIGSEGV on an access", "sent": "SIGSEGV, which was sent",
          "abort": "SIGABRT", "sent-abort": "SIGABRT", "user": None}
BEHAVIOURS = ["unhandled", "repairs", "redirects", "jumps", "throws", "resets", "raises", "sends",
              "kills", "kills-hard", "aborts", "probes", "exits", "quits"]
FLAGS = ["onstack", "nodefer", "resethand", "restart", "siginfo", "masks", "chained"]
CHOICES = [["no-stack", "no-stack", "own-stack", "removed-stack"], ["main", "posix", "c11"],
           ["early", "in-main", "late"], ["then-exits", "then-quits", "then-crashes"]]


def is_defined(play):
    """Whether the outcome on glibc is the same in every run."""
    if "redirects" in play and "siginfo" not in play:
        return False
    if "kills" in play and "main" not in play:  # another thread takes the signal, at any moment
        return False
    return not ("throws" in play and ("overflow" in play or "abort" in play))


def plays(seed, rounds):
    """Each cause with each behaviour, `rounds` times. The rest is drawn."""
    draw = random.Random(seed)
    for cause, behaviour, _ in itertools.product(CAUSES, BEHAVIOURS, range(rounds)):
        for _ in range(20):
            play = [cause, behaviour, *map(draw.choice, CHOICES),
                    *(flag for flag in FLAGS if draw.random() < 0.5)]
            if is_defined(play):
                yield play
                break


def expected_crashes(play, output):
    """The starts of the headlines, given the play's output on glibc."""
    if "survived" in output:
        return ["SIGSEGV on an access to 0x20"] if "then-crashes" in play else []
    if "user" in play:
        return ["SIGABRT"] if "aborts" in play else []
    return [CAUSES[play[0]]]


def has_no_stack_for_a_report(play):
    """The limits that docs/compatibility.md gives for a stack overflow."""
    older_than_tracking = "late" in play and "main" in play and "own-stack" not in play
    game_has_stacks = "no-stack" not in play
    declines_them = "onstack" not in play and "unhandled" not in play
    return "overflow" in play and (older_than_tracking or game_has_stacks and declines_them)


def check(play, on_glibc, on_sumac):
    assert "before" in on_glibc.stdout, play
    assert (on_sumac.stdout, on_sumac.returncode) == (on_glibc.stdout, on_glibc.returncode), play
    if has_no_stack_for_a_report(play):
        return
    expected = expected_crashes(play, on_glibc.stdout)
    found = re.findall(r"^sumac: crash: (.*)", on_sumac.stderr, re.M)
    assert len(found) == len(expected), (play, on_sumac.stderr)
    assert all(map(str.startswith, found, expected)), (play, on_sumac.stderr)
    assert expected or "sumac" not in on_sumac.stderr, (play, on_sumac.stderr)
