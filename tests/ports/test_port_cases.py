"""Each case of tests/shim that works on the port's glibc works on Sumac there."""

import pytest
from port import EMULATOR, NAME, on_sumac
from support import BUILD, run

PROGRAMS = BUILD / "tests" / "shim"
SKIPPED = 77
HEAP_ERRORS = ("a_wrong_size_given_to_delete", "blocks_freed_by_the_wrong_family")


def cases():
    for program in ["c-plain"] + ["operators-plain"] * (NAME != "old-glibc"):
        for case in run(*EMULATOR, PROGRAMS / program, check=True).stdout.split():
            yield pytest.param(PROGRAMS / program, case, id=case)


@pytest.mark.parametrize("heap, options", [("fast", "track=0"), ("tracked", "track=1")])
@pytest.mark.parametrize("program, case", cases())
def test_case(program, case, heap, options, tmp_path):
    def play(heap, words):
        return run("timeout", "-s", "KILL", "120", "env", f"CASE_HEAP={heap}",
                   f"SUMAC_CONTROL_DIR={tmp_path}", *words, program, case,
                   cwd=tmp_path, timeout=None)

    if heap == "tracked" and case.startswith(HEAP_ERRORS):
        pytest.skip("tracking is there to report this")
    if EMULATOR and any(word in case for word in ("out_of_mappings", "full_heap", "_limit")):
        pytest.skip("qemu shares the limit on mappings, and ignores those on memory")
    if EMULATOR and case.startswith("reused_descriptors"):
        options += ",control=0"  # qemu itself aborts if a threaded program's child starts a thread
    result = play(heap, on_sumac(options))
    if result.returncode == SKIPPED:
        pytest.skip(result.stderr)
    if result.returncode and (on_glibc := play("glibc", EMULATOR)).returncode:
        pytest.skip(f"it fails on glibc's own malloc too: {on_glibc.stderr}")
    # A case may start one of this machine's own programs, which cannot load the port's library.
    complaints = [line for line in result.stderr.splitlines() if "cannot be preloaded" not in line]
    assert (result.returncode, complaints) == (0, [])
