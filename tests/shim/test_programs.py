"""Everyday programs give the right answers on Sumac."""

import shutil
import socket
import subprocess
import sys
import time

from support import SOURCE, run

PYTHON = """
import concurrent.futures as futures, json, sqlite3, subprocess, zlib

def round_trip(count):
    data = {str(n): [n] * (n % 50) for n in range(count)}
    assert json.loads(zlib.decompress(zlib.compress(json.dumps(data).encode(), 1))) == data
    return sum(map(len, data.values()))

for Pool in futures.ThreadPoolExecutor, futures.ProcessPoolExecutor:
    with Pool(3) as pool:
        print(sum(pool.map(round_trip, [1000] * 6)))
print(subprocess.check_output(["echo", "child"], text=True), end="")
"""

SQL = """
create table items(id integer primary key, name text);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 20000)
    insert into items select i, printf('%.*c', i % 300 + 1, 'x') from n;
create index by_name on items(name);
delete from items where id % 2 = 0;
vacuum;
select count(*), length(group_concat(name, '')) from items;
pragma integrity_check;
"""


def output_of(*command, **keywords):
    result = run(*command, timeout=200, **keywords)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def test_python_with_threads_forks_and_modules(on_sumac):
    total = 6 * sum(n % 50 for n in range(1000))
    output = output_of("env", "PYTHONMALLOC=malloc", *on_sumac, sys.executable, "-c", PYTHON)
    assert output == f"{total}\n{total}\nchild\n"


def test_git_commits_packs_and_clones(on_sumac, tmp_path):
    shutil.copytree(SOURCE / "src", tmp_path / "first" / "src")
    script = """cd first && git init -q -b main && git add . &&
        git -c user.name=test -c user.email=test@localhost commit -qm first && git gc -q &&
        git clone -q --no-local . ../second && git -C ../second fsck --strict --no-progress"""
    output_of("env", "GIT_CONFIG_GLOBAL=/dev/null", *on_sumac, "sh", "-c", script, cwd=tmp_path)
    output_of("diff", "-r", SOURCE / "src", tmp_path / "second" / "src")


def test_gcc_makes_the_same_program(on_sumac, tmp_path):
    command = ["gcc", "-O2", SOURCE / "bench" / "probes" / "measure.c", "-o"]
    output_of(*command, tmp_path / "expected")
    output_of(*on_sumac, *command, tmp_path / "actual")
    assert (tmp_path / "actual").read_bytes() == (tmp_path / "expected").read_bytes()


def test_sqlite_builds_and_queries_a_database(on_sumac, tmp_path):
    length = sum(i % 300 + 1 for i in range(1, 20001, 2))
    assert output_of(*on_sumac, "sqlite3", tmp_path / "db", input=SQL) == f"10000|{length}\nok\n"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition, server):
    deadline = time.monotonic() + 100
    while not condition():
        assert server.poll() is None and time.monotonic() < deadline
        time.sleep(0.02)


def test_redis_serves_a_benchmark_and_saves_from_a_fork(on_sumac, tmp_path):
    # Debian's redis-check-rdb is the server under another name.
    binary, port, log = tmp_path / "redis-server", str(free_port()), tmp_path / "log"
    binary.symlink_to(shutil.which("redis-check-rdb"))
    log.touch()
    address = ["-h", "127.0.0.1", "-p", port]
    with subprocess.Popen([*on_sumac, binary, "--bind", "127.0.0.1", "--port", port, "--save", "",
                           "--logfile", log], cwd=tmp_path) as server:
        try:
            wait_until(lambda: "Ready to accept" in log.read_text(), server)
            output_of("redis-benchmark", *address, "-q", "-n", "8000", "-r", "5000", "-P", "16",
                      "-c", "10", "-d", "100", "-t", "set,get,lpush,sadd,hset,zadd")
            assert output_of("redis-cli", *address, "llen", "mylist") == "8000\n"
            output_of("redis-cli", *address, "bgsave")
            wait_until(lambda: "saving terminated with success" in log.read_text(), server)
            output_of("redis-cli", *address, "shutdown")
            assert server.wait(timeout=100) == 0
        finally:
            server.kill()
    assert "RDB looks OK" in output_of("redis-check-rdb", tmp_path / "dump.rdb")
