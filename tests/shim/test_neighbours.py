"""Sumac beside other preloads, and under launchers that change their user or namespaces."""

import os
from pathlib import Path

import pytest
from shim.case_list import MODES, PROGRAMS, assert_passed, run_case
from support import LIBRARY, WRAPPABLE_LIBRARY, environment, run

# Between them these start threads, fork, load plugins and use every size of block.
CASES = ["blocks_outlive_their_plugins", "children_of_a_thread_have_their_own_copies",
         "realloc_keeps_contents_growing_and_shrinking"]
INSTALLED = ["faketime/libfaketime.so.1", "faketime/libfaketimeMT.so.1",
             "fakechroot/libfakechroot.so", "libfakeroot/libfakeroot-sysv.so",
             "mangohud/libMangoHud_*.so"]

both_modes = pytest.mark.parametrize("heap", MODES)


def installed(pattern):
    found = sorted(Path("/usr/lib").glob(f"{os.uname().machine}-linux-gnu/{pattern}"))
    if not found:
        pytest.skip(f"{pattern} is not installed")
    # Each release of MangoHud has one of these, which wraps dlsym.
    return next((path for path in found if path.stem.endswith(("_dlsym", "_shim"))), found[0])


def run_beside(neighbour, order, heap, directory):
    program = "c-shared" if order == "linked" else "c-plain"
    preload = {"linked": neighbour, "before": f"{neighbour}:{LIBRARY}",
               "after": f"{LIBRARY}:{neighbour}"}[order]
    # With fakechroot, $ORIGIN does not find the plugin, on glibc either.
    for case in CASES["fakechroot" in str(neighbour):]:
        assert_passed(run_case(program, case, heap, directory, preload))


every_order = pytest.mark.parametrize("order", ["linked", "before", "after"])


@both_modes
@every_order
@pytest.mark.parametrize("pattern", INSTALLED)
def test_beside_a_real_preload(pattern, order, heap, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("FAKETIME", "-15d")
    run_beside(installed(pattern), order, heap, tmp_path_factory.mktemp("real"))


@both_modes
@every_order
@pytest.mark.parametrize("name", ["overlay", "recorder"])
def test_beside_a_preload_that_wraps_dlsym_or_allocates(name, order, heap, tmp_path_factory):
    run_beside(PROGRAMS / f"lib{name}.so", order, heap, tmp_path_factory.mktemp("made"))


@both_modes
def test_a_host_on_glibc_opens_the_library_with_deepbind(heap):
    result = run(PROGRAMS / "host", LIBRARY, env=environment(MODES[heap], preload=False))
    assert (result.returncode, result.stderr) == (0, "")


@both_modes
def test_a_handler_allocates_at_every_system_call_of_a_fork(heap, tmp_path_factory):
    assert_passed(run_case("c-plain", "a_program_with_an_allocating_handler_forks", heap,
                           tmp_path_factory.mktemp("fork"),
                           f"{WRAPPABLE_LIBRARY}:{PROGRAMS}/libsignaller.so"))


@both_modes
@pytest.mark.parametrize("launcher", [
    "unshare --user", "unshare --map-root-user --pid --fork",
    "setpriv --reuid=65534 --regid=65534 --clear-groups"])
def test_a_launcher_changes_its_user_or_namespaces(launcher, heap, tmp_path_factory):
    if run(*launcher.split(), "true").returncode != 0:
        pytest.skip(f"this user may not run {launcher}")
    env = environment(MODES[heap], SUMAC_CONTROL_DIR=str(tmp_path_factory.mktemp("launch")))
    result = run(*launcher.split(), "echo", "played", env=env)
    assert (result.returncode, result.stdout) == (0, "played\n"), result.stderr


@both_modes
def test_a_library_with_its_own_thrd_create_keeps_its_result_codes(heap, tmp_path):
    env = environment(MODES[heap], preload=False, SUMAC_CONTROL_DIR=str(tmp_path),
                      LD_PRELOAD=f"{LIBRARY}:{PROGRAMS / 'libown-c11.so'}")
    result = run("true", env=env)
    assert (result.returncode, result.stderr) == (42, "")
