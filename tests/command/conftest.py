import pytest
from command.browsing import browser, page  # noqa: F401
from command.reporting import BUILT, HOSTILE, play_cycles
from command.serving import gdb  # noqa: F401
from command.snapshot_builder import FLAGS, HELD, NONE, ROOTS, Builder
from puppet.stage import stage  # noqa: F401


@pytest.fixture(scope="session")
def cycles(tmp_path_factory):
    """Snapshots, with contents, after each of four levels of programs/cycles.cpp."""
    return play_cycles(BUILT / "cycles", tmp_path_factory.mktemp("cycles"),
                       ["one", "two", "three", "four"], "--contents")


@pytest.fixture
def hostile(tmp_path):
    """A snapshot in which every text is hostile, and not even UTF-8."""
    text = HOSTILE.encode() + b"\xff"
    builder = Builder(program=text, command_line=text, scan_note=text)
    stack = [(builder.module(text, "abcd", program=True), 0x100)]
    root = builder.add(ROOTS, 0, NONE, 4, 0, builder.text(text))
    builder.add(FLAGS, 0, builder.text(text))
    holder = builder.block(builder.site(stack), 1, reach=HELD, root=root)
    builder.block(builder.site(stack, text.replace(b"/", b"\\"), 7), 100,
                  tag=builder.tag(text, 100), reach=HELD, holder=holder, preview=text,
                  heap=builder.heap(text, 100, 4096))
    return builder.save(tmp_path / "hostile.snap")
