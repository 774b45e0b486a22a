"""An installed Sumac finds a leak, and games build against it in each supported way."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from support import SOURCE, line_of

CONSUMER = Path(__file__).parent / "consumer"
I386_COMPILER = "i686-linux-gnu-gcc"


def assert_finds_the_leak(dump, source):
    rows = [row.split("\t") for row in dump.splitlines()]
    assert [(int(row[1]), int(row[2])) for row in rows if Path(row[0]).name == source] == [
        (line_of(CONSUMER / source, "/* LEAK */"), 4321)], dump


def assert_games_work(install, directory, *names):
    for name in names:
        assert_finds_the_leak(install.run(directory / name), name.removesuffix("-static") + ".c")


def pkg_config(install, *words):
    moved = ["--define-variable=prefix=" + str(install.prefix).replace(" ", "\\ ")]
    return shlex.split(install.run("pkg-config", *moved * install.is_moved, *words))


@pytest.mark.parametrize("compiler", ["cc", I386_COMPILER])
def test_flag_play_and_dump_finds_the_leak(install, tmp_path, compiler):
    if compiler == I386_COMPILER and "SUMAC_TEST_LIB32" not in os.environ:
        pytest.skip("it needs the 32-bit library, so tests/package/full runs it")
    install.run(compiler, "-g", CONSUMER / "leaky.c", "-o", tmp_path / "game")
    with subprocess.Popen([install.command, "run", "--track", "--gpu", "--lua", "--",
                           tmp_path / "game"], text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=install.env) as game:
        def play():
            print(file=game.stdin, flush=True)
            assert game.stdout.readline() == "played\n"

        assert game.stdout.readline() == "ready\n"
        # It is a copy if the prefix cannot be named in LD_PRELOAD.
        maps = Path(f"/proc/{game.pid}/maps").read_text().splitlines()
        loaded = next(Path(line.split(None, 5)[5]) for line in maps if "/libsumac.so" in line)
        assert loaded.read_bytes() in [library.read_bytes()
                                       for library in install.prefix.glob("lib*/**/libsumac.so.0")]
        assert all(f"/libsumac-{name}.so" in str(maps) for name in ("gl", "vulkan", "lua"))
        play()
        install.run("sumac", "flag", game.pid)
        play()
        assert_finds_the_leak(install.run("sumac", "dump", game.pid, "-"), "leaky.c")
        install.run("sumac", "snapshot", game.pid, tmp_path / "saved")
    assert game.returncode == 0
    assert "leaky.c" in install.run("sumac", "report", "--format", "html", tmp_path / "saved")


def test_every_part_has_one_version(install):
    (version,) = set(pkg_config(install, "--modversion", "sumac", "sumac-engine"))
    assert install.run("sumac", "--version") == f"sumac {version}\n"
    assert (install.libdir / f"libsumac.so.{version}").exists()
    assert (SOURCE / "debian" / "changelog").read_text().startswith(f"sumac ({version})")


@pytest.mark.parametrize("name, package", [("linked", "sumac"), ("engine", "sumac-engine")])
@pytest.mark.parametrize("kind", ["shared", "static"])
def test_a_game_builds_through_pkg_config(install, tmp_path, name, package, kind):
    if kind == "shared":
        flags = [*pkg_config(install, "--cflags", "--libs", package),
                 f"-Wl,-rpath,{install.libdir}"]
    else:
        flags = ["-Wl,-Bstatic", *pkg_config(install, "--cflags", "--libs", "--static", package),
                 "-Wl,-Bdynamic"]
    install.run("cc", "-g", "-O2", CONSUMER / f"{name}.c", "-o", tmp_path / name,
                "-Wl,--as-needed", *flags)
    assert ("libsumac" in install.run("readelf", "-d", tmp_path / name)) == (kind == "shared")
    assert_games_work(install, tmp_path, name)


@pytest.mark.skipif(not shutil.which("cmake"), reason="cmake is not installed")
def test_a_game_builds_through_cmake(install, tmp_path):
    install.run("cmake", "-S", CONSUMER, "-B", tmp_path, "-GNinja", "-DCMAKE_BUILD_TYPE=Debug",
                f"-DCMAKE_PREFIX_PATH={install.prefix}")
    install.run("cmake", "--build", tmp_path)
    assert_games_work(install, tmp_path, "linked", "engine", "linked-static", "engine-static")
    assert "sumac_flag_current_allocs" in install.run("nm", "-D", tmp_path / "engine-static")


def test_every_installed_header_compiles_alone_in_strict_c(install):
    install.run("cc", "-std=c11", "-pedantic", "-Wall", "-Wextra", "-Werror", "-fsyntax-only",
                *pkg_config(install, "--cflags", "sumac"),
                *(install.prefix / "include" / "sumac").glob("*.h"))


def test_the_engine_can_be_loaded_by_its_path_alone(install):
    assert "not found" not in install.run("ldd", install.libdir / "libsumac-engine.so")


def test_gdb_takes_the_installed_extension(install):
    (extension,) = install.prefix.glob("share/sumac/*.py")
    assert "sumac block --" in install.run("gdb", "-nx", "-batch", "-x", extension, "-ex",
                                           "help sumac")
    if install.is_moved:  # it was made for /usr or /usr/local
        root = next(parent for parent in install.prefix.parents if (parent / "etc").exists())
        loader = (root / "etc/gdb/gdbinit.d/sumac.py").read_text()
        assert f'"source /{extension.relative_to(root)}"' in loader
