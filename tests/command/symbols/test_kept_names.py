"""A snapshot keeps its names. The oracle is the same snapshot without them, read with the game's
files in place."""

import json
import os
import re
import shutil
import struct
import subprocess

import pytest
from command.reporting import BUILT, PROGRAMS, attempt, report
from command.symbols.test_linkers import write_twins
from command.symbols.test_symbols import AGAINST_SUMAC, by_size, must
from puppet import snapshot_file
from support import COMMAND, environment, run

NAME_TEXTS, NAMED_MODULES, NAMES = 28, 29, 30
VIEWS = [["--stacks", "--top", "999"], ["-f", "json"], ["-f", "json", "--by-line"],
         ["-f", "dump", "--functions", "--ids"], ["-f", "dump", "--auto-skip"], ["-f", "csv"],
         ["-f", "json", "--skip", "main;take;enemy"], ["-f", "json", "--function", "main"],
         ["-f", "json", "--view", "churn"], ["-f", "json", "--view", "peak"],
         ["-f", "json", "--view", "timeline"]]
LEAKER = "#include <stdlib.h>\n{}int main(void) {{ return !malloc(7777); }}\n"


def rewrite(path, change):
    """Replaces each section's records with change(type, records), or drops it for None."""
    data = path.read_bytes()
    out, at = data[:16], 16
    while (header := struct.unpack_from("<IIQ", data, at))[0] != 1:
        kind, size, count = header
        records = change(kind, data[at + 16:at + 16 + size * count])
        if records is not None:
            out += data[at:at + 16] + records + bytes(-len(records) % 8)
        at += 16 + size * count + -(size * count) % 8
    out += data[at:at + 16]
    path.write_bytes(out + struct.pack("<Q", snapshot_file.checksum(out)))


def drop_names(path):
    rewrite(path, lambda kind, records: None if NAME_TEXTS <= kind <= NAMES else records)


def everything(snapshot, views):
    """But for the members through which blocks are held: types are not kept, as reports say."""
    advice = r'/[^"\n]* so its types are unknown[^"\n]*'
    of_types = rf',"{advice}"|"{advice}",?|{advice}\n|"field":(null|"[^"]*")'
    return [re.sub(of_types, "", report(*words, snapshot)) for words in views]


def assert_survives(snapshot, *files, views=VIEWS):
    named = snapshot.read_bytes()
    drop_names(snapshot)
    expected = everything(snapshot, views)
    for file in files:
        os.remove(file)
    assert report(*views[0], snapshot) != expected[0]
    snapshot.write_bytes(named)
    for found, wanted in zip(everything(snapshot, views), expected):
        assert found.replace(",", ",\n").splitlines() == wanted.replace(",", ",\n").splitlines()


def play(program, *arguments, options="snapshot_at_exit", **variables):
    path = program.with_name("snap")
    run(program, *arguments, env=environment(f"track=1,{options}={path}", **variables))
    return path


def leaker(directory, blank_lines=0, *flags):
    (directory / "game.c").write_text(LEAKER.format("\n" * blank_lines))
    must("gcc", "-g", "-fno-builtin", *flags, directory / "game.c", "-o", directory / "game")
    return directory / "game"


@pytest.mark.parametrize("strip", [None, "--strip-debug", "--strip-all"])
def test_inlined_frames_tail_calls_classes_and_plugins_survive(tmp_path, strip):
    game, plugin = (shutil.copy(BUILT / name, tmp_path) for name in ("lines", "plugin.so"))
    if strip:
        must("strip", strip, game, plugin)
    must(game, plugin, tmp_path / "snap", env=environment("track=1"))
    assert_survives(tmp_path / "snap", game, plugin, views=VIEWS[:4 if strip else None])


def test_wrappers_and_the_variables_that_hold_blocks_survive(tmp_path):
    game = shutil.copy(BUILT / "culprits", tmp_path / "game")
    assert_survives(play(game, tmp_path / "own.snap"), game, views=VIEWS[:5])


@pytest.mark.parametrize("compiler", ["gcc -fno-ipa-icf", "gcc -O0"])
def test_folded_twins_survive(tmp_path, compiler):
    sources = set(write_twins(tmp_path, apart=True).values())
    must(compiler.split()[0], "-O2", *compiler.split()[1:], "-g", "-ffunction-sections",
         "-fuse-ld=lld", "-Wl,--icf=all", *sources, "-o", tmp_path / "game")
    snapshot = play(tmp_path / "game")
    assert "identical code" in report("-f", "json", snapshot)
    assert_survives(snapshot, tmp_path / "game", views=VIEWS[:7])


def test_the_owners_view_keeps_its_variables_and_says_that_types_are_gone(tmp_path):
    (tmp_path / "game.c").write_text(
        "#include <stdlib.h>\nvoid *levels[4];\n__thread void *scratch;\n"
        "int main(void) { levels[2] = malloc(70000); scratch = malloc(90000); }\n")
    must("gcc", "-g", tmp_path / "game.c", "-o", tmp_path / "game")
    snapshot = play(tmp_path / "game")
    assert attempt("--view", "owners", snapshot).stderr == ""
    os.remove(tmp_path / "game")
    result = attempt("--view", "owners", snapshot)
    assert "levels" in result.stdout and "scratch" in result.stdout
    assert "its types are unknown" in result.stderr


def test_the_command_saves_names_too(tmp_path):
    game = shutil.copy(BUILT / "cycles", tmp_path / "game")
    with subprocess.Popen([game], env=environment("track=1"), text=True, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as process:
        print("one", file=process.stdin, flush=True)
        assert process.stdout.readline() == "played\n"
        must(COMMAND, "snapshot", process.pid, tmp_path / "snap")
    assert_survives(tmp_path / "snap", game, views=[[*words, "--all"] for words in VIEWS[:2]])


def test_a_snapshot_that_goes_to_a_pipe_has_names(tmp_path):
    game = leaker(tmp_path)
    (tmp_path / "snap").write_bytes(subprocess.run(
        game, env=environment("track=1,snapshot_at_exit=/dev/stdout"), capture_output=True).stdout)
    game.unlink()
    assert by_size(tmp_path / "snap")[7777][1] == 2


@pytest.mark.parametrize("flag", ["-Wl,--build-id", "-Wl,--build-id=none"])
def test_two_builds_at_one_path_each_keep_their_lines(tmp_path, flag):
    old = play(leaker(tmp_path, 0, flag)).rename(tmp_path / "old")
    new = play(leaker(tmp_path, 5, flag))
    assert (by_size(old)[7777][1], by_size(new)[7777][1]) == (2, 7)
    whole = json.loads(must(COMMAND, "compare", "-f", "json", old, new))
    assert whole["warnings"] == whole["live"] == []


def test_debug_information_that_comes_later_is_used(tmp_path):
    game = leaker(tmp_path)
    (tmp_path / "debug").mkdir()
    shutil.copy(game, tmp_path / "debug")
    must("strip", "--strip-debug", game)
    snapshot = play(game)
    game.unlink()
    assert by_size(snapshot)[7777][1] == 0 and "main" in report(snapshot)
    assert by_size("--debug-dir", tmp_path / "debug", snapshot)[7777][1] == 2


@pytest.mark.parametrize("fate", [["strip", "game"], ["rm", "game.dwo"]])
def test_files_that_have_become_poorer_are_not(tmp_path, fate):
    must("g++", "-O2", "-g", "-gsplit-dwarf", "-c", PROGRAMS / "lines.cpp", "-o", "game.o",
         AGAINST_SUMAC[0], cwd=tmp_path)
    must("g++", "game.o", "-o", "game", *AGAINST_SUMAC, "-ldl", cwd=tmp_path)
    must(tmp_path / "game", BUILT / "plugin.so", tmp_path / "snap", env=environment("track=1"))
    expected = everything(tmp_path / "snap", VIEWS[:1])
    must(*fate, cwd=tmp_path)
    assert everything(tmp_path / "snap", VIEWS[:1]) == expected


CRASHER = "#include <stdlib.h>\nint main(void) { *(volatile int *)(long)!malloc(7777) = 1; }\n"


@pytest.mark.parametrize("script, line", [
    (f'exec {COMMAND} "$@"', 2), ("exit 1", 0), ("echo half; exit 0", 0), ("exec sleep 60", 0)])
def test_a_crash_leaves_a_whole_snapshot_whatever_the_command_does(tmp_path, script, line):
    (tmp_path / "game.c").write_text(CRASHER)
    must("gcc", "-g", "-fno-builtin", tmp_path / "game.c", "-o", tmp_path / "game")
    (tmp_path / "command").write_text(f"#!/bin/sh\n{script}\n")
    (tmp_path / "command").chmod(0o755)
    limit = "crash_timeout=2s," * ("sleep" in script)
    snapshot = play(tmp_path / "game", options=f"{limit}snapshot_at_crash",
                    SUMAC_COMMAND=str(tmp_path / "command"))
    assert by_size(snapshot)[7777][1] == 2 and not list(tmp_path.glob(".sumac*"))
    os.remove(tmp_path / "game")
    assert by_size(snapshot)[7777][1] == line


def test_damaged_names_are_refused_or_do_no_harm(tmp_path):
    game = leaker(tmp_path)
    snapshot = play(game)
    game.unlink()
    named, refused = snapshot.read_bytes(), set()
    for section, size in (NAMED_MODULES, 40), (NAMES, 48):
        for at in range(0, size, 4):
            def damage(kind, records):
                if kind != section:
                    return records
                return b"".join(records[start:start + at] + b"\xfe\xff\xff\x7f" +
                                records[start + at + 4:start + size]
                                for start in range(0, len(records), size))
            snapshot.write_bytes(named)
            rewrite(snapshot, damage)
            result = attempt("--stacks", snapshot)
            assert result.returncode == ("is damaged" in result.stderr)
            refused |= {(section, at)} if result.returncode else set()
    assert refused >= {(NAMED_MODULES, 0), (NAMED_MODULES, 12), (NAMES, 8), (NAMES, 20),
                       (NAMES, 24)}
