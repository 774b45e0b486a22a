"""The libraries ask glibc for nothing that version 2.31 lacks."""

import re

import pytest
from support import BUILD, run

OLDEST = (2, 31)
GLIBC = {"libc.so.6", "libpthread.so.0", "libdl.so.2"}


@pytest.mark.parametrize("path", sorted((BUILD / "src").glob("**/libsumac*.so")) or [BUILD],
                         ids=lambda path: path.name)
def test_no_symbol_is_newer_than_the_oldest_glibc(path):
    listing = run("readelf", "--wide", "--dyn-syms", "--dynamic", "--version-info", path).stdout
    symbols = re.findall(r"(\w+)@GLIBC_(\d+)\.(\d+)", listing)
    assert symbols
    too_new = [name for name, major, minor in symbols if (int(major), int(minor)) > OLDEST]
    assert too_new == [], "add these to src/os/old_glibc.h"
    assert "GLIBC_ABI" not in listing and "GLIBC_PRIVATE" not in listing
    assert GLIBC <= set(re.findall(r"Shared library: \[(.*)\]", listing))
