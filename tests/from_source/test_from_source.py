"""A game builds Sumac from source, with CMake or as a Meson subproject.

Compiling Sumac is slow, so tools/test-from-source runs these tests, and most of them share a build.
The oracle is Meson's own build in SUMAC_BUILD. SUMAC_TEST_SOURCE names another tree to build.
"""

import json
import os
import re
import shlex
import shutil
from pathlib import Path

import pytest
from support import BUILD, COMMAND, SOURCE, environment, line_of, run

TREE = Path(os.environ.get("SUMAC_TEST_SOURCE", SOURCE)).resolve()
C_GAMES = ["linked", "engine", "linked-static", "engine-static"]
CXX_GAMES = ["operators", "operators-static"]
LIBRARIES = {"libsumac": BUILD / "src", "libsumac-engine": BUILD / "src" / "engine"}
JOBS = f"-j{len(os.sched_getaffinity(0))}"


def must(*argv):
    result = run(*argv, env=environment(preload=False), timeout=900)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def game(tmp_path_factory):
    """A game's source tree, with Sumac's inside it and a space in its path."""
    folder = tmp_path_factory.mktemp("source") / "my game"
    shutil.copytree(Path(__file__).parent / "game", folder)
    for name in ("linked.c", "engine.c"):
        shutil.copy(SOURCE / "tests" / "package" / "consumer" / name, folder)
    (folder / "subprojects").mkdir()
    (folder / "subprojects" / "sumac").symlink_to(TREE)
    return folder


def needed(binary):
    return set(re.findall(r"NEEDED.*\[(.*)\]", must("readelf", "-d", binary)))


def assert_finds_its_leak(game, binary, is_static):
    """The game leaks through malloc or new, so the leak is seen only if those are Sumac's."""
    (source,) = game.glob(binary.name.removesuffix("-static") + ".c*")
    rows = [row.split("\t") for row in must(binary).splitlines()]
    assert [(int(row[1]), int(row[2])) for row in rows if Path(row[0]).name == source.name] == [
        (line_of(source, "/* LEAK */"), 4321)]
    assert any("libsumac" in name for name in needed(binary)) != is_static
    if is_static:
        exported = must("nm", "--dynamic", "--defined-only", binary).split()
        assert {"malloc", "sumac_flag_current_allocs"} <= set(exported)
        assert source.suffix == ".c" or {"_Znam", "_Znaj"} & set(exported)


def configure(game, build, *options, languages="C;CXX"):
    return must("cmake", "-S", game, "-B", build, f"-DGAME_LANGUAGES={languages}",
                "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", *options)


def build_targets(build, *targets):
    return must("cmake", "--build", build, JOBS, "--target", *targets)


def compile_commands(build):
    return [(Path(build, entry["file"]).resolve(), shlex.split(entry["command"]))
            for entry in json.loads((build / "compile_commands.json").read_text())]


def flags_that_matter(words):
    """The flags that decide what code is made. Of two that contradict, the later one counts."""
    flags = set()
    for word in words:
        if word.startswith("-U"):
            flags = {flag for flag in flags if not flag.startswith("-D" + word[2:])}
        elif word.endswith("old_glibc.h"):
            flags.add("old_glibc.h")
        elif re.match(r"-([DOfm]|std=|g$)", word) and not word.startswith("-fdiagnostics"):
            flags.add(word)
    # These only restore the compiler's defaults. CMake leaves out a -std that is the default.
    cxx_defaults = {"-fexceptions", "-std=gnu++17"} if words[-1].endswith(".cpp") else set()
    return flags - {"-fno-sanitize=all", "-fno-fast-math"} - cxx_defaults


def sumacs_flags(build):
    return {str(file.relative_to(TREE)): flags_that_matter(words)
            for file, words in compile_commands(build) if file.is_relative_to(TREE / "src")}


@pytest.fixture(scope="module")
def mesons_flags():
    """For each source of the four libraries."""
    parts = r"src/(engine/)?libsumac-(core|libc|mappings|cxx|cxx-shared|preload|engine-core)\.a\.p/"
    return {str(file.relative_to(SOURCE)): flags_that_matter(words)
            for file, words in compile_commands(BUILD)
            if re.match(parts, words[words.index("-o") + 1])}


@pytest.fixture(scope="module")
def cmake_build(game):
    """Returns the build, and what was in it when only the default target had been built."""
    build = game / "cmake build"
    configure(game, build, "-GNinja", "-DGAME_HAS_HABITS=ON", "-DCMAKE_BUILD_TYPE=Debug")
    build_targets(build, "all")
    built_at_first = [str(path.relative_to(build)) for path in build.rglob("*") if path.is_file()]
    build_targets(build, *C_GAMES, *CXX_GAMES)
    return build, built_at_first


@pytest.mark.parametrize("name", C_GAMES + CXX_GAMES)
def test_a_cmake_game_finds_its_leak(game, cmake_build, name):
    assert_finds_its_leak(game, cmake_build[0] / name, name.endswith("-static"))


def test_cmake_builds_only_what_the_game_links(cmake_build):
    made = [path for path in cmake_build[1] if re.search(r"\.(o|a|so)$", path)]
    assert any(path.endswith("/libsumac.so") for path in made)
    assert [path for path in made if "objects-engine" in path or path.endswith(".a")] == []


def test_a_c_game_is_not_linked_as_cxx(cmake_build):
    link = must("ninja", "-C", cmake_build[0], "-t", "commands", "linked-static").splitlines()[-1]
    assert "++" not in link


def test_sumac_adds_only_its_define_to_the_games_flags(game, cmake_build):
    for file, words in compile_commands(cmake_build[0]):
        if re.match(r"CMakeFiles/(linked|engine)", output := words[words.index("-o") + 1]):
            flags = flags_that_matter(words)
            assert {"-O0", "-std=c99", "-ffast-math", "-DGAME_DEFINE"} <= flags
            assert not flags & {"-O2", "-fno-lto", "-fno-plt", "-D_GNU_SOURCE", "old_glibc.h"}
            assert ("-DSUMAC_WITH_ENGINE" in flags) == ("engine" in output)


def test_cmake_compiles_the_same_sources_with_the_same_flags(cmake_build, mesons_flags):
    assert len(mesons_flags) > 100
    assert sumacs_flags(cmake_build[0]) == mesons_flags


@pytest.mark.parametrize("library", LIBRARIES)
def test_cmakes_shared_library_is_like_mesons(cmake_build, library):
    def describe(path):
        dynamic = re.findall(r"\((NEEDED|SONAME|FLAGS\w*)\) +(.*)", must("readelf", "-d", path))
        names = [line.split()[:2] for line in must("nm", "-DP", path).splitlines()]
        # Binding at link time, as -Bsymbolic-functions asks, shows in which names are relocated.
        relocated = set(re.findall(r"\bsumac_\w+", must("readelf", "-rW", path)))
        return path.resolve().name, sorted(dynamic), sorted(names), relocated

    (ours,) = cmake_build[0].rglob(f"{library}.so")
    assert describe(ours) == describe(LIBRARIES[library] / f"{library}.so")


@pytest.mark.parametrize("library", LIBRARIES)
def test_cmakes_archive_is_like_mesons(cmake_build, library):
    def describe(path):
        members = re.split(r"(?m)^.*:\n", must("nm", "-gP", path))
        names = [sorted(line.split()[:2] for line in member.splitlines()) for member in members]
        return names, sorted(re.findall(r" sumac_(?:data|bss) ", must("readelf", "-SW", path)))

    (ours,) = cmake_build[0].rglob(f"{library}.a")
    assert describe(ours) == describe(LIBRARIES[library] / f"{library}.a")


def test_a_cmake_game_installs_the_libraries_beside_itself(game, cmake_build, tmp_path):
    must("cmake", "--install", cmake_build[0], "--prefix", tmp_path)
    assert {re.sub(r"\.so.*", "", path.name) for path in tmp_path.iterdir()} == {
        "engine", "libsumac", "libsumac-engine"}
    assert must("ldd", tmp_path / "engine").count(f"=> {tmp_path}/libsumac") == 2
    assert_finds_its_leak(game, tmp_path / "engine", is_static=False)


def test_the_command_is_a_target_only_if_its_version_is_the_same(game, cmake_build, tmp_path):
    assert must(COMMAND, "--version") in build_targets(cmake_build[0], "version")
    older = tmp_path / "sumac"
    older.write_text("#!/bin/sh\necho sumac 0.1.0\n")
    older.chmod(0o755)
    assert "there is no target sumac::command" in configure(
        game, tmp_path / "build", "-GNinja", f"-DSUMAC_COMMAND={older}", languages="C")
    assert "version:" not in must("ninja", "-C", tmp_path / "build", "-t", "targets", "all")


@pytest.mark.parametrize("languages, options, kept", [
    ("C", [], set()),
    ("CXX", ["-DCMAKE_BUILD_TYPE=MinSizeRel",
             "-DCMAKE_CXX_FLAGS=-fsanitize=address -mtune=generic"], {"-mtune=generic"}),
], ids=["C with no build type", "C++ with a sanitizer"])
def test_only_the_choice_of_machine_reaches_sumac(game, tmp_path, mesons_flags, languages, options,
                                                  kept):
    configure(game, tmp_path, "-GUnix Makefiles", *options, languages=languages)
    assert sumacs_flags(tmp_path) == {name: flags | kept for name, flags in mesons_flags.items()
                                      if languages == "CXX" or not name.endswith(".cpp")}


def meson_setup(game, build, *options):
    must("meson", "setup", build, game, "--force-fallback-for=sumac", "--fatal-meson-warnings",
         *options)


def test_a_meson_game_links_the_kind_of_library_that_is_the_default(game):
    build = game / "meson build"
    meson_setup(game, build, "-Ddefault_library=static")
    must("ninja", JOBS, "-C", build)
    assert [path for path in build.rglob("*.so*") if path.resolve().is_file()] == []
    for name in ("linked", "engine", "operators"):
        assert_finds_its_leak(game, build / name, is_static=True)
    assert {word for _, words in compile_commands(build) for word in words
            if word.startswith("-O") and "libsumac-" in words[words.index("-o") + 1]} == {"-O2"}

    must("meson", "configure", build, "-Dsumac:default_library=shared",
         "-Dsumac:command=disabled")
    must("ninja", JOBS, "-C", build, "linked", "engine", "operators")
    assert "subprojects" in must("ldd", build / "linked")
    for name in ("linked", "engine", "operators"):
        assert_finds_its_leak(game, build / name, is_static=False)


@pytest.mark.parametrize("options", ["-Dasks=by_default_options", "-Dasks=for_static",
                                     "-Dasks=for_static -Dsumac:probes=enabled"])
def test_a_meson_game_can_ask_for_the_archives(game, tmp_path, options):
    meson_setup(game, tmp_path, "-Dsumac:command=disabled", *options.split())
    link = must("ninja", "-C", tmp_path, "-t", "commands", "engine").splitlines()[-1]
    assert set(re.findall(r"libsumac[\w.-]*", link)) == {"libsumac.a", "libsumac-engine.a"}
    installed = json.loads(must("meson", "introspect", "--installed", tmp_path)).values()
    assert any("libsumac.so" in path for path in installed) == ("-Dsumac:probes=enabled" in options)
