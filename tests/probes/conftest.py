import os
import subprocess

import pytest
from puppet.stage import stage  # noqa: F401


@pytest.fixture(scope="session")
def display():
    """The environment of a game on an X server of our own, with software OpenGL."""
    if not os.path.exists("/usr/bin/Xvfb"):
        pytest.skip("needs Xvfb: tools/install-packages games")
    with subprocess.Popen(["Xvfb", "-displayfd", "1", "-screen", "0", "640x480x24", "-nolisten",
                           "tcp"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        yield {"DISPLAY": f":{int(server.stdout.readline())}", "SDL_VIDEODRIVER": "x11",
               "LIBGL_ALWAYS_SOFTWARE": "1", "SDL_AUDIODRIVER": "dummy", "ALSOFT_DRIVERS": "null",
               "DBUS_SESSION_BUS_ADDRESS": "disabled:", "DBUS_SYSTEM_BUS_ADDRESS": "disabled:"}
        server.terminate()
