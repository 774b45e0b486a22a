"""The man pages and the completion cover all that --help and the headers offer."""

import gzip
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from test_symbols import pinned

BASH_COMPLETION = Path("/usr/share/bash-completion/bash_completion")
PAGES = ["sumac.1", "sumac.3", "sumac-engine.3", "sumac.7"]

needs_completion = pytest.mark.skipif(not BASH_COMPLETION.exists(),
                                      reason="bash-completion is not installed")


def page(install, name):
    (path,) = install.prefix.glob(f"share/man/man{name[-1]}/{name}*")
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return data.decode().replace("\\-", "-")


def entries(text):
    """The heading line of each entry in a list."""
    return re.findall(r"^\.TP\n(.*)", text, re.MULTILINE)


@pytest.fixture(scope="module")
def flags(install):
    """Each subcommand's flags."""
    listing = install.run("sumac", "--help").split("Commands:\n")[1].split("\n\n")[0]
    found = {}
    for name in re.findall(r"^  (\S+)", listing, re.MULTILINE):
        pairs = re.findall(r"^  (?:(-\w), )?(--[\w-]+)", install.run("sumac", name, "--help"),
                           re.MULTILINE)
        found[name] = {flag for pair in pairs for flag in pair if flag}
    assert "--track" in found["run"] and "--ids" in found["dump"]
    return found


@pytest.fixture(scope="module")
def keys(install):
    """Each option's default, or ''."""
    listing = install.run("sumac", "run", "--help").split("\nKeys")[1]
    found = dict(re.findall(r"^  (\w+) .*\n +\(.*?(?:; default (.*))?\)$", listing, re.MULTILINE))
    assert found["track"] == "off" and len(found) == listing.count("\n") // 2
    return found


def test_sumac_1_has_each_subcommand_with_its_flags(install, flags):
    sections = re.findall(r"^\.SS sumac (\w+)(.*?)(?=^\.S[SH])", page(install, "sumac.1"),
                          re.MULTILINE | re.DOTALL)
    assert {name: {"-h", "--help", *re.findall(r"(?<![\w-])--?\w[\w-]*", " ".join(entries(text)))}
            for name, text in sections} == flags, "update packaging/man/sumac.1"


def test_sumac_7_has_each_option_with_its_default(install, keys):
    options = re.search(r"\.SH OPTIONS(.*?)\.SH", page(install, "sumac.7"), re.DOTALL)[1]
    assert dict(re.match(r"\.\w+ (\w+)=.*?(?:\(default (.*)\).*)?$", entry).groups("")
                for entry in entries(options)) == keys, "update packaging/man/sumac.7"


@pytest.mark.parametrize("name", ["sumac", "sumac-engine"])
def test_the_api_pages_name_only_what_exists(install, name):
    headers = list(install.prefix.glob("include/sumac/*"))
    known = set(re.findall(r"\w+", "".join(header.read_text() for header in headers)))
    named = set(re.findall(r"\b(?:sumac|SUMAC)_\w+", page(install, f"{name}.3")))
    assert named - known == set() and named & pinned(f"lib{name}")


def test_the_api_pages_cover_every_header(install):
    text = page(install, "sumac.3") + page(install, "sumac-engine.3")
    assert set(re.findall(r"<sumac/(.*?)>", text)) == {
        header.name for header in install.prefix.glob("include/sumac/*")} - {
            "base.h", "engine_base.h", "engine_base.hpp"}


@pytest.mark.skipif(not shutil.which("mandoc"), reason="mandoc is not installed")
def test_the_pages_are_well_formed(install):
    for name in PAGES:
        install.run("mandoc", "-Tlint", "-Wwarning", input=page(install, name))


def complete(install, *lines, cwd=None):
    """What the Tab key offers at the end of each line."""
    script = r"""
        source "$1" && source "$2" && shift 2
        compopt() { :; }
        for line; do
            read -ra COMP_WORDS <<<"${line//=/ = }"
            [[ $line != *" " ]] || COMP_WORDS+=("")
            COMP_LINE=$line COMP_POINT=${#line} COMP_CWORD=$((${#COMP_WORDS[@]} - 1)) COMPREPLY=()
            _sumac sumac
            (IFS=$'\t' && echo "${COMPREPLY[*]}")
        done"""
    output = install.run("bash", "-c", script, "bash", BASH_COMPLETION,
                         install.prefix / "share/bash-completion/completions/sumac", *lines,
                         cwd=cwd)
    return [set(filter(None, line.split("\t"))) for line in output.splitlines()]


@needs_completion
def test_completion_offers_every_subcommand_flag_and_option(install, flags, keys):
    first, settings, *rest = complete(install, "sumac ", "sumac run --set ",
                                      *[f"sumac {name} -" for name in flags])
    assert first == {*flags, "help", "--help", "--version"}
    assert settings == {f"{key}=" for key in keys}
    assert [{flag.rstrip("=") for flag in offered} for offered in rest] == [
        {flag for flag in known if flag.startswith("--")} for known in flags.values()]


@needs_completion
def test_completion_knows_what_each_place_takes(install, tmp_path):
    (tmp_path / "level.snap").touch()
    (tmp_path / "lib").mkdir()
    files = {"level.snap", "lib"}
    expected = {
        "sumac track ": {"off", "sample", "leaks", "full"},
        "sumac help d": {"dump"},
        "sumac run -s on_error=": {"abort", "log", "trap"},
        "sumac run --set=track=of": {"off"},
        "sumac run --set dump_at_exit=l": files,
        "sumac run --set track=1 --gd": {"--gdb"},
        "sumac run --track sumac": {"sumac", "sumac-main"},
        "sumac run --set track=1 -- sumac sn": {"snapshot"},
        "sumac run --break l": set(),
        "sumac hunt --gpu -- sumac sn": {"snapshot"},
        "sumac report --format p": {"pprof"},
        "sumac report --view p": {"peak"},
        "sumac report -o l": files,
        "sumac report --debug-dir=l": {"lib"},
        "sumac report --top 3 l": files,
        "sumac dump --ids l": files,
        "sumac stats l": set(),
    }
    assert dict(zip(expected, complete(install, *expected, cwd=tmp_path))) == expected


@needs_completion
def test_completion_offers_tracked_processes(install):
    with subprocess.Popen([install.command, "run", "--track", "cat"], env=install.env,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as game:
        game.stdin.write(b"ready\n")
        game.stdout.readline()
        first, second = complete(install, "sumac flag ", f"sumac flag {game.pid} ")
    assert str(game.pid) in first and second == set()
