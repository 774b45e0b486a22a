"""More kinds of CMake project. Each compiles Sumac again, so only tests/package/full runs these."""

import platform

import pytest
from from_source.test_from_source import (C_GAMES, CXX_GAMES, assert_finds_its_leak, build_targets,
                                          configure, game, must)
from support import run

__all__ = ["game"]  # a fixture

VARIANTS = {
    "make, C only": ("C", ["-GUnix Makefiles"]),
    "multi-config, C++ only, clang": ("CXX", [
        "-GNinja Multi-Config", "-DCMAKE_CXX_COMPILER=clang++", "-DCMAKE_C_COMPILER=clang",
        "-DCMAKE_CXX_FLAGS=-fuse-ld=lld -Wno-unused-command-line-argument"]),
}
if platform.machine() == "x86_64":
    VARIANTS["32 bits"] = ("C;CXX", ["-GNinja", "-DCMAKE_C_COMPILER=i686-linux-gnu-gcc",
                                     "-DCMAKE_CXX_COMPILER=i686-linux-gnu-g++"])


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_games_find_their_leaks(game, tmp_path, variant):
    languages, options = VARIANTS[variant]
    configure(game, tmp_path, *options, languages=languages)
    names = {"C": C_GAMES, "CXX": CXX_GAMES, "C;CXX": C_GAMES + CXX_GAMES}[languages]
    build_targets(tmp_path, *names)
    for name in names:
        (binary,) = [path for path in tmp_path.rglob(name) if path.is_file()]
        assert_finds_its_leak(game, binary, name.endswith("-static"))


def test_a_sanitizer_keeps_the_heap_and_without_shims_glibc_does(game, tmp_path):
    configure(game, tmp_path, "-GNinja", "-DCMAKE_CXX_FLAGS=-fsanitize=address", languages="CXX")
    build_targets(tmp_path, *CXX_GAMES)
    for name in CXX_GAMES:
        result = run(tmp_path / name)
        assert "sanitizer" in result.stderr.lower() and "4321" not in result.stdout
    configure(game, tmp_path, "-DSUMAC_SHIMS=OFF", languages="CXX")
    build_targets(tmp_path, "sumac", "sumac-static")
    for library in [*tmp_path.rglob("libsumac.so"), *tmp_path.rglob("libsumac.a")]:
        names = must("nm", "--extern-only", "--defined-only", library).split()
        assert "sumac_malloc" in names and "malloc" not in names
