"""The suppressions file."""

import pytest
from command.reporting import attempt, document, refusal, report
from command.snapshot_builder import Builder

RULES = "# driver noise\nmodule:libGL\n\nfile:third party/*\n"


def built_snapshot(directory, **texts):
    builder = Builder(**texts)
    game = builder.module("/opt/game/game", program=True)
    driver = builder.module("/usr/lib/libGL.so.1.7")
    builder.block(builder.site([(driver, 1), (game, 2)]), 100)
    builder.block(builder.site([(game, 3)], "/src/third party/zip.c", 5), 20)
    builder.block(builder.site([(game, 4)], "/src/game.c", 6), 3)
    return builder.save(directory / "snap")


def saved(directory, rules):
    path = directory / "rules.txt"
    path.write_bytes(rules if isinstance(rules, bytes) else rules.encode())
    return path


@pytest.mark.parametrize("rules", [
    RULES, RULES.replace("\n", "\r\n"), RULES.replace("\n", "\r"), RULES.rstrip(),
    RULES.encode("utf-8-sig"), RULES.encode("utf-16"), b"\xfe\xff" + RULES.encode("utf-16-be"),
    RULES.replace("\n", " \t\n\n  "), RULES.replace(":", " :\u00a0"), RULES.replace("mod", "Mod"),
    RULES.replace("GL", "GL  # Mesa"), RULES.replace("noise", "bruit é").encode("latin-1")])
def test_reads_the_same_however_it_was_saved(tmp_path, rules):
    whole = document("--suppressions", saved(tmp_path, rules), built_snapshot(tmp_path))
    assert [group["bytes"] for group in whole["groups"]] == [3]
    assert whole["suppressed"] == [{"rule": "module:libGL", "bytes": 100, "blocks": 1},
                                   {"rule": "file:third party/*", "bytes": 20, "blocks": 1}]


def test_says_how_much_it_hid(tmp_path):
    words = "--suppressions", saved(tmp_path, RULES), built_snapshot(tmp_path)
    assert "Suppressions hid 120 B in 2 blocks" in report(*words)
    dump = attempt("--format", "dump", *words)
    assert dump.stdout == "/src/game.c\t6\t3\t3\n" and "hid 2 blocks (120 bytes)" in dump.stderr


@pytest.mark.parametrize("rule, hidden", [
    ("function:load_textures", 8), ("function:main", 11), ("any:spawn_*", 1),
    ("function: ::spawn_enemy()", 1),
    ("function:std::map<>::operator[]", 4), ("function:textures", 0), ("file:load_textures", 0)])
def test_a_function_matches_anywhere_in_the_stack(tmp_path, cycles, rule, hidden):
    whole = document("--suppressions", saved(tmp_path, rule), cycles[-1])
    assert whole["suppressed"][0]["blocks"] == hidden


@pytest.mark.parametrize("line, reason", [
    (b"libGL", "must start with function:"), (b"modul:x", "must start with function:"),
    (b"file: ", "no pattern"), (b"file:caf\xe9", "not UTF-8")])
def test_a_bad_line_is_named_by_number(tmp_path, line, reason):
    rules = saved(tmp_path, b"file:a\r\n\r\n" + line)
    message = refusal("--suppressions", rules, built_snapshot(tmp_path))
    assert "rules.txt, line 3: " in message and reason in message


def test_a_file_that_is_no_list_of_rules_is_refused(tmp_path):
    snapshot = built_snapshot(tmp_path)
    assert "not a text file" in refusal("--suppressions", snapshot, snapshot)
    assert "limit of 1 MB" in refusal("--suppressions", "/dev/zero", snapshot)
    assert "No such file" in refusal("--suppressions", tmp_path / "none", snapshot)
    assert "Is a directory" in refusal("--suppressions", tmp_path, snapshot)


def test_the_games_own_file_applies_and_may_be_missing(tmp_path):
    rules = saved(tmp_path, RULES)
    snapshot = built_snapshot(tmp_path, suppressions=rules)
    assert document(snapshot)["totals"]["bytes"] == 3
    rules.unlink()
    assert document(snapshot)["totals"]["bytes"] == 123
    assert "hide nothing" in attempt(snapshot).stderr


@pytest.mark.parametrize("form", ["text", "json", "dump"])
def test_rules_and_skip_patterns_that_do_nothing_are_named(tmp_path, form):
    rules = saved(tmp_path, 'module: libGL\nfile: game.c:6\nfunction: "load"\n')
    result = attempt("--format", form, "--suppressions", rules, "--skip", "module:libnone",
                     built_snapshot(tmp_path))
    assert 'the suppressions "file:game.c:6", "function:"load"" hid nothing' in result.stderr
    assert 'the skip pattern "module:libnone" changed no site' in result.stderr
    assert "libGL" not in result.stderr.replace("libGL.so", "")
