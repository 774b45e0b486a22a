"""A scratch project with copies of the real scripts, which take its root for the source tree."""

import os
import shutil
import textwrap

import pytest
from support import SOURCE, run


class Project:
    def __init__(self, root):
        self.root = root
        (root / "tools").mkdir(parents=True)
        for script in (SOURCE / "tools").iterdir():
            if script.is_file():
                shutil.copy(script, root / "tools")

    def write(self, files):
        for name, text in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(textwrap.dedent(text).lstrip("\n"))
            if text.startswith("#!"):
                path.chmod(0o755)

    def run(self, *argv):
        """The environment is reduced, so that nothing is written among this run's own reports."""
        env = {"PATH": os.environ["PATH"], "HOME": str(self.root), "CCACHE_DISABLE": "1"}
        return run(*argv, cwd=self.root, env=env, timeout=240)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")
