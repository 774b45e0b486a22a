"""SUMAC_DEBUG_GUARD and SUMAC_DISABLE."""

import re
import subprocess

import pytest
from support import SOURCE, run
from tracked import PROGRAMS, SOURCES, play, rows


def expected_leaks():
    lines = enumerate((SOURCES / "macros.cpp").read_text().splitlines(), 1)
    return [(str(number), found[1]) for number, line in lines
            if (found := re.search(r"// leaks (\d+)", line))]


@pytest.mark.parametrize("program", ["macros-stripped", "macros-plain"])
def test_the_dump_names_each_macros_line(program):
    result = play(program)
    assert (result.returncode, result.stderr) == (0, "")
    dump = rows(result.stdout)
    assert all(file.endswith("macros.cpp") for file, *_ in dump)
    # Without the macros, the site of a class's own operator is inside that operator.
    count = 9 if program == "macros-stripped" else 8
    assert [(line, size) for _, line, size, _ in dump][:count] == expected_leaks()[:count]
    assert len(dump) == 9


def test_disabled_macros_need_no_library():
    result = run(PROGRAMS / "macros-disabled")
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    assert "sumac" not in run("readelf", "--dynamic", PROGRAMS / "macros-disabled").stdout


@pytest.mark.parametrize("define", ["SUMAC_DEBUG_GUARD", "SUMAC_DISABLE"])
@pytest.mark.parametrize("compiler", ["cc -xc -std=c99", "c++ -xc++ -std=c++11"])
def test_the_header_suits_old_and_strict_compilers(compiler, define):
    program = '#include <sumac/sumac.h>\nint main(void) { SUMAC_FREE(SUMAC_STRDUP("")); }\n'
    subprocess.run([*compiler.split(), "-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Werror",
                    f"-D{define}", f"-I{SOURCE}/include", "-fsyntax-only", "-"],
                   input=program, text=True, check=True, timeout=60)


def test_every_function_has_a_disabled_form():
    for header in ("track.h", "extend.h"):
        text = (SOURCE / "include" / "sumac" / header).read_text()
        real, disabled = (set(re.findall(rf"^{start} [^(]*\b(sumac_\w+)\(", text, re.M))
                          for start in ("SUMAC_API", "static inline"))
        assert real and real == disabled
