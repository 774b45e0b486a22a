"""What the levels below `full` notice, and the depot's budget."""

import json
import re
import signal

import pytest
from support import BUILD, COMMAND, line_of, run
from tracked import SOURCES, diagnostics, place, play, rows

SAMPLE_ALL = "track=sample,sample_interval=1"
CUT = "filled depot_size"


def misuse(scenario, options):
    return play("misuse", *scenario.split(), options=options)


@pytest.mark.parametrize("options", ["track=leaks", SAMPLE_ALL])
@pytest.mark.parametrize("scenario, kind, made", [
    ("double_free 24", "double free", "twice made"),
    ("double_free 40000000", "double free", "twice made"),
    ("realloc_after_free", "realloc after free", "stale made"),
    ("free_interior 32", "invalid free", "interior made")])
def test_a_bad_free_is_named_with_its_block(scenario, kind, made, options):
    result = misuse(scenario, options)
    (said,) = diagnostics(result.stderr)
    assert said.message.startswith(kind) and result.returncode == -signal.SIGABRT
    assert said.line_under("allocated at", "misuse.cpp") == place("misuse.cpp", made)


@pytest.mark.parametrize("options", ["track=leaks", SAMPLE_ALL])
@pytest.mark.parametrize("scenario", ["overrun 13", "overrun_then_realloc", "new_free",
                                      "wrong_size", "overrun_never_freed"])
def test_what_an_untracked_game_survives_it_survives_here(scenario, options):
    result = misuse(scenario, options)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("options, needed", [("track=leaks,guard_pages=all", "track=full"),
                                             ("track=sample,break=1", "track=leaks")])
def test_an_option_that_needs_a_higher_level_says_so(options, needed):
    assert needed in diagnostics(misuse("overrun 13", options).stderr)[0].message


def test_a_damaged_header_is_a_warning_at_leaks():
    result = misuse("underrun 16", "track=leaks")
    assert "warning: damaged header: the 16 bytes" in result.stderr and result.returncode == 0


@pytest.mark.parametrize("scenario, kind, lines", [
    ("overread 48", "overrun", {"allocated at": "overread made",
                                "noticed by an access at": "overread done"}),
    ("read_after_free 24", "use after free", {"allocated at": "read made", "freed at": "read freed",
                                              "noticed by an access at": "read done"})])
def test_some_samples_have_a_guard_page_if_that_is_asked_for(scenario, kind, lines):
    assert not any(misuse(scenario, SAMPLE_ALL).returncode for _ in range(40))
    # One in eight is guarded, so 200 runs miss with a chance of 3 in a million million.
    runs = (misuse(scenario, f"{SAMPLE_ALL},sample_guards=64") for _ in range(200))
    result = next(result for result in runs if result.returncode)
    (said,) = diagnostics(result.stderr)
    assert said.message.startswith(kind) and result.returncode == -signal.SIGSEGV
    assert {heading: said.line_under(heading, "misuse.cpp") for heading in lines} == {
        heading: place("misuse.cpp", marker) for heading, marker in lines.items()}


@pytest.mark.parametrize("level", range(4))
def test_a_plugin_that_is_replaced_at_any_level_is_told_from_the_old_one(level):
    plugins = [BUILD / f"tests/stack/programs/plugin-{name}.so" for name in ("bare", "wide")]
    result = play("reload", *plugins, level, options="track=off")
    assert (result.returncode, result.stderr) == (0, "")


def test_past_the_depots_budget_every_block_keeps_its_line_and_everything_says_so(tmp_path):
    snapshot = tmp_path / "s.sumac"
    result = play("interpreter", snapshot, options="track=leaks,depot_size=8M")
    (said,) = diagnostics(result.stderr)
    assert "depot_size" in said.message and int(result.stdout) < 12 << 20
    shown = {form: run(COMMAND, "report", "--by-stack", "--format", form, snapshot)
             for form in ("text", "json", "html", "csv", "dump")}
    assert all(CUT in said.stdout + said.stderr for said in shown.values())
    line = str(line_of(SOURCES / "interpreter.c", "/* the value */"))
    assert [row[1] for row in rows(shown["dump"].stdout)] == [line] * 30000
    groups = json.loads(shown["json"].stdout)["groups"]
    assert {group["stack_cut"] for group in groups} == {False, True}
    assert all(len(group["stack"]) <= 16 for group in groups if group["stack_cut"])
    assert re.search(r"\bstack_cut\b", shown["csv"].stdout)
