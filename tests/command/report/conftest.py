import pytest
from forge import FLAGS, HELD, NONE, ROOTS, Forge
from reporting import BUILT, HOSTILE, play_cycles


@pytest.fixture(scope="session")
def cycles(tmp_path_factory):
    """Snapshots, with contents, after each of four levels of programs/cycles.cpp."""
    return play_cycles(BUILT / "cycles", tmp_path_factory.mktemp("cycles"),
                       ["one", "two", "three", "four"], "--contents")


@pytest.fixture
def hostile(tmp_path):
    """A snapshot in which every text is hostile, and not even UTF-8."""
    text = HOSTILE.encode() + b"\xff"
    forge = Forge(program=text, command_line=text, scan_note=text)
    stack = [(forge.module(text, "abcd", program=True), 0x100)]
    root = forge.add(ROOTS, 0, NONE, 4, 0, forge.text(text))
    forge.add(FLAGS, 0, forge.text(text))
    holder = forge.block(forge.site(stack), 1, reach=HELD, root=root)
    forge.block(forge.site(stack, text.replace(b"/", b"\\"), 7), 100, tag=forge.tag(text, 100),
                reach=HELD, holder=holder, preview=text)
    return forge.save(tmp_path / "hostile.snap")
