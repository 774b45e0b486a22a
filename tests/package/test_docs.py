"""The examples print what they say, the manual quotes them truly, and its links work."""

import re

import pytest
from support import SOURCE, run

PAGES = [*sorted(SOURCE.glob("docs/*.md")), *sorted(SOURCE.glob("bench/**/*.md")),
         SOURCE / "README.md", SOURCE / "CHANGELOG.md"]
ENGINE_HEADERS = ["allocator.h", "router.h", "scratch.h", "ref.h", "assets.h", "gc.h"]
EXAMPLES = sorted(SOURCE.glob("examples/api/*.c*"))


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
def test_an_example_prints_what_its_comment_says(install, tmp_path, example):
    comment = example.read_text().partition("*/")[0]
    expected = "".join(re.findall(r"^ \* {5}(.*\n)", comment, re.MULTILINE))
    prefix = tmp_path / "prefix"  # the manual's command cannot take a path with spaces
    prefix.symlink_to(install.prefix)
    script = f"""
        {"c++" if example.suffix == ".cpp" else "cc"} -Wall -Wextra -Werror -pthread "$1" -o game \\
            $(pkg-config --define-variable=prefix={prefix} --cflags --libs sumac-engine) &&
        ./game && SUMAC_OPTIONS=track=1 ./game"""
    env = install.env | {"LD_LIBRARY_PATH": str(install.libdir)}
    result = run("bash", "-c", script, "bash", example, cwd=tmp_path, env=env)
    assert expected and (result.stdout, result.stderr) == (expected * 2, "")


@pytest.mark.parametrize("page, language", [("engine.md", "c(?:pp)?"), ("install.md", "rust")])
def test_each_excerpt_is_from_one_example(page, language):
    def lines(text):
        return {line.strip() for line in text.splitlines()} - {"", "..."}
    sources = [lines(path.read_text()) for path in (*EXAMPLES, SOURCE / "examples/rust/sumac.rs")]
    excerpts = re.findall(rf"```{language}\n(.*?)```", (SOURCE / "docs" / page).read_text(),
                          re.DOTALL)
    assert excerpts and [excerpt for excerpt in excerpts
                         if not any(lines(excerpt) <= source for source in sources)] == []


def test_the_code_names_only_pages_that_exist():
    files = [path for folder in ("src", "include", "tools", "examples", "packaging", "bench")
             for path in (SOURCE / folder).rglob("*") if path.is_file()]
    named = {name for path in files for name in re.findall(rb"docs/[\w-]+\.md", path.read_bytes())}
    assert named and [name for name in named if not (SOURCE / name.decode()).exists()] == []


def anchor(heading):
    return re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(SOURCE)))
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
