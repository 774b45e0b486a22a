"""bench/run measures what it says that it does, and judges it rightly. Nothing here is timed."""

import json
import struct
import sys

import pytest
from support import BUILD, SOURCE, run

sys.path.insert(0, str(SOURCE / "bench"))
from harness import generator  # noqa: E402

PROGRAMS = BUILD / "bench"


@pytest.fixture
def bench(tmp_path):
    def run_bench(*arguments):
        result = run(SOURCE / "bench" / "run", "--build", BUILD, "--no-build",
                     "--output", tmp_path / "out", *arguments)
        saved = tmp_path / "out" / "results.json"
        return result, json.loads(saved.read_text()) if saved.exists() else None
    return run_bench


@pytest.fixture
def judge(bench, tmp_path):
    """The verdicts, by the start of their names, on runs that are made up."""
    def verdict(runs, what):
        path = tmp_path / "made-up.json"
        path.write_text(json.dumps(
            {"machine": "none", "peers": ["jemalloc", "tcmalloc", "other"], "failures": [],
             "runs": runs}))
        result, saved = bench("--load", path)
        assert result.returncode == 0, result.stderr
        (found,) = [target for target in saved["targets"] if target["what"].startswith(what)]
        return found["outcome"], found["measured"], found["detail"]
    return verdict


def speed_workloads():
    listing = run(SOURCE / "bench" / "run", "--help").stdout
    return listing.split("  speed: ")[1].splitlines()[0].split()


def times(*seconds):
    return [{"seconds": value, "cpu_seconds": value, "peak_mb": 10, "faults": 1}
            for value in seconds]


def test_each_allocator_is_run_as_often_as_asked(bench):
    result, saved = bench("-a", "glibc,sumac", "-r", "2", "idle-threads")
    assert result.returncode == 0, result.stderr
    runs = saved["runs"]["idle-threads"]
    assert {name: len(figures) for name, figures in runs.items()} == {"glibc": 2, "sumac": 2}
    assert all(figures["peak_mb"] > 4 and figures["faults"] > 1000 for figures in runs["sumac"])


@pytest.mark.parametrize("library", [PROGRAMS / "libwitness.so", SOURCE / "LICENSE"])
def test_a_peer_that_does_not_take_over_malloc_gives_no_figures(bench, library):
    result, saved = bench("--peer", f"idle={library}", "-a", "idle", "start-up")
    assert result.returncode == 1 and "the preload did not take effect" in result.stderr
    assert saved["runs"] == {}


@pytest.mark.parametrize("arguments, message", [
    (["nothing"], "no workload or group is called 'nothing'"),
    (["-a", "nobody"], "no allocator is called 'nobody'; there are glibc"),
    (["--peer", "x=/no/such.so"], "there is no library at /no/such.so"),
    (["--variant", "sumac=track=1"], "two allocators are called 'sumac'"),
    (["--build", "/my build"], "LD_PRELOAD cannot name '/my build'"),
    (["-r", "0"], "not a whole number above 0"),
    (["--load", SOURCE / "LICENSE"], "is not a results.json"),
])
def test_bad_arguments_are_named(bench, arguments, message):
    result, _ = bench(*arguments)
    assert result.returncode == 2 and message in result.stderr


def test_a_seed_of_the_sweep_runs_and_is_listed_with_its_command(bench):
    result, saved = bench("-a", "glibc,sumac", "-r", "1", "sweep-2..3")
    assert result.returncode == 0, result.stderr
    assert {name: sorted(runs) for name, runs in saved["runs"].items()} == {
        "sweep-2": ["glibc", "sumac"], "sweep-3": ["glibc", "sumac"]}
    assert "bench/run sweep-3" in result.stdout


def test_any_fourteen_seeds_are_half_plain_and_hold_every_kind():
    for first in (1, 2, 1001):
        kinds = [generator.kind_of(seed) for seed in range(first, first + 14)]
        assert kinds.count("plain") == 7 and set(kinds) == set(generator.KINDS)


def test_no_seed_asks_for_more_than_the_program_allows():
    for plan in map(generator.plan_for, range(5000)):
        assert plan.least >= 16 and plan.live >= 1 and plan.steps >= 1, plan
        assert 1 <= plan.threads <= 64 and plan.columns <= min(plan.live, 64), plan
        blocks = plan.live * plan.threads + plan.table
        assert blocks * plan.mean * max(plan.rise, 1) <= generator.MOST_LIVE_BYTES, plan


def test_each_kind_of_odd_seed_has_one_checksum_on_every_allocator(bench):
    names = [f"sweep-{seed}" for seed in range(1, 14, 2)]
    result, saved = bench("-a", "glibc,sumac", "-r", "1", *names)
    assert result.returncode == 0, result.stderr
    assert [sorted(saved["runs"][name]) for name in names] == [["glibc", "sumac"]] * 7
    assert all(f"\n{kind} " in result.stdout for kind in generator.KINDS if kind != "plain")


@pytest.mark.parametrize("settings, freed_bytes", [
    ("threads=1,phases=1,call=shrink,room=5000", 500 * 100),
    ("threads=5,phases=1,sharing=table,table=30", 5 * 500 * 100),
    ("threads=1,phases=3,percent=200", 3 * 500 * 100),
    ("threads=1,phases=1,rise=6", sum(range(100, 600))),
])
def test_a_plan_frees_the_bytes_that_its_settings_imply(settings, freed_bytes):
    result = run(PROGRAMS / "workload", "generated", f"least=100,live=100,steps=500,{settings}")
    assert f"checksum {freed_bytes}\n" in result.stdout


@pytest.mark.parametrize("settings", ["sharing=table", "call=shrink", "touched=read", "walks=1"])
def test_a_setting_without_those_that_it_needs_is_refused(settings):
    result = run(PROGRAMS / "workload", "generated", f"least=100,live=1,threads=1,{settings}")
    assert result.returncode == 1 and "the settings conflict" in result.stderr


def test_the_sweep_names_its_worst_seeds_for_time_and_for_memory(judge):
    runs = {f"sweep-{seed}": {"jemalloc": times(4), "other": times(2), "sumac": times(1)}
            for seed in (1, 2, 3)}
    runs["sweep-2"]["sumac"] = times(4)
    runs["sweep-3"]["sumac"][0]["peak_mb"] = 36
    assert judge(runs, "Sweep: mean time") == ("MISSED", pytest.approx(4 ** (1 / 3) / 2), "other")
    assert judge(runs, "Sweep: time on each") == ("MISSED", 2, "sweep-2")
    assert judge(runs, "Sweep: peak RSS") == ("MISSED", 2, "sweep-3")


def test_a_cliff_is_reported_in_time_and_in_memory(bench):
    result, saved = bench("-a", "glibc,sumac", "-r", "1", "path-grids")
    assert result.returncode == 0, result.stderr
    assert sorted(saved["runs"]["path-grids"]) == ["glibc", "sumac"]
    assert "cliffs: Time" in result.stdout and "cliffs: Peak RSS" in result.stdout


def test_one_slow_workload_is_named_although_the_mean_is_met(judge):
    names = speed_workloads()
    runs = {name: {"jemalloc": times(4), "other": times(2), "sumac": times(1, 1, 9)}
            for name in names}
    runs["trees"]["sumac"] = times(3)
    assert judge(runs, "Mean time") == ("met", pytest.approx(3 ** (1 / len(names)) / 2), "other")
    assert judge(runs, "Time on each") == ("MISSED", 1.5, "trees (other)")


def test_a_game_is_judged_against_its_fastest_peer(judge):
    def pairs(**ratios):
        return {name: [{"cpu_ratio": ratio}] for name, ratio in ratios.items()}

    runs = {"versus-openttd": pairs(jemalloc=0.9, other=1.01, sumac=1.2),
            "versus-wesnoth": pairs(jemalloc=1.05, other=0.8)}
    assert judge(runs, "CPU time of each game") == ("MISSED", 1.05, "versus-wesnoth (jemalloc)")


def test_streaming_is_judged_against_the_peers_that_trim_and_against_tcmalloc(judge):
    def frames(microseconds, returned):
        return [{"p99.9_us": microseconds, "returned_share": returned}]

    what = "99.9th-percentile frame while streaming / "
    runs = {"streaming": {"jemalloc": frames(4000, 0.9), "other": frames(2000, 1),
                          "tcmalloc": frames(250, 0), "sumac": frames(500, 1)}}
    assert judge(runs, what + "that of each") == ("met", 0.25, "other, the best of jemalloc, other")
    assert judge(runs, what + "tcmalloc")[:2] == ("MISSED", 2)
    del runs["streaming"]["jemalloc"], runs["streaming"]["other"]
    assert judge(runs, what + "that of each")[0] == "not measured"


def test_only_allocators_that_have_heaps_run_their_workloads(bench):
    result, saved = bench("-a", "glibc,mimalloc,sumac", "many-heaps")
    assert result.returncode == 0, result.stderr
    runs = saved["runs"]["many-heaps"]
    assert sorted(runs) == ["mimalloc", "sumac"]
    assert all(figures["kb_each"] > 5 for (figures,) in runs.values()), "its blocks take that much"


def test_heaps_are_judged_against_the_best_peer_and_the_default_heap(judge):
    def level(milliseconds):
        return [{"level_ms": milliseconds, "trimmed_mb": 7, "survivors_mb": 2.5}]

    runs = {"heap-levels-1": {"other": level(100), "tcmalloc": level(200), "sumac": level(50)},
            "heap-levels-4": {"other": level(100), "tcmalloc": level(50), "sumac": level(50)},
            "heap-calls": {"sumac": [{"by_default": 40, "by_set": 50, "by_tag": 60}]}}
    assert judge(runs, "Time to load and destroy") == ("MISSED", 1, "heap-levels-4 (tcmalloc)")
    assert judge(runs, "RSS after a heap")[:2] == ("MISSED", 4.5)
    assert judge(runs, "Instructions under a tag")[:2] == ("MISSED", 1.5)


def test_part_of_the_speed_group_gives_no_verdict(judge):
    runs = {"trees": {"jemalloc": times(4), "sumac": times(1)}}
    assert judge(runs, "Mean time")[0] == "not measured"


def test_each_tracker_is_charged_only_what_it_adds(judge):
    runs = {"track-deep-1": {"glibc": times(2), "heaptrack": times(12),
                             "sumac": times(1), "sumac+full": times(3)}}
    assert judge(runs, "Time added by tracking / by heaptrack, 1")[:2] == ("MISSED", 0.2)


def test_a_trace_holds_the_calls_that_were_made(tmp_path):
    trace = tmp_path / "trace"
    run("env", f"LD_PRELOAD={PROGRAMS / 'librecord.so'}", f"BENCH_TRACE={trace}",
        PROGRAMS / "tiny", check=True)
    greeting, stdout_buffer, freed = ((word & 0xffffff, word >> 24 & 7, size) for word, size
                                      in struct.iter_unpack("II", trace.read_bytes()))
    malloc, free = 0, 4
    assert (greeting, stdout_buffer[:2], freed) == ((0, malloc, 32), (1, malloc), (0, free, 0))
