"""Wrappers, classes behind headers and folded leaks, against programs/culprits.cpp."""

import pytest
from command.reporting import (BUILT, PROGRAMS, attempt, document, groups, play_session, report)
from puppet.stage import parse_rows
from support import LIBRARY, line_of, run


def line(marker):
    return line_of(PROGRAMS / "culprits.cpp", f"// {marker}")


def of_class(found, name):
    return next(group for group in found if group["class"] == name)


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    return play_session(tmp_path_factory.mktemp("culprits"), "track=1", 3, BUILT / "culprits")


@pytest.fixture(scope="module")
def stripped(tmp_path_factory):
    directory = tmp_path_factory.mktemp("stripped")
    run("strip", "-o", directory / "game", BUILT / "culprits", check=True)
    return play_session(directory, "track=1", 3, directory / "game",
                        LD_LIBRARY_PATH=str(LIBRARY.parent))


def test_wrappers_are_found_and_named(played):
    found = document(*played)
    assert sorted(name.split("::")[-1] for name in found["wrappers"]) == ["with_header", "zeroed"]
    assert of_class(found["groups"], "Bullet")["line"] == line("BULLET")
    assert line("NO_WRAPPER") in [group["line"] for group in found["groups"]]
    assert "Looked past 2 likely allocation wrappers" in report(*played)
    assert of_class(groups("--no-auto-skip", *played), "Bullet")["line"] == line("ALLOCATOR")


def test_a_dump_keeps_its_sites_unless_asked(played):
    def last_bullet(*flags):
        rows = parse_rows(report("--format", "dump", "--functions", *flags, played[0]))
        return [(row[1], row[4].split("::")[-1]) for row in rows if row[5] == "Bullet"][-1]
    assert last_bullet() == (line("ALLOCATOR"), "with_header")
    assert last_bullet("--auto-skip") == (line("BULLET"), "play")


def test_a_stripped_wrapper_is_found_or_skipped_by_its_offset(stripped):
    found = document(*stripped)
    inner = of_class(groups("--no-auto-skip", *stripped), "Bullet")["file"]
    outer = of_class(groups("--no-auto-skip", "--skip", inner, *stripped), "Bullet")["file"]
    assert {inner, outer} == set(found["wrappers"]) and inner.startswith("game+0x")
    assert of_class(found["groups"], "Bullet")["file"] not in (inner, outer)
    missed = attempt("--skip", "game+0x1", *stripped)
    assert "game+0x1" in missed.stdout + missed.stderr


def test_a_class_is_found_behind_a_header(played):
    found = groups(*played)
    assert [of_class(found, name)["class_offset"] for name in ("Bullet", "Enemy")] == [16, 0]


def test_one_leak_is_one_row_with_its_total(played):
    enemy, bullet, *others = [group for group in groups(*played) if not group["folded_into"]]
    assert (enemy["line"], enemy["class"], bullet["class"]) == (line("ENEMY"), "Enemy", "Bullet")
    assert all(group["trend"] == "steady" for group in others)
    # Its path, its name, and its node in the list.
    assert [part["bytes"] for part in enemy["parts"]] == [30 * 2000, 30 * 101, 30 * 24]
    assert enemy["total_bytes"] == enemy["bytes"] + 30 * 2125
    unfolded = groups("--no-fold", *played)
    assert sum(group["trend"] == "growing" and not group["folded_into"] for group in unfolded) == 5
