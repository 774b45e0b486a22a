"""Running a program under a sanitizer or Valgrind."""

from functools import cache

from support import LIBRARY, environment, run

LINK_SHARED = [f"-L{LIBRARY.parent}", f"-Wl,-rpath,{LIBRARY.parent}", "-lsumac"]


@cache
def fixed_layout():
    """Older runtimes cannot start in some of the layouts that newer kernels choose."""
    words = ["setarch", "--addr-no-randomize"]
    return words if run(*words, "true").returncode == 0 else []


def run_sanitized(*argv, options="", preload=False):
    """Reports have addresses in place of lines, which take much longer to look up."""
    quick = {f"{name}SAN_OPTIONS": "symbolize=0:atexit_sleep_ms=0" for name in "ALTM"}
    before = ["env", f"LD_PRELOAD={LIBRARY}"] if preload else []
    return run(*fixed_layout(), *before, *argv, env=environment(options, preload=False, **quick))


def memcheck(*argv, options="", preload=False):
    return run("valgrind", "-q", "--error-exitcode=9", "--leak-check=full", "--read-inline-info=no",
               *argv, env=environment(options, preload))
