"""A dedicated server under systemd's @system-service filter, which kills for any other call."""

import contextlib
import re

import pytest
import seccomp
from puppet.stage import sizes_in
from support import LIBRARY, SOURCE, run


def calls_in(group):
    listing = run("systemd-analyze", "syscall-filter", group, check=True).stdout
    _heading, *lines = listing.splitlines()
    for name in filter(None, map(str.strip, lines)):
        if not name.startswith("#"):
            yield from calls_in(name) if name.startswith("@") else [name]


@pytest.fixture(scope="module")
def enter_filter():
    rules = seccomp.SyscallFilter(seccomp.KILL_PROCESS)
    allowed = set(calls_in("@system-service")) - {"mincore"}
    assert len(allowed) > 200
    for name in allowed:
        with contextlib.suppress(RuntimeError):  # a call of another machine's
            rules.add_rule(seccomp.ALLOW, name)
    return rules.load


def test_the_fast_heap(stage, enter_filter):
    game = stage.start("", preexec_fn=enter_filter)
    game.do("holders", 1)
    game.do("leak", 64, 1 << 20)
    assert game.end() == 0 and game.errors() == ""


def test_the_leak_hunt(stage, enter_filter):
    game = stage.leaky("track=1,snapshot_at_exit=end.sumac", preexec_fn=enter_filter)
    assert game.do("dump", text="inside") == 0
    stage.sumac("dump", "outside")
    assert sizes_in("inside") == sizes_in("outside") == [100] * 3
    game.do("leak", 64, 1 << 20)
    assert " lost (" in stage.sumac("snapshot", "s.sumac").stderr
    assert game.end() == 0 and game.errors() == ""


def test_the_manual_lists_every_call_that_the_library_can_make():
    imported = run("nm", "--dynamic", "--undefined-only", LIBRARY, check=True).stdout
    names = set(re.findall(r" (\w+)@", imported)) - {"exit"}  # libc's function is no system call
    for path in (SOURCE / "src/os").rglob("*.c"):
        names |= set(re.findall(r"\bSYS_(\w+)", path.read_text()))
    calls = {name for name in names if seccomp.resolve_syscall(seccomp.Arch.X86_64, name) >= 0}
    assert len(calls) > 40
    table = (SOURCE / "docs/compatibility.md").read_text().partition("## System calls")[2]
    assert calls - set(re.findall(r"`(\w+)`", table)) == set()
