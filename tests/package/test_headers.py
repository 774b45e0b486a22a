"""The public headers are the API's reference, so each function and class in them has a comment."""

import re

import pytest
from package.test_symbols import LIBRARIES, pinned
from support import SOURCE

HEADERS = sorted((SOURCE / "include" / "sumac").glob("*.h*"))
FUNCTION = r"^(?:SUMAC_API|static inline) [^;({\[]*?\b(sumac_\w+)\([^;{]*\);"
CLASS = r"^class (\w+)[^;\n]*\{"


def public_part(header):
    return header.read_text().split("The rest is not for direct use")[0]


def declarations(text):
    """Each name, and whether a comment opens the paragraph that declares it. One comment may serve
    a few related functions, but the comment on a type does not serve the functions after it."""
    for found in re.finditer(f"{FUNCTION}|{CLASS}", text, re.MULTILINE):
        before = text[:found.start()].rpartition("\n\n")[2]
        _, end_of_comment, since = before.rpartition("*/\n")
        yield found[1] or found[2], bool(end_of_comment) and not re.search(r"typedef|\}", since)


@pytest.mark.parametrize("header", HEADERS, ids=lambda header: header.name)
def test_a_header_says_what_it_is_for_and_what_each_function_does(header):
    text = public_part(header)
    assert text.startswith("/* ")
    assert [name for name, has_comment in declarations(text) if not has_comment] == []


def test_a_missing_comment_is_noticed():
    text = ("/* Both. */\nSUMAC_API int sumac_a(void);\nSUMAC_API int sumac_b(void);\n\n"
            "SUMAC_API int sumac_c(void);\n\n"
            "/* A type. */\ntypedef int sumac_t;\nSUMAC_API int sumac_d(void);\n\nclass E {\n")
    assert dict(declarations(text)) == {
        "sumac_a": True, "sumac_b": True, "sumac_c": False, "sumac_d": False, "E": False}


def test_every_exported_function_is_checked_or_is_marked_as_not_for_direct_use():
    checked = {name for header in HEADERS for name, _ in declarations(public_part(header))}
    private = "".join(header.read_text().removeprefix(public_part(header)) for header in HEADERS)
    exported = {name for library in LIBRARIES for name in pinned(library)}
    assert {name for name in exported - checked if name.startswith("sumac_")
            and not re.search(rf"\b{name}\b", private)} == set()
