"""The names that Sumac takes over, and what keeps it in a program."""

import re
from pathlib import Path

import pytest
from support import BUILD, LIBRARY, run

PROGRAMS = BUILD / "tests" / "shim"
ARCHIVE = BUILD / "src" / "libsumac.a"


def functions(path, *flags):
    listing = run("nm", "--defined-only", *flags, path, check=True).stdout
    return set(re.findall(r"^\w+ [TW] (\w+)", listing, re.M))


def system_library(name):
    return run("c++", f"-print-file-name={name}", check=True).stdout.strip()


@pytest.fixture(params=["shared", "archive"])
def defined(request):
    return functions(LIBRARY, "--dynamic") if request.param == "shared" else functions(ARCHIVE)


def test_every_heap_function_of_glibc_is_replaced(defined):
    family = re.compile(r"(__libc_)?(c?free(_sized|_aligned_sized)?|(m|c|re|v|pv|aligned_)alloc|"
                        r"reallocarray|(posix_)?memalign|mall(opt|info2?)|malloc_\w+)")
    # This one is private to glibc, and calls realloc.
    wanted = set(filter(family.fullmatch, functions(system_library("libc.so.6"), "--dynamic")))
    wanted.discard("__libc_reallocarray")
    assert len(wanted) >= 26
    assert (wanted | {"free_sized", "free_aligned_sized"}) - defined == set()


def test_all_twenty_operators_are_replaced(defined):
    runtime = functions(system_library("libstdc++.so"), "--dynamic")
    wanted = {name for name in runtime if re.match("_Z(nw|na|dl|da)", name)}
    assert len(wanted) == 20
    assert wanted - defined == set()


def test_the_library_needs_only_libc():
    needed = re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "-d", LIBRARY, check=True).stdout)
    parts_of_glibc = ("libc.so", "libdl.so", "libpthread.so", "ld-linux")
    assert "libc.so.6" in needed
    assert [name for name in needed if not name.startswith(parts_of_glibc)] == []


@pytest.mark.parametrize("linkage, owner", [
    ("plain", "libc.so.6"), ("shared", "libsumac.so"), ("archive", "through-libc-archive")])
def test_a_program_that_never_names_malloc_keeps_sumac(linkage, owner):
    """Meson links with --as-needed."""
    result = run(PROGRAMS / f"through-libc-{linkage}", check=True)
    assert Path(result.stdout).name.startswith(owner)


def test_the_archive_leaves_a_c_program_without_the_cxx_runtime():
    assert "libstdc++" not in run("readelf", "-d", PROGRAMS / "c-archive", check=True).stdout
