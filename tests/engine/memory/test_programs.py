"""What whole programs that use the engine print: misuse reports, dumps and compile errors."""

import os
import re
import resource
import signal
from pathlib import Path

import pytest
from support import BUILD, COMMAND, SOURCE, environment, line_of, run

HERE = Path(__file__).parent
PROGRAMS = BUILD / "tests" / "engine"
EXAMPLE = BUILD / "examples" / "router" / "hooks"
TRACKING = "track=1,control=0"
SCRATCH = ["temp", "stack", "solver"]

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # some programs abort on purpose

needs_command = pytest.mark.skipif(not COMMAND.exists(), reason="the command finds the lines")
needs_asan = pytest.mark.skipif(not (PROGRAMS / "memory-misuse-asan").exists(),
                                reason="AddressSanitizer is not available in this build")


def misuse(mistake, slot, options="", program="memory-misuse"):
    env = environment(options, preload=False, ASAN_OPTIONS="detect_leaks=0")
    return run(PROGRAMS / program, mistake, slot, env=env)


def line_after(label, report):
    """The first line of misuse.c that a report gives after a label."""
    return int(re.search(rf"{label}.*?misuse\.c:(\d+)", report, re.DOTALL)[1])


def marked(marker):
    return line_of(HERE / "misuse.c", f"/* {marker} */")


@pytest.mark.parametrize("slot", SCRATCH + ["heap", "debug", "frame"])
def test_correct_use_is_silent(slot):
    result = misuse("nothing", slot, TRACKING)
    assert (result.returncode, result.stderr) == (0, "")


REPORTS = [
    *[("wrong_size", slot, f"wrong size: the {slot} block .* has 100 bytes, not 104",
       {"allocated at": "MADE", "noticed at": "FREED"}) for slot in SCRATCH + ["heap"]],
    ("wrong_size", "debug", "wrong size: the debug block", {"noticed at": "FREED"}),
    *[("wrong_thread", slot, f"wrong thread or allocator: .* {slot} memory",
       {"allocated at": "MADE", "noticed at": "FREED"}) for slot in ["temp", "stack"]],
    *[("twice", slot, f"not a live {slot} block", {"noticed at": "FREED"}) for slot in SCRATCH],
    ("out_of_order", "stack", "out of order: stack block .* of 100 bytes",
     {"allocated at": "MADE", "newest block was allocated at": "NEWER", "noticed at": "FREED"}),
    ("stale_mark", "stack", "stale mark", {"noticed at": "RELEASED"}),
    ("foreign_mark", "stack", "mark is another thread's", {"noticed at": "RELEASED"}),
    ("past_the_frame", "temp", "100 bytes is still alive at the end of the frame",
     {"allocated at": "MADE", "noticed at": "ENDED"}),
    ("write_in_next_frame", "frame", "after the frame: .* of 100 bytes was changed at offset 42",
     {"allocated at": "MADE", "noticed at": "VERIFIED"}),
    ("write_after_release", "frame", "write after the frame", {"allocated at": "MADE"}),
    ("write_after_three_frames", "frame", "after the frame: .* of 100 bytes .* at offset 3",
     {"allocated at": "MADE", "noticed at": "CAUGHT"}),
    ("bad_frame_count", "frame", "from 1 to 8 frames, not 0", {"noticed at": "COUNTED"}),
    ("past_sleep", "temp", "still alive when its thread goes to sleep",
     {"allocated at": "MADE", "noticed at": "SLEPT"}),
    ("past_the_thread", "temp", "still alive when its thread quits", {"allocated at": "MADE"}),
]


@needs_command
@pytest.mark.parametrize("mistake, slot, message, sites", REPORTS,
                         ids=[f"{row[0]}-{row[1]}" for row in REPORTS])
def test_a_logged_mistake_is_reported_once_with_its_sites_and_does_no_harm(
        mistake, slot, message, sites):
    result = misuse(mistake, slot, TRACKING + ",on_error=log")
    assert result.returncode == 0, result.stderr
    assert len(re.findall(message, result.stderr)) == 1, result.stderr
    assert {label: line_after(label, result.stderr) for label in sites} == {
        label: marked(marker) for label, marker in sites.items()}
    assert slot == "heap" or result.stdout == "in use: 0\n"


@pytest.mark.parametrize("option", ["fill=0", "fill_limit=16"])
def test_frame_memory_that_was_not_filled_is_not_taken_for_written(option):
    assert misuse("nothing", "frame", f"{TRACKING},{option}").stderr == ""


def test_a_mistake_can_abort():
    result = misuse("out_of_order", "stack", TRACKING + ",on_error=abort")
    assert result.returncode == -signal.SIGABRT and "out of order" in result.stderr


@pytest.mark.parametrize("mistake, slot", [("twice", slot) for slot in SCRATCH] + [
    ("wrong_thread", "temp"), ("wrong_thread", "stack"), ("foreign_mark", "stack")])
def test_without_tracking_an_invalid_free_is_refused_and_says_how_to_find_it(mistake, slot):
    result = misuse(mistake, slot)
    assert (result.returncode, result.stdout) == (0, "in use: 0\n")
    assert "SUMAC_OPTIONS=track=1" in result.stderr


def test_without_tracking_a_bad_count_of_frames_is_refused_with_a_message():
    result = misuse("bad_frame_count", "frame")
    assert (result.returncode, result.stdout) == (0, "in use: 0\n")
    assert re.findall(r"(\w+): frame memory lasts from 1 to 8 frames, not (\d)", result.stderr) == [
        ("sumac_frame_alloc_for", "0"), ("sumac_frame_allocator_for", "9")]


def test_without_tracking_a_free_out_of_order_does_no_harm():
    result = misuse("out_of_order", "stack")
    assert (result.returncode, result.stdout, result.stderr) == (0, "in use: 0\n", "")


@needs_asan
@pytest.mark.parametrize("mistake, slot", [
    ("write_after_mark", "stack"), ("write_in_next_frame", "frame"),
    *[(mistake, slot) for slot in SCRATCH + ["frame"] for mistake in [
        "write_after_release", "write_past_the_end", "write_into_the_next",
        "write_past_a_resized_block"]]])
def test_address_sanitizer_catches_writes_outside_live_scratch(mistake, slot):
    result = misuse(mistake, slot, program="memory-misuse-asan")
    assert result.returncode != 0 and "use-after-poison" in result.stderr, result.stderr


@needs_asan
def test_address_sanitizer_lets_a_block_live_for_its_frames_and_no_longer():
    result = misuse("write_after_three_frames", "frame", program="memory-misuse-asan")
    assert result.stderr.startswith("the last frame") and "use-after-poison" in result.stderr


@needs_asan
@pytest.mark.parametrize("slot", SCRATCH + ["frame"])
def test_address_sanitizer_accepts_correct_use(slot):
    result = misuse("nothing", slot, program="memory-misuse-asan")
    assert (result.returncode, result.stderr) == (0, "")


def dump_of(tmp_path, source, *argv):
    """The (line, size) of each block from one source file that a program leaves."""
    dump = tmp_path / "leaks.txt"
    run(*argv, env=environment(f"{TRACKING},on_error=log,dump_at_exit={dump}", preload=False,
                               ASAN_OPTIONS="detect_leaks=0"))
    rows = [line.split("\t") for line in dump.read_text().splitlines()]
    return [(int(row[1]), int(row[2])) for row in rows if row[0].endswith(source)]


@needs_command
@pytest.mark.parametrize("slot", SCRATCH + ["heap", "debug", "frame"])
def test_a_dump_gives_the_games_line_for_each_kind_of_call(tmp_path, slot):
    leaks = [(marked("MADE"), 100), (marked("BUFFER"), 201), (marked("REMEMBERED"), 302 + 16),
             (marked("ALIGNED"), 403 + 64)]
    assert dump_of(tmp_path, "misuse.c", PROGRAMS / "memory-misuse", "leak", slot) == (
        [] if slot in ["debug", "frame"] else leaks)


@needs_command
@pytest.mark.parametrize("slot", ["temp", "stack"])
def test_scratch_that_went_with_its_thread_is_in_no_dump(tmp_path, slot):
    rows = dump_of(tmp_path, "misuse.c", PROGRAMS / "memory-misuse", "past_the_thread", slot)
    assert (marked("MADE"), 100) not in rows


@needs_command
def test_a_dump_sees_through_the_cpp_header(tmp_path):
    source = HERE / "test_cpp.cpp"
    assert dump_of(tmp_path, source.name, PROGRAMS / "test-memory-cpp", "leak") == [
        (line_of(source, "/* CLASS */"), 501), (line_of(source, "/* STL */"), 602)]


def test_deleting_a_placement_only_object_aborts():
    result = run(PROGRAMS / "test-memory-cpp", "delete")
    assert result.returncode == -signal.SIGABRT
    assert "Embedded is placement-only" in result.stderr


def test_the_wrong_class_macro_does_not_compile_even_without_exceptions():
    result = run(*os.environ.get("CXX", "c++").split(), "-std=c++17", "-fsyntax-only",
                 "-fno-exceptions", "-I", SOURCE / "include", "-xc++", "-", input="""
        #include <sumac/memory.hpp>
        struct A { SUMAC_CLASS_ALLOCATOR(A, SUMAC_SLOT_HEAP); virtual ~A(); };
        struct B { SUMAC_VIRTUAL_CLASS_ALLOCATOR(B, SUMAC_SLOT_HEAP); };""")
    errors = [line for line in result.stderr.splitlines() if "error:" in line]
    assert all("SUMAC_VIRTUAL_CLASS_ALLOCATOR" in error for error in errors)
    assert "with virtual functions needs" in result.stderr
    assert "needs a virtual destructor" in result.stderr


@pytest.mark.skipif(not EXAMPLE.exists(), reason="the example needs Lua and SDL2")
def test_the_example_shows_each_librarys_memory_under_its_tag():
    result = run(EXAMPLE, env=environment("control=0", preload=False))
    assert (result.returncode, result.stderr) == (0, "")
    playing, after = [
        {name: (int(live), int(peak)) for name, live, peak
         in re.findall(r"^  ([a-z ]+?) +(\d+) +(\d+)", table, re.MULTILINE)}
        for table in result.stdout.split("after quitting")]
    counted, collections = map(int, re.search(r"counts (\d+) .* off (\d+)", result.stdout).groups())
    assert playing["lua"][0] == counted and collections > 0
    assert playing["sdl"][0] > 320 * 240 * 4
    assert after["lua"][0] == 0 and after["sdl"][0] < 1000


@needs_command
@pytest.mark.parametrize("level", ["leaks", "full"])
@pytest.mark.parametrize("mistake, slot", [
    *[("lose_and_exit", slot) for slot in SCRATCH],
    *[("lose_and_end_frame", slot) for slot in SCRATCH + ["frame"]]])
def test_dead_scratch_memory_holds_nothing(mistake, slot, level):
    result = misuse(mistake, slot, f"track={level},leak_check=lost,dump_at_exit=-")
    sizes = [row.split("\t")[2] for row in result.stdout.splitlines() if "\t" in row]
    assert (sizes.count("77"), sizes.count("88")) == (100, 0)
