"""The manual's whole programs work as shown, and its reference has every function."""

import re
from pathlib import Path

import pytest
from support import SOURCE, run

PAGES = [*sorted((SOURCE / "docs").glob("*.md")), SOURCE / "README.md"]
ENGINE_HEADERS = ["allocator.h", "router.h", "scratch.h", "ref.h", "assets.h", "gc.h"]

# A block of code, and then a console block that builds it, runs it and shows what it prints.
EXAMPLES = [found.groups() for page in PAGES for found in re.finditer(
    r"```c(?:pp)?\n([^`]*)```\n\n```console\n\$ (.*? (\w+\.c(?:pp)?) .*)\n([^`]*)```",
    page.read_text())]


def test_every_whole_program_is_tried():
    assert len(EXAMPLES) == sum(page.read_text().count("int main(") for page in PAGES) >= 7


@pytest.mark.parametrize("code, command, name, output", EXAMPLES, ids=[e[2] for e in EXAMPLES])
def test_an_example_prints_what_is_shown(install, tmp_path, code, command, name, output):
    (tmp_path / name).write_text(code)
    prefix = tmp_path / "prefix"  # the command as it is shown cannot take a path with spaces
    prefix.symlink_to(install.prefix)
    script = f"""
        pkg-config() {{ command pkg-config --define-variable=prefix={prefix} "$@"; }}
        cc() {{ command cc -Wall -Wextra -Werror "$@"; }}
        c++() {{ command c++ -Wall -Wextra -Werror "$@"; }}
        {command} && SUMAC_OPTIONS=track=1 ./{Path(name).stem}"""
    env = install.env | {"LD_LIBRARY_PATH": str(install.libdir)}
    result = run("bash", "-c", script, cwd=tmp_path, env=env)
    assert (result.stdout, result.stderr) == (output * 2, "")


def declarations(header):
    """Each public function's name, and its declaration on one line."""
    text = re.split("The rest is not for direct use", header.read_text())[0]
    text = re.sub(r"/\*.*?\*/|\s*__attribute__\(\(.*?\)\)+", "", text, flags=re.DOTALL)
    found = re.findall(r"^(?:SUMAC_API|static inline) ([^;({\[]*?\b(sumac_\w+)\([^;{]*\);)", text,
                       re.MULTILINE)
    return {name: " ".join(whole.split()) for whole, name in found}


def test_every_public_function_is_in_the_reference(install):
    def text_of(*names):
        return " ".join(" ".join((SOURCE / "docs" / name).read_text().split()) for name in names)
    engine, library = text_of("engine-api.md"), text_of("api.md", "tracking-api.md", "probes.md",
                                                        "heaps.md")
    missing, count = [], 0
    for header in install.prefix.glob("include/sumac/*.h"):
        for name, whole in declarations(header).items():
            count += 1
            if not (whole in engine if header.name in ENGINE_HEADERS
                    else re.search(rf"\b{name}\b", library)):
                missing.append(name)
    assert missing == [] and count > 160


def anchor(heading):
    return re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, part in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)",
                                 re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not part or part in map(anchor, re.findall(r"(?m)^#+ (.*)", target.read_text()))


def test_sumac_disable_gives_one_error_with_the_engine_unless_that_is_linked(install):
    source = "".join(f"#include <sumac/{name}>\n" for name in ["sumac.h", *ENGINE_HEADERS])
    words = ["cc", "-DSUMAC_DISABLE", "-fsyntax-only", "-I", install.prefix / "include", "-xc", "-"]
    (error,) = [line for line in run(*words, input=source).stderr.splitlines() if "error:" in line]
    assert "SUMAC_WITH_ENGINE" in error
    assert "-DSUMAC_WITH_ENGINE" in install.run("pkg-config", "--cflags", "sumac-engine")
    install.run(*words, "-DSUMAC_WITH_ENGINE", input=source)
