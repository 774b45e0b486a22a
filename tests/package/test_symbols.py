"""The libraries export exactly the names in exports/. A name that has shipped stays for good."""

import re
from pathlib import Path

import pytest

LIBRARIES = ["libsumac", "libsumac-engine"]


def pinned(library):
    lines = (Path(__file__).parent / "exports" / f"{library}.txt").read_text().splitlines()
    return {line for line in lines if line and not line.startswith("#")}


def defined(install, name, *flags):
    listing = install.run("nm", "--defined-only", "--extern-only", "--portability", *flags,
                          install.libdir / name)
    names = {line.split()[0].split("@")[0] for line in listing.splitlines() if line[-1] != ":"}
    # size_t is mangled as j in a 32-bit build, and the pin has it as m.
    return {re.sub(r"^(_Zn[wa]|_Zd[la]Pv)j", r"\1m", name) for name in names}


@pytest.mark.parametrize("library", LIBRARIES)
def test_the_shared_library_exports_the_pinned_names(install, library):
    assert defined(install, f"{library}.so", "--dynamic") == pinned(library), (
        f"if the change is meant, make it in tests/package/exports/{library}.txt")


@pytest.mark.parametrize("library", LIBRARIES)
def test_the_archive_has_the_api_and_no_name_that_a_game_might_use(install, library):
    names = defined(install, f"{library}.a")
    assert {name for name in pinned(library) - names if name.startswith("sumac_")} == set()
    assert {name for name in names - pinned(library)
            if not name.startswith(("sumac_", "_", "DW.ref."))} == set()


def test_the_headers_declare_what_is_exported(install):
    text = "".join(header.read_text() for header in install.prefix.glob("include/sumac/*.h"))
    text = re.sub(r"/\*.*?\*/|__attribute__\(\(.*?\)\)+", "", text, flags=re.DOTALL)
    declared = set(re.findall(r"^SUMAC_API [^;(\[]*?\b(sumac_\w+)\s*[;(]", text, re.MULTILINE))
    exported = pinned("libsumac") | pinned("libsumac-engine")
    assert declared == {name for name in exported if name.startswith("sumac_")}


def test_the_libraries_need_only_libc_and_each_other(install):
    def needed(library):
        names = re.findall(r"NEEDED.*\[(.*?)\.so",
                           install.run("readelf", "-d", install.libdir / f"{library}.so"))
        return {name for name in names if not re.match(r"ld-linux|libdl$|libpthread$", name)}

    assert needed("libsumac") == {"libc"}
    assert needed("libsumac-engine") - {"libgcc_s"} == {"libc", "libsumac"}
