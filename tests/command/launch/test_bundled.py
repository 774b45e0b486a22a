"""The command, in a launcher whose loader variables name the game's own old libraries."""

import os

import pytest
from puppet.stage import PUPPET, rows_of
from support import COMMAND, run

SONAMES = ["libglib-2.0.so.0", "libz.so.1", "libelf.so.1", "libdw.so.1", "liblzma.so.5",
           "libncursesw.so.6"]


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    """Libraries that have none of their namesakes' functions, and a game that needs one."""
    folder = tmp_path_factory.mktemp("bundle")
    run("cc", "-xc", "-", "-c", "-fPIC", "-o", folder / "old.o", check=True,
        input="int bundled(void) { return 42; }")
    for name in SONAMES:
        run("cc", "-shared", folder / "old.o", f"-Wl,-soname,{name}", "-o", folder / name,
            check=True)
    run("cc", "-xc", "-", "-xnone", folder / SONAMES[0], "-o", folder / "game", check=True,
        input="int bundled(void); int main(void) { return bundled(); }")
    return folder


@pytest.fixture(params=["LD_LIBRARY_PATH", "LD_PRELOAD"])
def launcher(request, bundle):
    """The variable that the launcher sets."""
    files = ":".join(str(bundle / name) for name in SONAMES)
    return {request.param: files if request.param == "LD_PRELOAD" else str(bundle)}


def test_the_game_starts_with_its_own_libraries(stage, bundle, launcher):
    assert stage.sumac("run", bundle / "game", env=launcher, status=42).stderr == ""


def test_the_game_gets_its_environment_in_order_with_only_sumacs_additions(stage, launcher):
    env = {"LD_BIND_NOW": "", **stage.environment(**launcher), "LD_OTHER": "a=b c", "LAST": "1"}
    listing = run(COMMAND, "run", "env", "-0", env=env).stdout.split("\0")[:-1]
    seen = dict(entry.split("=", 1) for entry in listing)
    assert seen.pop("LD_PRELOAD").partition(":")[2] == env.pop("LD_PRELOAD", "")
    for name in ("SUMAC_COMMAND", "SUMAC_RUN", "SUMAC_SERVER"):
        env.pop(name, None)
        seen.pop(name, None)
    assert list(seen.items()) == list(env.items())


def test_dumps_from_outside_and_inside_have_lines(stage, launcher):
    game = stage.leaky(argv=[COMMAND, "run", PUPPET], env=launcher)
    stage.sumac("dump", game.pid, "outside.txt", env=launcher)
    assert game.do("dump", 0, "inside.txt") == 0
    for name in ("outside.txt", "inside.txt"):
        assert [os.path.basename(row[0]) for row in rows_of(name)] == ["puppet.c"] * 3


def test_gdb_does_without_the_games_libraries_and_can_change_them(stage, bundle):
    commands = "set environment LD_LIBRARY_PATH /nonexistent\nrun\n"
    output = stage.sumac("run", "--gdb", bundle / "game", env={"LD_LIBRARY_PATH": str(bundle)},
                         input=commands).stdout
    assert output.index(f"exited with code 0{42:o}") < output.index(f"code 0{127:o}"), output
