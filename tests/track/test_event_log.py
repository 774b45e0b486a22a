"""The option event_log."""

import re
import subprocess

import pytest
from support import environment
from tracked import PROGRAMS, diagnostics, play, rows


def test_every_allocation_and_free_is_logged_in_order(tmp_path):
    result = play("replay", "play_long", 1000, options="event_log=log", cwd=tmp_path)
    assert (result.returncode, result.stderr) == (0, "")
    events = rows((tmp_path / "log").read_text())
    live, numbers = {}, []
    for event, _, number, address, size, stack in events:
        if event == "alloc":
            assert re.fullmatch(r"[0-9a-f]{16}#\d+", stack)
            live[number] = (address, size)
            numbers.append(int(number))
        else:
            assert event == "free" and live.pop(number) == (address, size)
    assert numbers == list(range(1, len(numbers) + 1)) and len(numbers) >= 12000
    assert [size for _, size in live.values()].count("103") == 1000
    times = [int(event[1]) for event in events]
    assert times == sorted(times)


def test_a_child_has_a_log_of_its_own(tmp_path):
    play("replay", "play_beside_child", options="event_log=log", cwd=tmp_path)
    parent, child = (path.read_text() for path in sorted(tmp_path.iterdir()))
    assert "\t103\t" in parent and "\t777\t" not in parent
    assert "\t777\t" in child and "\t103\t" not in child


def test_a_log_that_cannot_be_written_is_given_up_with_one_message():
    result = play("replay", "play_long", 1000, options="event_log=/dev/full")
    (said,) = diagnostics(result.stderr)
    assert "cannot write /dev/full: No space left on device" in said.message
    assert (result.returncode, result.stdout) == (0, "finished\n")


@pytest.mark.parametrize("stream", ["/dev/stdout", "/dev/fd/1", "-"])
def test_a_stream_that_is_redirected_to_a_log_is_added_to(tmp_path, stream):
    log = tmp_path / "log"
    log.write_text("yesterday\n")
    with log.open("a") as out:
        subprocess.run([PROGRAMS / "replay", "play_long", "10"], stdout=out, check=True,
                       cwd=tmp_path, env=environment(f"track=1,event_log={stream}", False))
    text = log.read_text()
    assert text.startswith("yesterday\n") and "finished\n" in text and "\t103\t" in text
