"""The port under test, as tools/test-ports describes it in the environment."""

import os
import shlex
from pathlib import Path

from support import BUILD, LIBRARY

NAME = os.environ.get("SUMAC_PORT", "")  # as given to tools/test-ports, such as aarch64-16k
EMULATOR = shlex.split(os.environ.get("SUMAC_EMULATOR", ""))
NATIVE = Path(os.environ.get("SUMAC_NATIVE_BUILD", BUILD))
COMMAND = NATIVE / "tools" / "sumac" / "sumac"

# What must work on an old glibc is the library that was built against a new one.
PRELOAD = NATIVE / "src" / "libsumac.so" if NAME == "old-glibc" else LIBRARY


def on_sumac(options, *probes):
    """Words to put before one of the port's programs."""
    preload = ":".join([str(PRELOAD), *(f"{PRELOAD.parent}/probes/{name}" for name in probes)])
    if EMULATOR:
        return ["env", f"SUMAC_OPTIONS={options}", *EMULATOR, "-E", f"LD_PRELOAD={preload}"]
    return ["env", f"SUMAC_OPTIONS={options}", f"LD_PRELOAD={preload}"]
