"""Games in Steam's container, and in pid namespaces of their own as under Flatpak."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from probes.probed import PROGRAMS, needed
from puppet import snapshot_file as file
from puppet.snapshot_file import Snapshot
from puppet.stage import PUPPET, eventually, rows_of, sizes_in
from support import run
from test_run import SONAME, compile_or_skip, install

CONTAINER = Path(__file__).parent / "steam-container"
BOX = ["bwrap", "--dev-bind", "/", "/", "--die-with-parent"]
BOXED_PUPPET = [*BOX, "--unshare-pid", "--proc", "/proc", "--setenv", "SUMAC_OPTIONS", "track=1",
                PUPPET]
GAME = """#include <stdio.h>
#include <stdlib.h>
void *runtime_leak(void);
int main(int count, char **arguments) {
    void *volatile kept[] = {malloc(77), runtime_leak()};
    kept[0] = malloc(99);
    if (count > 1 && *arguments[1] == 'w') return puts("0") < 0 || fflush(stdout) || getchar() > 0;
    if (count > 1) ((char *)kept[0])[99] = 1, free(kept[0]);
}
"""


@pytest.fixture(autouse=True)
def bubblewrap():
    if run(*BOX, "--unshare-pid", "--proc", "/proc", "true").returncode != 0:
        pytest.skip("namespaces are not allowed")


@pytest.fixture(params=["alone", "with the 32-bit library"])
def steam(stage, request):
    """The words that start ./game from a launch option, with Sumac installed in /usr/local."""
    command, _ = install("prefix")
    if request.param != "alone":
        compile_or_skip(f"prefix/lib32/{SONAME}", "", "-m32", "-shared", "-nostdlib")
    Path("game.c").write_text(GAME)
    Path("runtime").mkdir()
    Path("runtime.c").write_text("#include <stdlib.h>\n"
                                 "void *runtime_leak(void) { return malloc(88); }\n")
    run("cc", "-g", "-shared", "-fPIC", "runtime.c", "-o", "runtime/libreal.so", check=True)
    run("cc", "-g", "-w", "game.c", "-o", "game", "-Lruntime", "-lreal",
        "-Wl,-rpath,/usr/local/runtime", check=True)
    # Runtimes are full of absolute links.
    Path("runtime/libreal.so").rename("runtime/libreal.so.1")
    Path("runtime/libreal.so").symlink_to("/usr/local/runtime/libreal.so.1")

    def words(*options, arguments=(), game="./game"):
        return [*BOX, "--ro-bind", "prefix", "/usr/local", "--cap-add", "ALL",
                "--setenv", "RUNTIME", os.path.abspath("runtime"),
                f"/usr/local/{command.parent.name}/sumac", "run", *options, "--",
                CONTAINER, game, *arguments]
    return words


def sites_in(*paths):
    return {size: (Path(name).name, line)
            for path in paths for name, line, size, _ in rows_of(path)}


def test_an_exit_dump_has_lines_and_suppressions(stage, steam):
    Path("rules").write_text("function: runtime_leak\n")
    result = run(*steam("--track", "--set", "dump_at_exit=leaks,suppressions=rules"),
                 env=stage.environment())
    assert result.returncode == 0, result.stderr
    sites = sites_in(*Path().glob("leaks*"))
    assert (sites[77], sites[99]) == (("game.c", 5), ("game.c", 6)) and 88 not in sites


def test_it_breaks_on_a_line(stage, steam):
    result = run(*steam("--break", "game.c:6"), env=stage.environment())
    assert "(99 bytes" in result.stderr and "game.c:6" in result.stderr


def test_it_breaks_on_a_line_of_a_library_that_only_the_container_has(stage, steam):
    result = run(*steam("--break", "runtime.c:2"), env=stage.environment())
    assert "(88 bytes" in result.stderr


def test_a_heap_error_has_lines_and_says_how_to_carry_on(stage, steam):
    result = run(*steam("--track", arguments=["overrun"]), env=stage.environment())
    assert all(part in result.stderr for part in ("overrun", "game.c:6", "on_error=log"))


def test_the_command_finds_the_containers_modules_through_the_games_root(stage, steam):
    stage.start("", argv=steam("--track", arguments=["wait"]))
    stage.sumac("dump", "leaks")
    assert sites_in("leaks")[88] == ("runtime.c", 2)


@pytest.mark.parametrize("program, arguments, expected", [
    ("gl_objects-now", ["es"], "GL texture: grass"),
    ("vulkan_game", [], "Vulkan buffer: vertices"),
    ("lua_game-luajit", ["level.lua"], "level.lua")])
def test_the_probes_work_in_the_container(stage, steam, program, arguments, expected):
    shutil.copy(needed(program), "probed")
    shutil.copy(PROGRAMS / "level.lua", ".")
    words = steam("--gpu", "--lua", "--track", "--set", "snapshot_at_exit=saved", game="./probed",
                  arguments=arguments)
    result = run(*words, env=stage.environment(), input="play\n")
    assert result.returncode == 0, result.stderr
    view = "peak" if "lua" in program else "leaks"
    assert expected in "".join(stage.sumac("report", "--view", view, "-n", "all", path).stdout
                               for path in Path().glob("saved*")).replace('"', "")


def is_listening(name):
    return name in Path("/proc/net/unix").read_text()


def test_the_server_is_no_child_of_the_game_and_ends_with_it(stage):
    script = 'echo $SUMAC_SERVER; read -r children </proc/$$/task/$$/children; echo "[$children]"'
    with subprocess.Popen(["sumac", "run", "--track", "--", "sh", "-c", f"{script}; read -r end"],
                          env=stage.environment(), text=True, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as game:
        name = game.stdout.readline().strip()
        assert name and is_listening(name) and game.stdout.readline() == "[]\n"
    eventually(lambda: not is_listening(name))


def test_games_with_one_pid_in_two_namespaces_are_told_apart(stage):
    games = [stage.start("", argv=BOXED_PUPPET) for _ in range(2)]
    assert games[0].pid == games[1].pid
    pids = stage.listed()
    assert [Path(f"/proc/{pid}/exe").samefile(PUPPET) for pid in pids] == [True, True]
    for size, game in enumerate(games, 100):
        game.do("flag")
        game.do("leak", 1, size)
    for pid in pids:
        stage.sumac("dump", pid, f"leaks.{pid}")
    assert sorted(sizes_in(f"leaks.{pid}") for pid in pids) == [[100], [101]]


def test_a_scan_in_another_pid_namespace_is_exact(stage):
    game = stage.start("", argv=BOXED_PUPPET)
    game.do("holders", 1)

    def take():
        stage.sumac("snapshot", "s.sumac")
        return (taken := Snapshot("s.sumac")).process.scan == file.EXACT and taken
    snapshot = eventually(take)
    assert snapshot.text(snapshot.chain(1006)[1].name) == "holder"


def test_a_pid_namespace_that_keeps_the_hosts_proc_counts_its_own_threads(stage):
    game = stage.start("", argv=[word for word in BOXED_PUPPET if word not in ("--proc", "/proc")])
    scans = []
    for _ in range(2):
        assert game.do("snapshot", text="s.sumac") == 0
        scans.append(Snapshot("s.sumac").process.scan)
        game.do("holders", 1)
    assert scans == [file.EXACT, file.APPROXIMATE]
