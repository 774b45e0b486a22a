"""Files and lines, from binaries built and shipped in the ways that games are."""

import re
import shutil
from ctypes.util import find_library

import pytest
from command.reporting import BUILT, NO_COMMAND, PROGRAMS, attempt, document, groups, report
from command.snapshot_builder import Builder, build_id
from support import COMMAND, LIBRARY, SOURCE, environment, line_of, run

LINES, PLUGIN = PROGRAMS / "lines.cpp", PROGRAMS / "plugin.c"
LEAK = (str(PLUGIN), line_of(PLUGIN, "PLUGIN_LEAK"))
AGAINST_SUMAC = [f"-I{SOURCE}/include", f"-L{LIBRARY.parent}", "-lsumac"]


def must(*argv, **keywords):
    if not shutil.which(argv[0]):
        pytest.skip(f"{argv[0]} is not installed")
    result = run(*argv, **keywords)
    assert result.returncode == 0, result.stderr
    return result.stdout


def by_size(*words):
    rows = (row.split("\t") for row in report("--format", "dump", *words).splitlines())
    return {int(size): (file, int(line)) for file, line, size, _ in rows}


def marked(marker):
    return str(LINES), line_of(LINES, f"// {marker}")


def snapshot_of(binary, directory, *arguments, options="", preload=True):
    """With no names of its own, so that reports must find the game's files."""
    must(binary, *arguments, directory / "snap",
         env=environment(f"track=1,{options}", preload, **NO_COMMAND))
    return directory / "snap"


@pytest.fixture(scope="module", params=["as built", "g++ -O0", "clang++ -O2"])
def lines(request, tmp_path_factory):
    directory, binary = tmp_path_factory.mktemp("lines"), BUILT / "lines"
    if request.param != "as built":
        binary = directory / "lines"
        must(*request.param.split(), "-g", LINES, "-o", binary, *AGAINST_SUMAC, "-ldl")
    return snapshot_of(binary, directory, BUILT / "plugin.so")


def test_each_leak_has_the_games_line(lines):
    expected = {256: "NEW_ARRAY", 27: "STRDUP", 400: "VECTOR", 500: "STRING", 616: "SHARED",
                301: "INLINED_LEAK", 302: "WRAPPER", 305: "OWN_OPERATOR", 303: "LAMBDA"}
    found = by_size(lines)
    assert {size: found[size] for size in expected} == {
        size: marked(marker) for size, marker in expected.items()}


def test_a_frame_that_a_tail_call_removed_is_put_back(lines):
    # clang does not record a jump to a libc function, which leaves the line of the call before.
    by_clang = "clang" in must("readelf", "-p", ".comment", document(lines)["program"])
    assert by_size(lines)[26] in [marked("TAIL_CALL"), *[marked("BEFORE_TAIL_CALL")] * by_clang]


def test_an_unloaded_plugin_has_its_line(lines):
    assert by_size(lines)[304] == LEAK


def test_inlined_calls_are_frames(lines):
    whole = document("--min-size", "301", "--max-size", "301", lines)
    stack = [whole["frames"][at] for at in whole["groups"][0]["stack"][:3]]
    assert [(frame["function"], frame["line"], frame["inlined"]) for frame in stack] == [
        ("inner_helper", marked("INLINED_LEAK")[1], True),
        ("outer_helper", marked("INLINED_CALLER")[1], True),
        ("main", marked("INLINING_FUNCTION")[1], False)]


@pytest.mark.parametrize("pattern", ["take", "engine::*", " x; function: engine::take() "])
def test_skip_looks_past_a_wrapper(lines, pattern):
    assert by_size("--skip", pattern, lines)[302] == marked("CALLS_WRAPPER")
    assert ("changed no site" in attempt("--skip", pattern, lines).stderr) == ("x;" in pattern)


@pytest.mark.parametrize("marker, size", [
    ("NEW_ARRAY", 256), ("INLINED_LEAK", 301), ("INLINED_CALLER", 301), ("TAIL_CALL", 26)])
def test_a_line_is_found_to_break_on(tmp_path, marker, size):
    result = run(COMMAND, "run", "--break", f"programs/lines.cpp:{marked(marker)[1]}", "--",
                 BUILT / "lines", BUILT / "plugin.so", tmp_path / "snap")
    assert re.findall(r"(\d+) bytes", result.stderr) == [str(size)], result.stderr


def test_a_line_with_no_code_is_refused_with_the_next_one():
    result = run(COMMAND, "run", "--break", "lines.cpp:1", "--", BUILT / "lines")
    assert re.search(r"no code from lines.cpp:1; the next line with code is \d+", result.stderr)


def test_the_games_own_skip_option_applies(tmp_path):
    snapshot = snapshot_of(BUILT / "lines", tmp_path, BUILT / "plugin.so", options="skip=take")
    assert by_size(snapshot)[302] == marked("CALLS_WRAPPER")


def test_a_shared_object_is_known_by_what_it_holds(lines):
    assert groups("--min-size", "616", "--max-size", "616", lines)[0]["class"] == "shared Sprite"


def build_game(directory, *flags, compiler="gcc"):
    must(compiler, "-g", "-O2", "-DALONE", "-Wl,--build-id", *flags, PLUGIN, "-o", "game",
         *AGAINST_SUMAC, cwd=directory)
    return directory / "game"


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", "-gdwarf-3"), ("gcc", "-gdwarf-4 -gz"), ("gcc", "-gsplit-dwarf"), ("gcc", "-g1"),
    ("gcc", "-gdwarf-4 -gsplit-dwarf"), ("gcc", "-no-pie"), ("gcc", "-flto"),
    ("gcc", "-Wl,--build-id=none"), ("gcc", "-ffunction-sections -Wl,--gc-sections"),
    ("clang", "-gdwarf-4"), ("clang", "-gsplit-dwarf"), ("clang", "-gline-tables-only")])
def test_each_kind_of_debug_information_gives_the_line(tmp_path, compiler, flags):
    snapshot = snapshot_of(build_game(tmp_path, *flags.split(), compiler=compiler), tmp_path)
    assert by_size(snapshot)[304] == LEAK
    assert by_size("--skip", "make_block", snapshot)[304][1] == line_of(PLUGIN, "PLUGIN_CALLER")


def split_off(game, debug_file):
    debug_file.parent.mkdir(parents=True, exist_ok=True)
    must("objcopy", "--only-keep-debug", game, debug_file)
    must("strip", game)


@pytest.mark.parametrize("flag", ["-Wl,--build-id", "-Wl,--build-id=none"])
@pytest.mark.parametrize("name", ["symbols.dbg", ".debug/symbols.dbg"])
def test_a_debug_link_is_followed(tmp_path, name, flag):
    game = build_game(tmp_path, flag)
    split_off(game, tmp_path / name)
    must("objcopy", f"--add-gnu-debuglink={tmp_path / name}", game)
    snapshot = snapshot_of(game, tmp_path)
    assert by_size(snapshot)[304] == LEAK

    (tmp_path / "other").mkdir()
    split_off(build_game(tmp_path / "other", flag, "-O0"), tmp_path / name)
    assert by_size(snapshot)[304][1] == 0


def test_a_rebuilt_game_with_no_build_id_gives_no_wrong_lines(tmp_path):
    snapshot = snapshot_of(build_game(tmp_path, "-Wl,--build-id=none"), tmp_path)
    assert by_size(snapshot)[304] == LEAK
    build_game(tmp_path, "-Wl,--build-id=none", "-O0")
    assert by_size(snapshot)[304][1] == 0 and "has been rebuilt" in report(snapshot)


@pytest.mark.parametrize("layout", [".build-id/{0:.2}/{1}.debug", "release/1.2/any name"])
def test_another_machine_needs_only_the_debug_file(tmp_path, layout):
    game = build_game(tmp_path)
    identity = build_id(game)
    split_off(game, tmp_path / "store" / layout.format(identity, identity[2:]))
    snapshot = snapshot_of(game, tmp_path)
    file, line = by_size(snapshot)[304]
    assert re.fullmatch(r"game\+0x[0-9a-f]+", file) and line == 0
    game.unlink()
    assert f"{game} was not found" in report(snapshot) and identity in report(snapshot)
    assert by_size("--debug-dir", tmp_path / "store", snapshot)[304] == LEAK


@pytest.mark.skipif(not find_library("debuginfod"), reason="libdebuginfod is not installed")
def test_debuginfod_is_asked_only_on_request(tmp_path, monkeypatch):
    game = build_game(tmp_path)
    split_off(game, tmp_path / "server" / "buildid" / build_id(game) / "debuginfo")
    snapshot = snapshot_of(game, tmp_path)
    monkeypatch.setenv("DEBUGINFOD_URLS", (tmp_path / "server").as_uri())
    monkeypatch.setenv("DEBUGINFOD_CACHE_PATH", str(tmp_path / "cache"))
    assert by_size(snapshot)[304][1] == 0
    assert by_size("--debuginfod", snapshot)[304] == LEAK


def test_sumac_inside_the_program_is_not_the_game(tmp_path):
    must("gcc", "-g", "-O2", "-DALONE", f"-I{SOURCE}/include", PLUGIN, "-o", tmp_path / "game",
         LIBRARY.with_suffix(".a"), "-ldl", "-lpthread")
    assert by_size(snapshot_of(tmp_path / "game", tmp_path, preload=False))[304] == LEAK


def test_debug_information_shared_by_dwz_is_followed(tmp_path):
    game = build_game(tmp_path)
    must("dwz", "-m", "shared.debug", "-r", game.name, shutil.copy(game, tmp_path / "twin"),
         cwd=tmp_path)
    assert groups(snapshot_of(game, tmp_path))[0]["function"] == "make_block"


def test_a_rebuilt_binary_is_never_used(tmp_path):
    game = build_game(tmp_path)
    snapshot, identity = snapshot_of(game, tmp_path), build_id(game)
    (tmp_path / "old").mkdir()
    shutil.copy(game, tmp_path / "old")
    build_game(tmp_path, "-O1")
    whole = document(snapshot)
    assert not any(frame["function"] for frame in whole["frames"] if frame["module"] == "game")
    assert "has been rebuilt" in whole["advice"][0] and identity in whole["advice"][0]
    assert "has been rebuilt" in attempt("--format", "dump", snapshot).stderr
    assert by_size("--debug-dir", tmp_path / "old", snapshot)[304] == LEAK


def test_every_call_in_a_binary_agrees_with_binutils(tmp_path):
    binary = BUILT / "cycles"
    returns = re.findall(r"\s(?:call|bl)\s.*\n +([0-9a-f]+):", must(
        "objdump", "-d", "--no-show-raw-insn", "-j", ".text", binary))
    builder = Builder()
    module = builder.module(binary, build_id(binary), program=True)
    builder.block(builder.site([(module, int(address, 16)) for address in returns]), 1)
    ours = {}
    for frame in document(builder.save(tmp_path / "snap"))["frames"]:
        if frame["file"]:
            ours.setdefault(frame["offset"], []).append(frame["line"])
    assert len(ours) > 20 and max(map(len, ours.values())) > 3
    listing = must("addr2line", "-a", "-i", "-e", binary, *(hex(offset - 1) for offset in ours))
    theirs = {int(part[:part.index("\n")], 16) + 1: [*map(int, re.findall(r":(\d+)", part))]
              for part in re.split(r"^0x", listing, flags=re.M)[1:]}
    assert ours == theirs


def test_a_block_with_no_stack_is_undetermined(tmp_path):
    builder = Builder()
    builder.block(builder.site(), 5)
    assert by_size(builder.save(tmp_path / "snap")) == {5: ("Undetermined", 0)}


@pytest.mark.parametrize("flags", ["-gdwarf-4", "-gdwarf-5"])
@pytest.mark.parametrize("form", ["text", "dump", "csv"])
def test_missing_dwo_files_are_named(tmp_path, flags, form):
    snapshot = snapshot_of(build_game(tmp_path, "-gsplit-dwarf", flags), tmp_path)
    assert ".dwo" not in attempt("--format", form, snapshot).stderr
    (dwo,) = tmp_path.glob("*.dwo")
    dwo.unlink()
    assert dwo.name in attempt("--format", form, snapshot).stderr


def test_a_stripped_binary_has_the_function_names_of_its_gnu_debugdata(tmp_path):
    game = build_game(tmp_path, "-O0")
    snapshot = snapshot_of(game, tmp_path)
    must("objcopy", "--only-keep-debug", game, tmp_path / "names")
    must("objcopy", "--strip-debug", tmp_path / "names")
    must("xz", tmp_path / "names")
    must("strip", game)
    assert "plugin_leak" not in report("--stacks", snapshot)
    must("objcopy", f"--add-section=.gnu_debugdata={tmp_path / 'names.xz'}", game)
    assert "plugin_leak" in report("--stacks", snapshot)


@pytest.mark.parametrize("level", [0, 2])
def test_a_rust_games_leaks_are_not_blamed_on_its_standard_library(tmp_path, level):
    source = PROGRAMS / "leaks.rs"
    must("rustc", "-g", "-C", f"opt-level={level}", source, "-o", tmp_path / "game")
    must(tmp_path / "game", env=environment(f"track=1,snapshot_at_exit={tmp_path}/snap"))
    found = by_size(tmp_path / "snap")
    markers = {7001: "VEC", 7002: "BOX", 7003: "STRING", 7004: "TRAIT"}
    assert {size: found[size] for size in markers} == {
        size: (str(source), line_of(source, f"// {marker}")) for size, marker in markers.items()}
    assert "<leaks::Level as core::ops::drop::Drop>::drop" in report(tmp_path / "snap")


@pytest.mark.parametrize("mangling", [[], ["-C", "symbol-mangling-version=v0"]])
def test_rusts_standard_library_is_known_without_debug_information(tmp_path, mangling):
    must("rustc", "-Cstrip=debuginfo", *mangling, PROGRAMS / "leaks.rs", "-o", tmp_path / "game")
    must(tmp_path / "game", env=environment(f"track=1,snapshot_at_exit={tmp_path}/snap"))
    assert {group["function"] for group in groups(tmp_path / "snap") if group["lost_blocks"]} == {
        "leaks::main", "leaks::others", "<leaks::Level as core::ops::drop::Drop>::drop"}


def rust_game_on_sumac(directory, *flags):
    """The groups of a game whose #[global_allocator] calls Sumac, by the size of their block."""
    must("rustc", *flags, PROGRAMS / "global_allocator.rs", "-L", LIBRARY.parent, "-Adead_code",
         "-o", directory / "game")
    must(directory / "game", env=environment(f"track=full,snapshot_at_exit={directory}/snap",
                                             preload=False, LD_LIBRARY_PATH=str(LIBRARY.parent)))
    return {group["bytes"]: group for group in groups(directory / "snap") if group["bytes"] > 7000}


RUST_LEAKS = ["boxed", "zeroed", "grown", "string", "aligned_grown", "aligned_zeroed", "map"]


@pytest.mark.parametrize("flags", ["-g", "-g -O -Csymbol-mangling-version=v0"])
def test_a_rust_games_global_allocator_is_not_its_site(tmp_path, flags):
    found = rust_game_on_sumac(tmp_path, *flags.split())
    source = PROGRAMS / "global_allocator.rs"
    marked = {name: line_of(source, f"// {name.upper()}") for name in RUST_LEAKS}
    assert [(found[size]["file"], found[size]["line"]) for size in sorted(found)] == [
        (str(source), marked[name]) for name in RUST_LEAKS]


@pytest.mark.parametrize("flags", ["-Csymbol-mangling-version=v0", "-O"])
def test_a_rust_games_global_allocator_is_known_by_its_symbols(tmp_path, flags):
    found = rust_game_on_sumac(tmp_path, "-Cstrip=debuginfo", *flags.split())
    assert [found[size]["function"] for size in sorted(found)] == [
        f"global_allocator::{name}" for name in RUST_LEAKS]
