"""Each mistake has its own message, which names the game's lines, and `log` carries on safely."""

import re
import resource
import signal

import pytest
from support import BUILD, SOURCE, environment, line_of, run

PROGRAM = BUILD / "tests" / "engine" / "misuse"
TEXT = SOURCE / "tests" / "engine" / "common" / "misuse.c"

MISTAKES = {
    "over_release": ("over-release: the reference .* is dead", {
        "created at": "ref created", "last released at": "first release",
        "noticed at": "second release"}),
    "kept_past_its_frame": ("retain after death: .* it was autoreleased", {
        "created at": "ref created", "autoreleased at": "autoreleased for a frame",
        "last released at": "frame ended", "noticed at": "retained too late"}),
    "released_while_pooled": ("over-release: .* autorelease pools will release", {
        "created at": "ref created", "autoreleased at": "given to the pool",
        "noticed at": "released as well"}),
    "freed_while_alive": ("was freed or overwritten while it was alive", {
        "created at": "ref created", "noticed at": "released after free"}),
    "never_initialised": ("never initialised", {"noticed at": "retained without init"}),
    "popped_twice": ("this pool is not open", {"noticed at": "second pop"}),
    "asset_over_release": (r'the asset "a\?\[2J" is not taken', {
        "first requested at": "asset loaded", "noticed at": "asset released again"}),
    "cache_called_from_read": ("cannot be called from a loader's read", {"noticed at": "in read"}),
    "cache_on_wrong_thread": ("sumac_asset_load: wrong thread", {"noticed at": "loaded elsewhere"}),
    "unguarded_thread": ("sumac_gc_new: wrong thread", {"noticed at": "created unguarded"}),
    "collect_on_wrong_thread": ("sumac_gc_collect: wrong thread", {
        "noticed at": "collected elsewhere"}),
    "collect_inside_guard": ("called between sumac_gc_enter and sumac_gc_leave", {
        "noticed at": "collected in a guard"}),
    "kept_in_a_local": ("the field target of the actor .* has been collected", {
        "its holder was allocated at": "root made", "noticed at": "found the stale one"}),
    "resurrection": ("the field target of the actor .* is being destroyed", {
        "its holder was allocated at": "root made", "noticed at": "found the dying one"}),
    "call_while_marking": ("sumac_gc_new: called while the collector is marking", {
        "noticed at": "created while tracing"}),
}


def make(mistake, options):
    return run(PROGRAM, mistake, env=environment(options, preload=False),
               preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CORE, (0, 0)))


def line(marker):
    return line_of(TEXT, f"/* {marker} */")


def first_lines(report):
    """For each labelled stack, the innermost line that is the program's own."""
    stacks = re.findall(r"^  (\w.*)\n((?:    .*\n)+)", report, re.MULTILINE)
    return {label: int(re.search(r"misuse\.c:(\d+)", stack)[1]) for label, stack in stacks}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_the_report_names_the_lines_and_the_program_goes_on(mistake):
    message, sites = MISTAKES[mistake]
    result = make(mistake, "track=1,control=0,on_error=log")
    assert re.search(message, result.stderr)
    assert first_lines(result.stderr) == {label: line(at) for label, at in sites.items()}
    assert result.stdout.count("destroyed") <= 1
    assert result.returncode == 0


def test_a_mistake_aborts_by_default():
    assert make("over_release", "track=1,control=0").returncode == -signal.SIGABRT


def test_wrong_declarations_are_refused_even_without_tracking():
    result = make("bad_classes", "")
    for message in ("in tree, the field children nests too deeply or contains itself",
                    "in word, the field letter is not a pointer",
                    "in tiny, the field target lies outside its struct",
                    "short_child is smaller than its parent",
                    "void needs a size", "the class is NULL"):
        assert message in result.stderr
    assert result.returncode == 0


def test_a_dump_shows_each_kind_of_leak_at_the_games_line_and_nothing_else(tmp_path):
    make("leak_one_of_each", f"track=1,control=0,dump_at_exit={tmp_path}/dump")
    rows = [row.split("\t") for row in (tmp_path / "dump").read_text().splitlines()]
    assert all(row[0].endswith("misuse.c") for row in rows)
    expected = ["ref allocated", "level leaked", "object leaked", "level leaked"]
    assert [int(row[1]) for row in rows] == [line(marker) for marker in expected]
