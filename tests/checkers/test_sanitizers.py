"""A game that is built with a sanitizer keeps every check, however it comes to have Sumac."""

import re
from functools import cache
from pathlib import Path

import pytest
from checking import LINK_SHARED, run_sanitized
from support import BUILD, SOURCE, line_of, run

GAME = Path(__file__).with_name("game.c")
CALLS = ["malloc", "calloc", "realloc", "posix_memalign", "sumac_malloc", "sumac_aligned_alloc",
         "macro"]
ARCHIVE = BUILD / "src/libsumac.a"
LINKAGES = {"shared": LINK_SHARED, "preloaded": LINK_SHARED, "archive": [ARCHIVE],
            "whole-archive": ["-Wl,--whole-archive", ARCHIVE, "-Wl,--no-whole-archive"]}

# gcc's runtimes are shared and clang's are static. Sumac's names come ahead of a shared runtime's
# unless it is linked as a shared library. Its operators do when it is preloaded or linked whole.
ADDRESS = ["gcc address shared", "gcc address archive", "g++ address whole-archive",
           "g++ address preloaded", "clang address shared", "clang++ address archive"]
LEAK = ["gcc leak archive", "clang leak shared"]
THREAD = ["g++ thread archive", "g++ thread preloaded", "clang thread shared"]
MEMORY = ["clang memory shared", "clang memory archive"]


@pytest.fixture(scope="module")
def play(tmp_path_factory):
    folder = tmp_path_factory.mktemp("games")

    @cache
    def compiled(compiler, sanitizer):
        output = folder / f"{compiler}-{sanitizer}.o"
        language = ["-xc++", "-std=c++17", "-fsized-deallocation"] if "++" in compiler else []
        result = run(compiler, *language, "-c", "-g", "-w", f"-fsanitize={sanitizer}",
                     f"-I{SOURCE}/include", GAME, "-o", output)
        assert result.returncode == 0, result.stderr
        return output

    @cache
    def linked(compiler, sanitizer, linkage):
        output = folder / f"{compiler}-{sanitizer}-{linkage}"
        result = run(compiler, f"-fsanitize={sanitizer}", compiled(compiler, sanitizer),
                     *LINKAGES[linkage], "-pthread", "-ldl", "-o", output)
        assert result.returncode == 0, result.stderr
        return output

    def play_game(build, *words, options=""):
        return run_sanitized(linked(*build.split()), *words, options=options,
                             preload="preloaded" in build)

    return play_game


def line_after(label, result):
    """The line of the frame that called the sanitizer, in the stack that follows a label."""
    frame = re.search(rf"{label}.*\n *#0 .*\n *#1 .*?\((\S+)\+(0x\w+)\)", result.stderr)
    assert frame, result.stderr
    place = run("addr2line", "-e", frame[1], frame[2], check=True).stdout
    return int(re.search(r"game\.c:(\d+)|$", place)[1] or 0)


def marked(marker):
    return line_of(GAME, f"/* {marker} */")


@pytest.mark.parametrize("build", ADDRESS + LEAK + THREAD + MEMORY)
def test_a_correct_game_has_no_report(play, build):
    result = play(build)
    assert (result.returncode, result.stdout, result.stderr) == (0, "played\n", "")


@pytest.mark.parametrize("build", ADDRESS)
def test_every_block_has_its_bounds_checked(play, build):
    for call in CALLS:
        assert "heap-buffer-overflow" in play(build, "overrun", call).stderr, call


@pytest.mark.parametrize("build", ["gcc address archive", "g++ address preloaded"])
@pytest.mark.parametrize("call", CALLS)
def test_a_use_after_free_is_reported_with_the_games_own_lines(play, build, call):
    result = play(build, "use_after_free", call)
    assert "heap-use-after-free" in result.stderr
    assert line_after("previously allocated by", result) == marked(call)
    assert line_after("freed by", result) == marked("FREED")


@pytest.mark.parametrize("build", ADDRESS)
def test_bad_arguments_reach_the_sanitizer(play, build):
    reports = {"odd_size": "invalid-aligned-alloc-alignment", "overflow": "reallocarray-overflow",
               "odd_alignment": "invalid-allocation-alignment"}
    if "++" in build:
        reports |= {"mismatch": "(operator new [] vs operator delete)",
                    "wrong_size": "new-delete-type-mismatch"}
    for mistake, report in reports.items():
        assert report in play(build, mistake).stderr, mistake


@pytest.mark.parametrize("build", ADDRESS + LEAK)
def test_a_lost_block_is_the_only_leak(play, build):
    for call in ("malloc", "macro"):
        assert "64 byte(s) leaked in 1 allocation(s)" in play(build, "leak", call).stderr, call


@pytest.mark.parametrize("build", THREAD)
def test_thread_sanitizer_sees_races_and_frees(play, build):
    assert "data race" in play(build, "race").stderr
    assert "heap-use-after-free" in play(build, "use_after_free", "sumac_malloc").stderr


@pytest.mark.parametrize("build", MEMORY)
def test_memory_sanitizer_knows_what_is_uninitialised(play, build):
    for call in CALLS:
        reported = "use-of-uninitialized-value" in play(build, "unset", call).stderr
        assert reported == (call != "calloc"), call


@pytest.mark.parametrize("build", [ADDRESS[1], THREAD[1], MEMORY[0]])
def test_a_request_for_tracking_is_answered_once(play, build):
    result = play(build, options="track=1")
    assert (result.returncode, result.stdout) == (0, "played\n")
    assert re.fullmatch(r"sumac: a sanitizer has this program's heap.*\n", result.stderr)
