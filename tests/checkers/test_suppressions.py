"""A file of suppressions hides the same blocks as in LeakSanitizer or Valgrind itself."""

import os
import random
import re
from pathlib import Path

import pytest
from checking import fixed_layout
from puppet.stage import parse_rows
from support import BUILD, COMMAND, environment, run

PLAIN, SANITIZED = (BUILD / f"tests/checkers/leaker{ending}" for ending in ("", "-sanitized"))
LOST = {1001, 1002, 1003, 2001, 3000, 3001, 4001}
HELD = {1005, 2002}
SOUND, SAMPLES = 3000, 3001


@pytest.fixture(scope="module")
def snapshot(tmp_path_factory):
    path = tmp_path_factory.mktemp("leaker") / "end.snap"
    run(PLAIN, env=environment(f"track=leaks,snapshot_at_exit={path}", True))
    return path


def report(snapshot, rules):
    return run(COMMAND, "report", "--format", "dump", "--suppressions", rules, snapshot)


def left_by_sumac(snapshot, rules):
    result = report(snapshot, rules)
    assert result.returncode == 0, result.stderr
    return {row[2] for row in parse_rows(result.stdout)} & (LOST | HELD)


@pytest.mark.parametrize("rule", [
    "nothing", "open_", "^open_menu()$", "^open_menu$", "^copy_name$", "load(int)", "^Cache",
    "Cache<*>::load(char const*)", "art*reserve", "make_sound", "aker.cp", "level(float)$",
    "descend # and a comment", "strdup", "checkers/leaker"])
def test_leak_sanitizers_rules(snapshot, tmp_path, rule):
    rules = tmp_path / "lsan.supp"
    rules.write_text(f"# A comment\n\n  leak:{rule}\n")
    said = run(*fixed_layout(), SANITIZED, env=dict(
        os.environ, ASAN_OPTIONS="fast_unwind_on_malloc=0", LSAN_OPTIONS=f"suppressions={rules}"))
    left = set(map(int, re.findall(r"leak of (\d+) byte", said.stderr)))
    assert left == LOST or "Suppressions used" in said.stderr
    assert left_by_sumac(snapshot, rules) & LOST == left


def memcheck(*options):
    """The entry that Valgrind proposes for each block that it lists, by the block's size."""
    said = run("valgrind", "-q", "--leak-check=full", "--show-leak-kinds=all", "--num-callers=8",
               "--gen-suppressions=all", *options, PLAIN).stderr
    found = re.findall(r"(?s)== (?:[\d,]+ \()?([\d,]+) (?:direct, .*?\) )?bytes in.*?\{\n(.*?)\}",
                       said)
    return {int(size.replace(",", "")): [line.strip() for line in entry.splitlines()]
            for size, entry in found}


def vary(entry, chance):
    name, tool, kinds, allocator, *frames = entry
    kinds = chance.choice([[kinds], [], ["match-leak-kinds: reachable"],
                           ["match-leak-kinds: definite,indirect"]])
    allocator = chance.choice([allocator, allocator, "fun:_Zna*", "fun:*alloc", "...",
                               "obj:*/vgpreload_memcheck-*"])
    frames = frames[:chance.randint(2, 4)]
    at = chance.randrange(len(frames) - 1)
    frames[at:at + 1] = chance.choice([
        [frames[at]], [], ["..."], ["...", frames[at]], ["obj:*/leaker"], ["obj:*/libc.so.?"],
        [frames[at][:10] + "*"], ["src:leaker.cpp"], ["src:leaker.cpp:12"]])
    return "\n   ".join(["{", name, tool, *kinds, allocator, *frames]) + "\n}\n"


def test_valgrinds_entries(snapshot, tmp_path):
    entries, rules = memcheck(), tmp_path / "memcheck.supp"
    assert set(entries) == LOST | HELD
    rules.write_text("".join("{\n" + "\n".join(entry) + "\n}\n" for entry in entries.values()))
    assert left_by_sumac(snapshot, rules) == set()
    for seed in range(int(os.environ.get("SUMAC_SEEDS", 3))):
        chance = random.Random(seed)
        chosen = chance.sample(list(entries.values()), 5)
        rules.write_text("".join(vary(entry, chance) for entry in chosen))
        left = set(memcheck(f"--suppressions={rules}"))
        if SOUND not in left:  # Valgrind counts these with their holder, and lists them on request
            left.discard(SAMPLES)
        assert left_by_sumac(snapshot, rules) == left, rules.read_text()


@pytest.mark.parametrize("allocator, hidden", [
    ("calloc", {1005}), ("malloc", {1001, 4001}), ("_Znam", {2001}), ("_Znwm", set())])
def test_an_entry_is_for_one_allocator(snapshot, tmp_path, allocator, hidden):
    rules = tmp_path / "rules"
    rules.write_text(f"{{\nmenu\nMemcheck:Leak\nfun:{allocator}\n...\nfun:_Z9open_menuv\n}}")
    assert left_by_sumac(snapshot, rules) == (LOST | HELD) - hidden


def test_valgrinds_own_file_is_read_and_hides_none_of_these(snapshot):
    assert left_by_sumac(snapshot, Path("/usr/libexec/valgrind/default.supp")) == LOST | HELD


@pytest.mark.parametrize("text, complaint", [
    ("{\n a\n Memcheck:Leak\n fun:malloc\n", "line 1.*no }"),
    ("{\n a\n Memcheck:Leak\n\n # why\n func:malloc\n}", "line 6.*fun:, obj: or src:"),
    ("{\n a\n Memcheck:Leak\n match-leak-kinds: lost\n fun:malloc\n}", "line 4.*definite"),
    ("{\n a\n Memcheck:Leak\n ...\n}", "line 2.*every block"),
    ("{\n}", "line 1.*Memcheck:Leak"), ("race:Mixer", "line 1"), ("leak:", "line 1.*no pattern")])
def test_a_fault_is_named_by_its_line(snapshot, tmp_path, text, complaint):
    (tmp_path / "rules").write_text(text)
    result = report(snapshot, tmp_path / "rules")
    assert result.returncode == 1 and re.search(complaint, result.stderr)
