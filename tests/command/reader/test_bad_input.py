"""Bad files and arguments are refused, and files from a later release are accepted."""

import gzip
import struct
import subprocess

import pytest
from command import snapshot_builder as sb
from command.reporting import attempt, groups, refusal, report
from support import COMMAND, run


def small():
    builder = sb.Builder()
    site = builder.site([(builder.module("/opt/game/game"), 16)], "game.c", 3)
    builder.block(site, 10, reach=sb.HELD, root=builder.add(sb.ROOTS, 0, 0, 0, 0, 0),
                  preview="name", tag=builder.tag("art"), heap=builder.heap("level"))
    return builder


GOOD = sb.with_checksum(small().body())


def saved(directory, data):
    (directory / "snap").write_bytes(data)
    return directory / "snap"


def test_every_truncation_is_refused(tmp_path):
    for size in [*range(1, len(GOOD), 13), len(GOOD) - 1]:
        assert "cut short" in refusal(saved(tmp_path, GOOD[:size]))


def test_damage_to_any_word_is_refused(tmp_path):
    for at in range(0, len(GOOD), 8):
        data = bytearray(GOOD)
        data[at + at // 8 % 8] ^= 0x10
        assert refusal(saved(tmp_path, data)).startswith(f"sumac: {tmp_path}/snap ")


@pytest.mark.parametrize("data, reason", [
    (b"", "is empty"), (b"game.c\t3\t10\t1\n", "looks like a dump"),
    (gzip.compress(GOOD), "unpack it first"), (b"\x7fELF" + bytes(60), "a program or a library"),
    (GOOD.replace(b"\r\n", b"\n"), "copied as text"), (b"<html>", "is not a snapshot"),
    (GOOD[:8] + b"\3" + GOOD[9:], "use a newer sumac"), (GOOD + GOOD, "does not stop"),
    (GOOD[:16] + struct.pack("<IIQ", sb.BLOCKS, 48, 2**60), "the limit is 1073741824"),
    (GOOD[:16] + struct.pack("<IIQ", sb.BLOCKS, 2**31, 1), "the limit is 4096"),
    (sb.with_checksum(small().body() + sb.section(99, 0, 0, b"") * 256), "limit of 256 sections"),
    (sb.with_checksum(small().body() + sb.section(sb.SITES, 16, 0, b"")), "comes twice"),
    (sb.with_checksum(GOOD[:16] + sb.section(sb.HEAPS, 32, 1, bytes(32))), "too short"),
    (sb.with_checksum(GOOD[:16]), "one process")],
    ids=lambda value: value if isinstance(value, str) else "")
def test_wrong_files_are_told_apart(tmp_path, data, reason):
    assert reason in refusal(saved(tmp_path, data))


@pytest.mark.parametrize("kind, field", [
    (sb.MODULES, 1), (sb.MODULES, 2), (sb.FRAMES, 1), (sb.STACK_FRAMES, 0), (sb.STACKS, 1),
    (sb.STACKS, 2), (sb.SITES, 0), (sb.SITES, 1), (sb.BLOCKS, 4), (sb.BLOCKS, 5), (sb.BLOCKS, 6),
    (sb.TAGS, 3), (sb.VERDICTS, 1), (sb.VERDICTS, 2), (sb.ROOTS, 1), (sb.ROOTS, 4),
    (sb.PREVIEWS, 0), (sb.PREVIEWS, 1), (sb.BLOCKS, 10), (sb.HEAPS, 4)])
def test_an_index_out_of_range_is_refused_despite_a_right_checksum(tmp_path, kind, field):
    builder = small()
    builder.records[kind][0][field] = 100000
    assert "is damaged" in refusal(builder.save(tmp_path / "snap"))


@pytest.mark.parametrize("kind, record, reason", [
    (32, (1, 0, 0, 0), "a label"), (32, (0, 100000, 0, 0), "a label"),
    (32, (0, 0, 100000, 0), "a label"), (33, (0, 0, 0, 0), "a script's object"),
    (33, (0, 0, sb.NONE, 100000), "a script's object")])
def test_a_bad_label_or_an_object_that_holds_itself_is_refused(tmp_path, kind, record, reason):
    data = sb.with_checksum(small().body() + sb.section(kind, 16, 1, struct.pack("<4I", *record)))
    assert reason in refusal(saved(tmp_path, data))


def test_a_block_in_the_heap_after_the_last_is_refused(tmp_path):
    builder = small()
    builder.records[sb.BLOCKS][0][10] += 1
    assert "a block has a bad heap" in refusal(builder.save(tmp_path / "snap"))


def test_a_later_releases_sections_and_fields_are_passed_over(tmp_path):
    expected = groups(saved(tmp_path, GOOD))
    later = sb.with_checksum(small().body(padding=12) + sb.section(200, 3, 1, b"new"))
    assert groups(saved(tmp_path, later)) == expected and expected[0]["bytes"] == 10


def test_a_snapshot_can_come_through_a_pipe():
    result = subprocess.run([COMMAND, "report", "-"], input=GOOD, capture_output=True, timeout=60)
    assert b"game.c:3" in result.stdout


def test_a_path_that_is_not_a_file_is_explained(tmp_path):
    assert "No such file" in refusal(tmp_path / "none")
    assert "no snapshots in" in refusal(tmp_path)
    assert "not a snapshot" in refusal("/dev/zero")
    assert "--debug-dir" in refusal("--debug-dir", tmp_path / "none", saved(tmp_path, GOOD))


@pytest.mark.parametrize("words, reason", [
    ("--format xml", "text, html, csv, json, pprof"), ("--top -1", "--top takes"),
    ("--top 3x", "--top takes"), ("--min-size big", "such as 512"), ("--min-size -1", "such as"),
    ("--max-size 1.000", "such as"), ("--max-size 99999999T", "such as"), ("--wat", "--wat"),
    ("--min-size 2 --max-size 1", "more than"), ("--all --from 1", "not both"),
    ("--format dump other", "one snapshot")])
def test_bad_arguments_are_refused(tmp_path, words, reason):
    assert reason in refusal(*words.split(), saved(tmp_path, GOOD), status=2)


def test_a_failure_leaves_the_earlier_output(tmp_path):
    output = tmp_path / "report.html"
    output.write_text("earlier")
    refusal("-o", output, saved(tmp_path, GOOD[:-1]))
    assert output.read_text() == "earlier"
    snapshot = saved(tmp_path, GOOD)
    assert "is a snapshot" in refusal("-o", snapshot, snapshot) and snapshot.read_bytes() == GOOD
    assert "No space left" in attempt("-o", "/dev/full", snapshot).stderr


@pytest.mark.parametrize("form", ["text", "html", "csv", "json", "pprof", "dump"])
def test_every_format_accepts_a_snapshot_with_no_blocks(tmp_path, form):
    output = report("--format", form, sb.Builder().save(tmp_path / "snap"))
    assert bool(output) == (form != "dump")


def test_without_memory_the_command_says_so_and_keeps_the_earlier_file(tmp_path):
    builder = sb.Builder()
    game = builder.module("/opt/game/game", program=True)
    for offset in range(60000):
        builder.block(builder.site([(game, offset)]), 24)
    snapshot, output = builder.save(tmp_path / "snap"), tmp_path / "out"
    refusals = 0
    for megabytes in range(16, 400, 3):
        output.write_text("earlier")
        result = run("prlimit", f"--as={megabytes << 20}", COMMAND, "report", "-o", output,
                     snapshot)
        if result.returncode == 0:
            break
        assert result.returncode in (1, 127), result.stderr  # 127: the loader ran out
        assert output.read_text() == "earlier" and len(list(tmp_path.iterdir())) == 2
        refusals += "sumac: out of memory" in result.stderr
    assert refusals and result.returncode == 0
