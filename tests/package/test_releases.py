"""A game that was built against an earlier release runs on these libraries.

Each folder of releases/ is named for a version, and has:

    include/sumac/       that release's headers, unchanged
    exports/SONAME.txt   the names that each of its libraries exported
    programs/            programs that use what that release added
"""

import json
import re
from pathlib import Path

import pytest
from support import run
from test_symbols import defined

HERE = Path(__file__).parent
RELEASES = sorted((path for path in (HERE / "releases").iterdir() if path.is_dir()),
                  key=lambda path: [int(part) for part in path.name.split(".")])
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


def programs_of(release):
    """A release's headers must serve the programs of the releases before it too."""
    return [program for earlier in RELEASES[:RELEASES.index(release) + 1]
            for program in sorted(earlier.glob("programs/*"))]


def exports_of(release):
    return {path.stem: set(path.read_text().split()) for path in (release / "exports").iterdir()}


def api_of(release):
    """Its functions and variables. The game defines sumac_default_options, so that is not one."""
    return {name for names in exports_of(release).values() for name in names
            if name.startswith("sumac_")}


def header_text(release):
    return "".join(path.read_text() for path in sorted(release.glob("include/sumac/*.h")))


def compile_against(install, release, program, *flags):
    compiler = ["c++", "-std=gnu++17"] if program.suffix == ".cpp" else ["cc", "-std=gnu11"]
    install.run(*compiler, "-g", "-I", release / "include", program, *flags)


# Without optimisation, a program calls the exported form of some inline functions.
@pytest.mark.parametrize("optimisation", ["-O0", "-O2"])
@pytest.mark.parametrize("release, program", [
    pytest.param(release, program, id=f"{release.name}-{program.name}")
    for release in RELEASES for program in programs_of(release)])
def test_a_program_built_against_a_release_runs(install, tmp_path, release, program, optimisation):
    compile_against(install, release, program, optimisation, "-o", tmp_path / "game",
                    *(install.libdir / soname for soname in exports_of(release)))
    for mode in ({"SUMAC_OPTIONS": "track=0"},
                 {"SUMAC_OPTIONS": "track=1,control=0", "EXPECT_TRACKING": "1"}):
        result = run("sh", "-c", "exec ./game >>log 2>&1", cwd=tmp_path,
                     env=install.env | mode | {"LD_LIBRARY_PATH": str(install.libdir)})
        assert (result.returncode, (tmp_path / "log").read_text()) == (0, ""), mode


@each_release
def test_the_programs_use_all_of_the_releases_api(install, tmp_path, release):
    used = set()
    for program in programs_of(release):
        compile_against(install, release, program, "-O0", "-c", "-o", tmp_path / "program.o")
        used |= set(install.run("nm", "--just-symbols", tmp_path / "program.o").split())
    # An inline function that is used has a local symbol, unless it is always inlined.
    inline = set(re.findall(r"^static inline .*?(sumac_\w+)\(.*\{$", header_text(release), re.M))
    assert inline and (api_of(release) | inline) - used == set()


@each_release
def test_each_library_keeps_its_soname_and_every_name(install, release):
    assert exports_of(release)
    for soname, names in exports_of(release).items():
        assert f"soname: [{soname}]" in install.run("readelf", "-d", install.libdir / soname)
        assert names - defined(install, soname, "--dynamic") == set()


def describe(install, directory, release, include):
    """What the compiler makes of the release's names when it reads the headers in `include`."""
    headers = sorted(release.glob("include/sumac/*.h"))
    source, library = directory / "types.c", directory / "types.so"
    source.write_text("\n".join([
        *(f"#include <sumac/{header.name}>" for header in headers),
        *(f"__typeof__({name}) *{name}_address;" for name in api_of(release)),
        "int anchor;"]))
    install.run("cc", "-g", "-fno-eliminate-unused-debug-types", "-shared", "-I", include, source,
                "-o", library)
    script = HERE / "describe_types.py"
    facts = json.loads(install.run("gdb", "-nx", "-batch", "-x", script, library))
    macros = install.run("cc", "-E", "-dM", "-I", include, source)
    numbers = re.findall(r"^#define (SUMAC_\w+) (.*(?:\b\d|_MAX).*)", macros, re.M)
    return facts | {f"value of {name}": text for name, text in numbers}


@each_release
def test_types_constants_and_prototypes_are_unchanged(install, tmp_path, release):
    old = describe(install, tmp_path, release, release / "include")
    new = describe(install, tmp_path, release, install.prefix / "include")
    text = header_text(release)
    types = re.findall(r"(?:struct|enum) (sumac_\w+) \{", text)
    assert types and {f"size of {name}" for name in types} <= set(old)
    # The headers reserve two kinds of change: some structs grow at the end, because a program
    # passes their size, and new fields take the place of one called `reserved`.
    growing = re.findall(r"only at the end\. \*/\nstruct (\w+)", text)
    replaceable = re.findall(r"place of `reserved`\. \*/\nstruct (\w+)", text)

    def is_kept(fact):
        if fact in [f"size of {name}" for name in growing]:
            return new.get(fact, 0) >= old[fact]
        if fact.endswith(tuple(f" {name}.reserved" for name in replaceable)):
            return True
        return new.get(fact) == old[fact]

    assert [f"{fact} was {old[fact]} and is {new.get(fact)}"
            for fact in old if not is_kept(fact)] == []
