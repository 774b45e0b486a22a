"""On real programs, every stack that Sumac captures is the one that backtrace() finds."""

import os
import shutil
from collections import Counter

import pytest
from support import BUILD, SOURCE, run

ORACLE = BUILD / "tests" / "stack" / "programs" / "oracle.so"
ALL_GAMES = bool(os.environ.get("SUMAC_ALL_GAMES"))

PYTHON = """
import concurrent.futures, decimal, json, sqlite3, zlib
def work(n):
    return zlib.compress(json.dumps([str(decimal.Decimal(i) ** n) for i in range(200)]).encode())
list(concurrent.futures.ThreadPoolExecutor(4).map(work, range(1, 9)))
"""
SQL = """create table t as with recursive n(i) as (select 1 union all select i + 1 from n limit 500)
select i, hex(randomblob(i)) h from n; create index by_h on t(h); select count(*) from t;"""
SHELL = """trap 'x=$(echo caught)' USR1
f() { if (($1)); then f $(($1 - 1)); else kill -USR1 $$; fi; }
f 100"""


def agreement(tmp_path, before, after=(), every=1):
    report = tmp_path / "report"
    result = run(*before, "env", f"LD_PRELOAD={ORACLE}", f"ORACLE_REPORT={report}",
                 f"ORACLE_EVERY={every}", *after, cwd=tmp_path, timeout=600)
    assert result.returncode == 0, result.stderr[-4000:]
    counts = Counter()
    for field in report.read_text().split():
        name, value = field.split("=")
        counts[name] += int(value)
    assert counts["differ"] == 0, result.stderr[-4000:]
    assert counts["agree"] > 500 and counts["frames"] > 5 * counts["agree"]
    assert counts["further"] < counts["agree"] / 100
    print(dict(counts))


@pytest.mark.parametrize("command", [
    ["/usr/bin/python3", "-c", PYTHON],
    ["sqlite3", ":memory:", SQL],
    ["bash", "-c", SHELL],
    ["/usr/bin/gcc", "-O2", "-S", "-D_GNU_SOURCE", f"-I{SOURCE}/src",
     SOURCE / "src/stack/dwarf/cfi.c"],
], ids=lambda command: os.path.basename(command[0]))
def test_program(command, tmp_path):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    agreement(tmp_path, [], command, every=3)


@pytest.mark.parametrize("game", ["doom", "openttd", "wesnoth", "love"])
def test_game(game, tmp_path):
    if not ALL_GAMES:
        pytest.skip("takes minutes; set SUMAC_ALL_GAMES=1")
    agreement(tmp_path, ["env", "GAME_TIMEOUT=550", SOURCE / "tools" / "run-game", game],
              every=1 if game == "doom" else 20)
