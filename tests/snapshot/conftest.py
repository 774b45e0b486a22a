import pytest
from puppet.stage import stage  # noqa: F401
from support import run


@pytest.fixture
def ptrace():
    if run("strace", "-o", "/dev/null", "true").returncode != 0:
        pytest.skip("ptrace is not allowed")
