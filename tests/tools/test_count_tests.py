"""CI counts what pytest, Criterion and Meson really report, and fails on an unlisted skip."""

import os
import shutil

import pytest
from support import SOURCE

PYTHON_TESTS = """
    import pytest
    def test_passes(): pass
    @pytest.mark.parametrize("size", [1, 2])
    def test_sizes(size):
        if size == 2: pytest.skip("too large")
"""
CRITERION_TESTS = """
    #include <criterion/criterion.h>
    Test(unit, passes) { cr_assert(1); }
    Test(unit, skips) { cr_skip_test("not here"); }
    Test(unit, is_disabled, .disabled = true) {}
"""
PYTEST = "test('py', find_program('pytest-3'), args: files('test_a.py'))\n"
SKIP_LIST = ".ci/allowed-skips.toml"
SIZE_SKIP = "tests/test_a.py::test_sizes[2]"


def entry(*tests, more=""):
    return f"[[skip]]\ntests = {list(tests)}\nreason = 'A good reason.'\n{more}\n"


def run_step(project, command):
    project.run("bash", "-c", f"source tools/common.sh; SUMAC_TEST_REPORTS=reports {command}")


def run_meson(project, tests, step="test", languages=""):
    project.write({"meson.build": f"project('p', [{languages}])\nsubdir('tests')",
                   "tests/meson.build": tests})
    setup = project.run("meson", "setup", f"build-{step}")
    assert setup.returncode == 0, setup.stdout
    run_step(project, f"meson_test {step} build-{step}")


def count(project, skips, *flags):
    """The last line, and the lines before it."""
    project.write({SKIP_LIST: skips})
    result = project.run("tools/count-tests", *flags, "reports")
    assert result.stderr == ""
    details, _, totals = result.stdout.rstrip().rpartition("\n")
    assert result.returncode == (" 0 failed" not in totals)
    return totals, details


def test_the_skips_of_all_three_runners_are_counted_and_must_be_listed(project):
    project.write({"tests/test_a.py": PYTHON_TESTS, "tests/unit.c": CRITERION_TESTS})
    run_meson(project, PYTEST + """
        test('c', executable('unit', 'unit.c', dependencies: dependency('criterion')))
        test('plain', find_program('true'))
        test('skips', find_program('sh'), args: ['-c', 'exit 77'])
        test('should fail', find_program('false'), should_fail: true)
    """, languages="'c'")
    skips = [SIZE_SKIP, "unit::skips", "unit::is_disabled", "skips", "should fail"]
    assert count(project, entry(*skips), "--complete") == (
        "4 passed, 0 failed, 5 skipped", "    5 skipped: A good reason.")
    for unlisted in skips:
        totals, details = count(project, entry(*(set(skips) - {unlisted})))
        assert totals == "4 passed, 1 failed, 4 skipped"
        assert f"UNLISTED SKIP in test: {unlisted}" in details


def test_an_entry_allows_only_its_own_step_message_and_user(project):
    project.write({"tests/test_a.py": PYTHON_TESTS})
    run_step(project, "pytest_step port-arm tests")
    for condition, is_allowed in {
        "step = 'port-*'": True, "step = 'test'": False,
        "message = 'too large'": True, "message = 'too'": False,
        "unless_root = true": os.geteuid() != 0,
    }.items():
        totals, _ = count(project, entry(SIZE_SKIP, more=condition))
        assert totals == f"2 passed, {1 - is_allowed} failed, {int(is_allowed)} skipped", condition
    assert "UNLISTED" in count(project, entry("test_sizes"))[1]


@pytest.mark.parametrize("text", [
    "import pytest\n@pytest.mark.xfail\ndef test_a(): assert False",
    "import pytest\n@pytest.mark.parametrize('x', [])\ndef test_a(x): pass",
    "import pytest\npytest.importorskip('no_such_module')",
], ids=["xfail", "no parameters", "whole module"])
def test_pytests_other_ways_of_not_testing_are_skips(project, text):
    project.write({"tests/test_a.py": text})
    run_step(project, "pytest_step test tests")
    totals, details = count(project, "")
    assert totals == "0 passed, 1 failed, 0 skipped"
    assert "UNLISTED SKIP in test: tests/test_a.py" in details


def test_failures_count_once_each_whether_or_not_a_report_shows_them(project):
    project.write({
        "tests/test_a.py": "def test_fails(): assert False\ndef test_passes(): pass",
        "tests/test_b.py": "import atexit, os\natexit.register(os._exit, 3)\ndef test_b(): pass"})
    run_meson(project, PYTEST + """
        test('fails at exit', find_program('pytest-3'), args: files('test_b.py'))
        test('plain', find_program('false'))
        test('damaged', find_program('sh'),
          args: ['-c', 'eval set -- $PYTEST_ADDOPTS; echo "<a" >${1#--junitxml=}'])
    """)
    totals, details = count(project, entry("*"))
    assert totals == "2 passed, 4 failed, 0 skipped"
    for text in ("::test_fails", "fails at exit", "plain", "the report is damaged"):
        assert text in details


def test_whatever_meson_leaves_out_is_a_skip(project):
    project.write({"tests/test_a.py": "def test_a(): pass\ndef test_deselected(): pass",
                   "tests/test_disabled.py": "def test_b(): pass",
                   "tests/unit.c": CRITERION_TESTS,
                   "tests/soak.c": "int main(void) { return 0; }",
                   "tests/unbuilt.c": "int main(void) { return 0; }"})
    run_meson(project, """
        test('py', find_program('pytest-3'), args: ['-k', 'not deselected', files('test_a.py')])
        test('disabled', disabler(), args: files('test_disabled.py'))
        soak = executable('soak', 'soak.c')
        subdir_done()
        test('soak', soak)
        test('unbuilt', executable('unbuilt', 'unbuilt.c'))
    """, languages="'c'")
    missing = ["tests/test_a.py::test_deselected", "tests/test_disabled.py", "tests/unit.c",
               "tests/soak", "tests/unbuilt.c"]
    assert count(project, "")[0] == "1 passed, 0 failed, 0 skipped"
    assert count(project, "", "--complete")[0] == "1 passed, 5 failed, 0 skipped"
    assert count(project, entry(*missing), "--complete")[0] == "1 passed, 0 failed, 5 skipped"


def test_a_unit_test_that_a_sanitized_build_lacks_is_a_skip(project):
    kept, lost = (f"test('{name}', find_program('true'), suite: ['heap', 'unit'])\n"
                  for name in ("kept", "lost"))
    run_meson(project, kept + lost + "test('other', find_program('true'))")
    run_meson(project, kept, step="sanitize-thread")
    totals, details = count(project, "", "--complete")
    assert totals == "4 passed, 1 failed, 0 skipped"
    assert "UNLISTED SKIP in sanitize-thread: p:heap / lost" in details


def test_an_entry_for_a_test_that_no_longer_exists_fails(project):
    project.write({"tests/test_a.py": PYTHON_TESTS})
    run_step(project, "pytest_step test tests")
    totals, details = count(project, entry(SIZE_SKIP, "*::test_gone"), "--complete")
    assert totals == "2 passed, 1 failed, 1 skipped"
    assert "*::test_gone (no test has this name" in details


def test_a_step_that_left_no_reports_fails(project):
    (project.root / "reports" / "test").mkdir(parents=True)
    assert count(project, "")[0] == "0 passed, 1 failed, 0 skipped"


@pytest.mark.parametrize("skips, status, last_line", [
    (entry(SIZE_SKIP), 0, "15 passed, 0 failed, 1 skipped"),
    ("", 1, "15 passed, 1 failed, 0 skipped"),
    ("not a list", 1, "13 passed, 1 failed, 0 skipped"),
], ids=["listed", "unlisted", "the counter fails"])
def test_ci_adds_the_tests_to_its_thirteen_steps(project, skips, status, last_line):
    others = ("install-packages", "lint", "check-layout", "sanitize", "fuzz", "test-ports",
              "test-newest", "test-from-source")
    project.write({
        **{f"tools/{name}": "#!/bin/sh\n" for name in others},
        "tools/demo": "#!/bin/sh\necho '256 bytes   banner = new char[256];'",
        "meson.build": "project('p')\nsubdir('tests')",
        "meson_options.txt": "".join(f"option('{name}', type: 'feature')\n"
                                     for name in ("tests", "command", "probes")),
        "tests/interleaving/stub": "#!/bin/sh\n",
        "tests/interleaving/meson.build":
            "configure_file(input: 'stub', output: 'interleave', copy: true)",
        "tests/meson.build": PYTEST + "subdir('interleaving')",
        "tests/test_a.py": PYTHON_TESTS, SKIP_LIST: skips})
    shutil.copy(SOURCE / ".ci" / "run", project.root / ".ci")
    result = project.run(".ci/run")
    assert (result.returncode, result.stdout.splitlines()[-1]) == (status, last_line)
