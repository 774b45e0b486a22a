"""sumac run: settings, programs that it cannot preload into, launchers and installations."""

import json
import os
import shutil
import signal
from pathlib import Path

import pytest
from puppet.stage import NOBODY, PUPPET, TIDY_GAME, needs_root, rows_of, sizes_in
from support import BUILD, COMMAND, LIBRARY, MAIN_COMMAND, run

SONAME = "libsumac.so.0"


def script(name, text):
    Path(name).write_text(text)
    Path(name).chmod(0o755)
    return f"./{name}"


def compile_or_skip(output, source, *flags):
    Path(output).parent.mkdir(parents=True, exist_ok=True)
    cross = "-m32" in flags and shutil.which("i686-linux-gnu-gcc")
    if run(cross or "cc", "-xc", "-", "-o", output, *flags, input=source).returncode != 0:
        pytest.skip(f"the compiler cannot build with {flags}")


def install(prefix):
    """Lay the command and the library out as meson install does, under another prefix."""
    settings = json.loads((BUILD / "meson-info/intro-buildoptions.json").read_text())
    places = {item["name"]: item["value"] for item in settings}
    command, library = (Path(prefix, os.path.relpath(Path(places["prefix"], places[key]),
                                                     places["prefix"]), name).absolute()
                        for key, name in (("bindir", "sumac"), ("libdir", SONAME)))
    for source, target in ((COMMAND, command), (LIBRARY, library)):
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, target)
    shutil.copy(MAIN_COMMAND, command.parent)
    for probe in LIBRARY.parent.glob("probes/*.so"):
        (library.parent / "sumac0").mkdir(exist_ok=True)
        shutil.copy(probe, library.parent / "sumac0")
    return command, library


def test_the_program_has_the_commands_pid_streams_and_status(stage):
    game = stage.start("", [COMMAND, "run", "--track", "--", PUPPET])
    assert stage.listed() == [game.pid] == [game.process.pid]
    result = stage.sumac("run", "sh", "-c", 'cat; echo "$0|$1" >&2; exit 7', "--track", "a b",
                         input="typed", status=7)
    assert (result.stdout, result.stderr) == ("typed", "--track|a b\n")
    stage.sumac("run", "--track", "--", "sh", "-c", "kill -TERM $$", status=-signal.SIGTERM)


def test_signals_and_descriptors_are_as_without_it(stage):
    probe = ["sh", "-c", "grep -E '^Sig(Blk|Ign)' /proc/self/status; ls /proc/self/fd"]
    assert stage.sumac("run", "--track", "--", *probe).stdout == run(*probe).stdout


@pytest.mark.parametrize("words, parts", [
    (["--set", "trak=1"], ["unknown option 'trak'", "track, "]),
    (["--set", "on_error=explode"], ["'explode'", "abort", "trap"]),
    (["--set", "min_page_size=1K"], ["'1K'", "min_page_size"]),
    (["--set", "track=1,limit=lots"], ["'lots'"]),
    (["--set", "dump_at_exit=missing/leaks.txt"], ["cannot write in missing"]),
    (["--set", "dump_at_exit=."], ["is a directory"]),
    (["--set", "suppressions=missing.txt"], ["missing.txt"]),
    (["--break", "soon"], ["'soon'", "FILE:LINE"]),
    (["--break", ""], ["missing"]),
    (["--trak"], ["--trak", "sumac run --help"])])
def test_a_bad_setting_is_refused_before_the_program_starts(stage, words, parts):
    result = stage.sumac("run", *words, "--", TIDY_GAME, status=2)
    assert result.stdout == "" and all(part in result.stderr for part in parts), result.stderr


def test_bad_inherited_settings_are_refused_too(stage):
    result = stage.sumac("run", TIDY_GAME, env={"options": "trak=1"}, status=2)
    assert result.stderr.count("SUMAC_OPTIONS: unknown option 'trak'") == 1


@pytest.mark.parametrize("setting", ["track", "track=true", " track = ON ", "min_page_size=8mib, "
                                     "track=1", "track=1 limit=1GB", "limit=1 GB,track"])
def test_settings_are_taken_as_people_type_them(stage, setting):
    game = stage.start("track=0", [COMMAND, "run", "--set", setting, PUPPET])
    assert stage.listed() == [game.pid]


@pytest.mark.parametrize("name", ["my leaks.txt", "it's, here.txt", "lëaks\".txt"])
def test_a_file_is_named_from_where_the_command_ran(stage, name, monkeypatch):
    os.mkdir("100%p, a=b")
    monkeypatch.chdir("100%p, a=b")
    launcher = script("start.sh", f'#!/bin/sh\ncd /\nexec "{TIDY_GAME}" "$@"\n')
    stage.sumac("run", "--track", "--set", f"dump_at_exit={name}", "--", launcher, "array")
    assert sizes_in(name) == [256]


def test_help_lists_the_librarys_options(stage):
    text = stage.sumac("run", "--help").stdout
    assert all(word in text for word in ("--gdb", "min_page_size", "leak_exit_code"))


def test_a_program_that_cannot_run_is_explained(stage):
    Path("data").write_text("")
    script("game", "#!/bin/sh\n")
    script("orphan", "#!/nonexistent/sh\n")
    script("windows", "#!/bin/sh\r\n")
    script("game.exe", "MZ\x90\0\3\0")
    for program, status, part in (("nonexistent", 127, "no program 'nonexistent'"),
                                  ("game", 127, "Put ./"), ("./nonexistent", 127, "No such file"),
                                  ("./data", 126, "Permission denied"), ("./", 126, "directory"),
                                  ("./orphan", 127, "/nonexistent/sh"),
                                  ("./windows", 127, "Windows line"),
                                  ("./game.exe", 126, "Windows program")):
        assert part in stage.sumac("run", "--", program, status=status).stderr
    assert "missing" in stage.sumac("run", "--track", "--", status=2).stderr
    assert "--track=leaks" in stage.sumac("run", "--track", "leaks", "--", "sh", status=2).stderr


@pytest.mark.parametrize("flag", ["-static", "-static-pie"])
def test_a_static_program_is_explained(stage, flag):
    compile_or_skip("game", "int main(void) { return 0; }", "-fPIE", flag)
    assert "statically linked" in stage.sumac("run", "./game", status=126).stderr


def test_another_architecture_is_explained(stage):
    data = bytearray(TIDY_GAME.read_bytes())
    data[18:20] = (40).to_bytes(2, "little")
    Path(script("game", "")).write_bytes(data)
    assert "built for 32-bit ARM" in stage.sumac("run", "./game", status=126).stderr


@needs_root
@pytest.mark.parametrize("mode, word", [(0o4755, "setuid"), (0o2755, "setgid")])
def test_a_privileged_program_is_explained(stage, mode, word):
    if os.statvfs(".").f_flag & os.ST_NOSUID:
        pytest.skip("setuid has no effect here")
    shutil.copy(TIDY_GAME, "game")
    os.chown("game", NOBODY, NOBODY)
    os.chmod("game", mode)
    assert word in stage.sumac("run", "./game", status=126).stderr


def test_an_existing_preload_is_kept_behind_sumac(stage):
    others = {"LD_PRELOAD": f"libm.so.6 {LIBRARY}:libdl.so.2"}
    first, *rest = stage.sumac("run", "printenv", "LD_PRELOAD", env=others).stdout.split(":")
    assert first.endswith(SONAME) and rest == ["libm.so.6", "libdl.so.2\n"]


def test_steams_launch_option_reaches_the_game(stage):
    """%command% is a chain of programs that wait, each with a "--", then the game's script."""
    shutil.copy(shutil.which("timeout"), "reaper")
    launcher = script("start game.sh", f'#!/bin/bash\ncd "$(dirname "$0")"\n"{PUPPET}"\nexit\n')
    game = stage.start("", [COMMAND, "run", "--track", "--", "./reaper", "--", "100", "env", "--",
                            launcher])
    assert len(stage.listed()) == 3
    assert str(game.pid) in stage.sumac("flag").stdout
    game.do("leak", 1, 70)
    stage.sumac("dump", "leaks.txt")
    assert sizes_in("leaks.txt") == [70] and game.end() == 0


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_a_launcher_passes_on_only_the_games_leak_status(stage, shell):
    launcher = script("start.sh", f'#!/bin/{shell} -e\nls / | sort >/dev/null\n"{TIDY_GAME}" "$@"\n'
                                  'exit\n')
    words = ["run", "--track", "--set", "leak_exit_code=23", "--", launcher]
    assert stage.sumac(*words).stdout == "played\n"
    assert stage.sumac(*words, "array", status=23).stdout == "played\n"


@pytest.mark.parametrize("prefix", ["opt", "My Games/sumac: $HOME"])
def test_an_installation_works_under_any_prefix(stage, prefix):
    command, library = install(prefix)
    os.symlink(command, "link")
    plain = {"PATH": "/usr/bin:/bin"}
    maps = stage.sumac("run", "cat", "/proc/self/maps", command="./link", env=plain)
    (loaded,) = {line.split(None, 5)[5] for line in maps.stdout.splitlines() if SONAME in line}
    assert Path(loaded).read_bytes() == library.read_bytes() and maps.stderr == ""
    assert (loaded == str(library)) == (prefix == "opt")
    stage.sumac("run", "--track", "--set", "dump_at_exit=leaks.txt", "--", TIDY_GAME, "array",
                command=command)
    assert rows_of("leaks.txt")[0][0].endswith("tidy_game.cpp")
    library.unlink()
    assert "cannot find" in stage.sumac("run", "true", command=command, status=126).stderr
    command.with_name(MAIN_COMMAND.name).unlink()
    assert "Install Sumac again" in stage.sumac("ps", command=command, status=126).stderr


def test_a_preloaded_library_finds_the_command_of_its_prefix(stage):
    _, library = install("opt")
    env = stage.environment("track=1,dump_at_exit=leaks.txt", LD_PRELOAD=str(library))
    assert run(TIDY_GAME, "array", env=env | {"PATH": "/nonexistent"}).stderr == ""
    assert rows_of("leaks.txt")[0][0].endswith("tidy_game.cpp")


def test_a_32_bit_game_gets_the_32_bit_library_even_through_a_launcher(stage):
    """A library that prints a marker stands in for the real one."""
    command, _ = install("opt")
    compile_or_skip("game", "int main(void) { return 0; }", "-m32")
    if run("./game").returncode != 0:
        pytest.skip("32-bit programs do not run here")
    assert "32-bit x86" in stage.sumac("run", "./game", command=command, status=126).stderr
    compile_or_skip(f"opt/lib/i386-linux-gnu/{SONAME}", "int puts(const char *);"
                    '__attribute__((constructor)) static void mark(void) { puts("32-bit"); }',
                    "-m32", "-shared", "-fPIC")
    launcher = script("start.sh", "#!/bin/sh\ngrep -q libsumac /proc/$$/maps && ./game\n")
    for program in ("./game", launcher):
        result = stage.sumac("run", program, command=command)
        assert (result.stdout, result.stderr) == ("32-bit\n", "")
