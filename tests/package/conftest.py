"""The install under test: the one in SUMAC_PREFIX, or else this build's, put in a new place."""

import json
import os
from pathlib import Path

import pytest
from support import BUILD, run


class Install:
    def __init__(self, prefix, is_moved):
        self.prefix = prefix
        self.is_moved = is_moved
        self.command = prefix / "bin" / "sumac"
        self.libdir = next(found.parent.parent for found in prefix.glob("lib*/**/sumac.pc")
                           if "lib32" not in found.parts)
        # What a user's shell would have: nothing that points into a build.
        self.env = {"PATH": f"{self.command.parent}:/usr/bin:/bin", "LC_ALL": "C",
                    "PKG_CONFIG_PATH": str(self.libdir / "pkgconfig")}

    def run(self, *argv, **keywords):
        """What a program that must succeed prints."""
        result = run(*argv, **{"env": self.env, "timeout": 900, **keywords})
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout


@pytest.fixture(scope="session")
def install(tmp_path_factory):
    if "SUMAC_PREFIX" in os.environ:
        return Install(Path(os.environ["SUMAC_PREFIX"]), "SUMAC_PREFIX_IS_MOVED" in os.environ)
    root = tmp_path_factory.mktemp("install") / "my games"
    result = run("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", root)
    assert result.returncode == 0, result.stdout + result.stderr
    options = json.loads((BUILD / "meson-info" / "intro-buildoptions.json").read_text())
    (prefix,) = [option["value"] for option in options if option["name"] == "prefix"]
    return Install(root / prefix.lstrip("/"), is_moved=True)
