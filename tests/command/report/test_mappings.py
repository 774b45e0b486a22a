"""The game's own mappings, against programs/arenas.c."""

import re

import pytest
from command.reporting import BUILT, PROGRAMS, document, groups, play_session, report
from puppet.snapshot_file import Snapshot

KEPT = {number: int(found[1]) << 10
        for number, line in enumerate((PROGRAMS / "arenas.c").read_text().splitlines(), 1)
        if (found := re.search(r"/\* keeps (\d+)", line))}


@pytest.fixture(scope="module", params=["sample", "full"])
def snapshot(request, tmp_path_factory):
    return play_session(tmp_path_factory.mktemp("arenas"), f"track={request.param}",
                        program=BUILT / "arenas")[0]


def test_each_line_has_the_bytes_that_are_resident(snapshot):
    assert {group["line"]: group["bytes"] for group in groups(snapshot)
            if group["memory"] == "mapped"} == KEPT
    assert document("--all", snapshot)["totals"]["mapped"]["bytes"] == sum(KEPT.values()) + 65536
    largest = document("--view", "resident", snapshot)["sites"][0]
    assert largest["bytes"] == KEPT[largest["line"]] == max(KEPT.values())


def test_they_stay_out_of_the_dump_and_the_numbers(snapshot):
    assert report("--format", "dump", snapshot) == ""
    process = Snapshot(snapshot).process
    assert process.allocations == process.flag
