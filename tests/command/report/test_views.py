"""Each view, against programs/session.c, whose answers are known."""

import csv
import io
import json
import re
import shutil

import pytest
from command.reporting import BUILT, HOSTILE, document, play_session, pprof, refusal, report
from command.snapshot_builder import ACCOUNTS, CHANGES, NONE, POINTS, PROFILE, Builder
from puppet.snapshot_file import Snapshot
from support import SOURCE, environment, run

MB = 1 << 20
VIEWS = ["churn", "peak", "timeline", "resident"]


def view(name, *words):
    return document("--view", name, *words)


def by_function(rows):
    return {row["function"]: row for row in rows}


@pytest.fixture(scope="module", params=["leaks", "full"])
def snapshot(request, tmp_path_factory):
    return play_session(tmp_path_factory.mktemp("session"), f"track={request.param}")[0]


def test_churn_counts_each_site_for_each_frame(snapshot):
    churn = view("churn", snapshot)
    keys = "calls_per_unit", "bytes_per_unit", "short_lived_share", "active_share"
    assert churn["totals"]["frames"] == 200
    assert [(row["function"], *map(row.get, keys)) for row in churn["sites"]] == [
        ("format_labels", 50, 2000, 1, 1), ("build_draw_list", 10, 55000, 1, 1),
        ("emit_particles", 7, 2100, 0, 1), ("push_events", 5, 248, 1, 1),
        ("autosave", 0.1, 500, 1, 0.1)]


def test_churn_finds_what_a_reserve_would_save(snapshot):
    chains = view("churn", snapshot)["chains"]
    assert [(row["function"], row["growths_per_unit"], row["largest_bytes"]) for row in chains] == [
        ("build_draw_list", 9, 10000), ("push_events", 4, 128)]
    assert 0 < chains[0]["copied_bytes_per_unit"] <= 45000
    assert chains[1]["copied_bytes_per_unit"] == 8 + 16 + 32 + 64


def test_all_takes_in_the_churn_before_the_flag(snapshot):
    assert by_function(view("churn", "--all", snapshot)["sites"])["decode_mesh"]["calls"] == 120000


def test_churn_is_chosen_afterwards_by_flags_or_snapshots(tmp_path):
    paths = play_session(tmp_path, "track=leaks", levels=3)

    def chosen(*words):
        churn = view("churn", *words)
        return churn["totals"]["frames"], {row["function"]: row["calls"] for row in churn["sites"]}
    frames, calls = chosen("--from", "loading", "--to", "2", paths[2])
    assert (frames, calls["decode_mesh"], "format_labels" in calls) == (1, 120000, False)
    for words, levels in ((["--from", "2", "--to", "3", paths[2]], 1), (paths, 2), (paths[1:], 1)):
        frames, calls = chosen(*words)
        assert (frames, calls["format_labels"]) == (201 * levels, 10000 * levels)
        assert "decode_mesh" not in calls
    assert "decode_mesh" in chosen("--all", *paths)[1]


def test_a_full_profile_forgets_the_churn_of_old_flags_and_says_so(tmp_path):
    (path,) = play_session(tmp_path, "track=leaks", program=BUILT / "crowd")
    for words, flags in ((["--from", "52", "--to", "57"], range(52, 57)),
                         (["--to", "57"], range(57)), (["--from", "55"], range(55, 61))):
        assert by_function(view("churn", *words, path)["sites"])["branch"]["calls"] == (
            2 * 2048 * sum(flags))
    assert "too many stacks or flags" in refusal("--view", "churn", "--from", "2", path)


def test_without_frames_churn_is_by_the_second(stage):
    stage.leaky("track=leaks").do("snapshot", 0, "s.sumac")
    churn = view("churn", "s.sumac")
    assert (churn["totals"]["frames"], churn["totals"]["calls"]) == (0, 3)
    assert "a second" in churn["summary"][0] and "sumac_mark_frame" in str(churn["notes"])


def test_the_peak_names_what_was_freed_long_ago(snapshot):
    peak = view("peak", snapshot)
    meshes, music = peak["sites"][:2]
    assert peak["totals"]["peak_bytes"] == pytest.approx(24_000_000 + 2 * MB, rel=0.02)
    assert (meshes["function"], meshes["live_bytes"]) == ("decode_mesh", 0)
    assert meshes["peak_bytes"] == pytest.approx(24_000_000, rel=0.02)
    assert (music["function"], music["peak_bytes"], music["peak_blocks"]) == (
        "load_music", 2 * MB, 2)
    assert [(row["tag"], row["peak_bytes"]) for row in peak["tags"]] == [("audio", 2 * MB)]
    assert 'before the first frame, after flag 1 "loading"' in peak["summary"][0]


def test_the_timeline_dates_each_jump_and_names_its_site(snapshot):
    timeline = view("timeline", snapshot)
    loading, playing = (flag["seconds"] for flag in timeline["flags"])
    music, *meshes = timeline["jumps"]
    assert (music["function"], music["change_bytes"]) == ("load_music", 2 * MB)
    assert music["end_seconds"] < loading and {row["function"] for row in meshes} == {"decode_mesh"}
    assert all(loading - 0.02 <= row["start_seconds"] <= row["end_seconds"] < playing
               for row in meshes)
    assert meshes[0]["jump_bytes"] > 0 > meshes[-1]["jump_bytes"]
    largest = timeline["sites"][0]
    assert largest["highest_bytes"] == pytest.approx(24_000_000, rel=0.02)
    assert (largest["live_bytes"], timeline["tags"][0]["live_bytes"]) == (0, 2 * MB)
    assert timeline["points"][-1]["resident_bytes"] > 2 * MB
    assert [point["flags"] for point in timeline["points"] if point["flags"]] == [
        "1 loading", "2 playing"]


def test_a_flag_just_before_the_snapshot_ends_the_time_that_churn_covers(stage):
    game = stage.leaky("track=leaks")
    game.do("leak", 1000, 8)
    game.do("flag", 0, "menu")
    game.do("snapshot", 0, "s.sumac")
    churn = view("churn", "s.sumac")
    assert churn["totals"]["calls"] == 1003
    assert 'from flag 1 to flag 2 "menu"' in churn["summary"][0]


def test_a_load_that_stutters_and_uses_scratch_memory_is_one_jump(tmp_path):
    builder = Builder()
    site = builder.site(file="load.c", line=1)
    builder.add(PROFILE, *[0] * 14)
    builder.add(ACCOUNTS, site, NONE, *[1] * 17)
    megabytes = [0, 20, 5, 20, 40, 48, 40, 40, 60, 60, 80, 90, 80, *[100] * 80, 10]
    for point, (before, now) in enumerate(zip([0, *megabytes], megabytes)):
        builder.add(POINTS, point * 10**8, now * MB, now * MB, 0, 0, 0, 0, 0)
        builder.add(CHANGES, (now - before) * MB, point, site, NONE, 0)
    jumps = view("timeline", builder.save(tmp_path / "snap"))["jumps"]
    assert [(row["start_seconds"], row["end_seconds"], row["jump_bytes"]) for row in jumps] == [
        (0, 1.3, 100 * MB), (9.2, 9.3, -90 * MB)]


def test_the_timeline_can_be_cut_at_flags(snapshot):
    assert view("timeline", "--from", "playing", snapshot)["totals"]["highest_bytes"] < 3 * MB
    assert [row["function"] for row in view("timeline", "--to", "loading", snapshot)["jumps"]] == [
        "load_music"]


def test_a_sampled_game_has_every_view_as_estimates(tmp_path):
    (path,) = play_session(tmp_path, "track=sample,sample_interval=1K")
    churn, peak = view("churn", path), view("peak", path)
    assert churn["estimated"] and churn["summary"][0].startswith("~")
    labels = by_function(churn["sites"])["format_labels"]
    assert labels["calls_per_unit"] == pytest.approx(50, rel=0.35)
    meshes = peak["sites"][0]
    assert abs(meshes["peak_bytes"] - 24_000_000) < 3 * meshes["bytes_error"] < 2_000_000
    assert view("timeline", path)["sites"][0]["function"] == "decode_mesh"
    assert view("resident", path)["parts"]


def test_the_parts_of_rss_add_up(tmp_path):
    (path,) = play_session(tmp_path, "track=leaks,purge_delay=never", SCRIPT_MB="16")
    parts = {row["part"]: row["bytes"] for row in view("resident", path)["parts"]}
    assert sum(parts.values()) == pytest.approx(Snapshot(path).process.resident_bytes, rel=0.03)
    assert parts["live blocks"] == pytest.approx(2 * MB, rel=0.01)
    assert parts["other mappings"] == pytest.approx(16 * MB, rel=0.03)
    assert parts["free but resident"] + parts["caches"] > 24_000_000
    assert all(parts[name] for name in ("rounding", "Sumac's own", "stacks", "files"))


def test_blocks_older_than_the_tracking_are_a_part_of_their_own(stage):
    game = stage.start("control=on")
    game.do("leak", 1000, 4160)
    stage.sumac("flag")
    game.do("leak", 10000, 49)
    stage.sumac("snapshot", "s.sumac")
    parts = {row["part"]: row["bytes"] for row in view("resident", "s.sumac")["parts"]}
    assert parts["untracked blocks"] == pytest.approx(4160000, rel=0.01)
    assert (parts["live blocks"], parts["rounding"]) == (490000, 310000)


def test_growth_outside_the_heap_is_the_first_thing_said(tmp_path):
    clean = play_session(tmp_path, "track=leaks,purge_delay=never", levels=3)
    assert document(*clean)["warnings"] == []
    leaky = play_session(tmp_path, "track=leaks", levels=3, SCRIPT_MB="8")
    said = r'RSS changed by .*"other mappings", by 16\.\d MB'
    for name in ["leaks", *VIEWS]:
        assert re.match(said, report("--view", name, *leaky))
        assert re.match(said, view(name, *leaky)["warnings"][0])
    assert view("resident", *leaky)["mappings"][0]["mapping"] == "anonymous"


def test_one_snapshot_says_what_grew_outside_the_heap_since_the_flag(stage):
    game = stage.start("track=leaks")
    for size, warns in ((15, True), (0, False)):
        stage.sumac("flag")
        game.do("map", size)
        game.do("leak", 5000, 1000)
        stage.sumac("snapshot", "s.sumac")
        assert report("s.sumac").startswith("RSS outside the heap grew by 15.") == warns


@pytest.mark.parametrize("name, table, key", [
    ("churn", "sites", "calls"), ("peak", "sites", "peak_bytes"),
    ("timeline", "points", "live_bytes"), ("resident", "parts", "bytes")])
def test_csv_agrees_with_json_whose_keys_are_documented(snapshot, name, table, key):
    whole = view(name, snapshot)
    rows = list(csv.DictReader(io.StringIO(report("--view", name, "--format", "csv", snapshot))))
    assert [float(row[key]) for row in rows] == [row[key] for row in whole[table]] != []
    documented = set(re.findall(r"`(\w+)`", (SOURCE / "docs/formats.md").read_text()))
    assert set(re.findall(r'"(\w+)":', json.dumps(whole))) - documented == set()


def test_filters_apply(snapshot):
    assert list(by_function(view("peak", "--tag", "audio", snapshot)["sites"])) == ["load_music"]
    (row,) = view("churn", "--function", "auto*", snapshot)["sites"]
    assert row["function"] == "autosave"


def test_pprof_has_all_that_was_allocated(snapshot, tmp_path):
    for sample, amount in (("alloc_objects", "120000"), ("alloc_space", "24000000B")):
        listing = pprof(tmp_path, [snapshot], "-top", "-unit=B", f"-sample_index={sample}")
        assert re.search(rf"^ *{amount}B? .* decode_mesh$", listing, re.M)


def test_heaptrack_finds_the_same_calls_and_peak(tmp_path):
    if not (shutil.which("heaptrack") and shutil.which("sqlite3")):
        pytest.skip("needs heaptrack: tools/install-packages readers")
    query = ("create table t as with recursive n(i) as (select 1 union all select i + 1 from n "
             "where i < 100000) select i, printf('%0100d', i * 7919 % 100003) s from n; "
             "create index x on t(s); drop table t;")
    run("heaptrack", "--output", tmp_path / "trace", "sqlite3", ":memory:", query, check=True)
    said = run("heaptrack_print", *tmp_path.glob("trace*"), check=True).stdout
    calls = int(re.search(r"^calls to allocation functions: (\d+)", said, re.M)[1])
    peak = float(re.search(r"^peak heap memory consumption: ([\d.]+)M", said, re.M)[1]) * 1e6
    path = tmp_path / "s.sumac"
    run("sqlite3", ":memory:", query, env=environment(f"track=leaks,snapshot_at_exit={path}"))
    assert view("churn", path)["totals"]["calls"] == pytest.approx(calls, abs=5)
    assert view("peak", path)["totals"]["peak_bytes"] == pytest.approx(peak, rel=0.02)


@pytest.mark.parametrize("name", VIEWS)
def test_hostile_names_stay_text(stage, name):
    game = stage.start("track=leaks")
    game.do("flag", 0, HOSTILE[-30:])
    game.do("tag", 0, HOSTILE[-30:])
    game.do("leak_from_file", 1, HOSTILE)
    game.do("snapshot", 0, "s.sumac")
    for form in ("text", "csv", "json"):
        shown = report("--view", name, "--format", form, "s.sumac")
        assert not set("\x1b\u202e\t") & set(shown) and '"=' not in shown.replace('":"=', "")


@pytest.mark.parametrize("name", VIEWS)
def test_an_old_snapshot_is_refused_with_the_reason(tmp_path, name):
    assert "earlier release" in refusal("--view", name, Builder().save(tmp_path / "snap"))


@pytest.mark.parametrize("words, part", [
    (["--view", "peek"], "no view 'peek'"), (["--view", "peak", "--from", "1"], "--from"),
    (["--view", "churn", "--min-size", "1K"], "sizes"), (["--view", "peak", "-f", "dump"], "dump"),
    (["--view", "resident", "--tag", "audio"], "no filter")])
def test_options_that_a_view_cannot_obey_are_refused(words, part):
    assert part in refusal(*words, BUILT / "none.snap", status=2)
