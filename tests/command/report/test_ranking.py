"""The order of groups, and their holders, in snapshots built for each case."""

import random

import pytest
from command.reporting import document, groups, refusal, report
from command.snapshot_builder import HELD, LOST, NONE, ROOTS, Builder


def series(directory, histories, lost=(), **process):
    """A snapshot for each step of the histories, which are bytes by file name or by name/stack."""
    paths = []
    for step in range(len(next(iter(histories.values())))):
        builder = Builder(second=step + 1, allocations=1000 * (step + 1), **process)
        for index, (name, history) in enumerate(histories.items(), 1):
            site = builder.site(file=name.split("/")[0], line=1, identity=index)
            born = 0 if name.startswith("old") else step
            if history[step]:
                builder.block(site, history[step], number=1000 * born + index,
                              reach=LOST if name in lost else HELD)
        paths.append(builder.save(directory / f"{process.get('started', 1)}-{step}.snap"))
    return paths


def summary(found):
    return [(group["file"], group["trend"]) for group in found]


def test_trends_outrank_sizes(tmp_path):
    found = groups(*series(tmp_path, {
        "old": [10**9] * 4, "menu": [10**8] * 4, "once": [0, 10**7, 10**7, 10**7],
        "rising": [0, 10**6, 10**6, 2 * 10**6], "slow": [1, 2, 3, 4], "fast": [0, 10, 20, 60],
        "jumpy": [1, 10**8, 1, 10**8], "gone": [5, 5, 5, 0], "shrinking": [9, 8, 9, 7]}))
    assert summary(found) == [("fast", "growing"), ("slow", "growing"), ("rising", "rising"),
                              ("once", "once"), ("jumpy", "varying"), ("menu", "replaced"),
                              ("shrinking", "replaced"), ("old", "steady")]
    assert [group["bytes_per_cycle"] for group in found[:2]] == [20, 1]


def test_a_loss_at_start_up_ranks_below_leaks_that_go_on(tmp_path):
    paths = series(tmp_path, {"old-loss": [9000] * 3, "cache": [1, 2, 3], "loss": [0, 0, 50],
                              "once": [0, 10**6, 10**6]}, lost={"old-loss", "loss"})
    assert [group["file"] for group in groups(*paths)] == ["loss", "cache", "old-loss", "once"]


def test_a_line_that_grows_by_another_path_each_time_is_one_leak(tmp_path):
    (leak,) = groups(*series(tmp_path, {"f/1": [0, 5, 5, 5], "f/2": [0, 0, 5, 5],
                                        "f/3": [0, 0, 0, 5]}))
    assert (leak["trend"], leak["stacks"], leak["history"]) == ("growing", 3, [0, 5, 10, 15])


def test_a_menu_reloaded_by_another_path_each_time_has_not_grown(tmp_path):
    found = groups(*series(tmp_path, {"f/1": [5, 0, 0], "f/2": [0, 5, 0], "f/3": [0, 0, 5]}))
    assert summary(found) == [("f", "replaced")]


def test_a_leak_spread_over_many_stacks_weighs_their_sum(tmp_path):
    paths = series(tmp_path, {"f/1": [0, 4, 8], "f/2": [0, 3, 6], "f/3": [0, 2, 4],
                              "g": [0, 5, 10]})
    assert [(group["file"], group["bytes"]) for group in groups(*paths)] == [("f", 18), ("g", 10)]
    assert [group["bytes"] for group in groups("--by-stack", *paths)] == [10, 8, 6, 4]


@pytest.mark.parametrize("leak, noise, trend", [([1, 2, 3], [50, 90, 10], "growing"),
                                                ([1, 2], [90, 10], "once")])
def test_a_stack_that_shrinks_does_not_hide_its_neighbours_growth(tmp_path, leak, noise, trend):
    paths = series(tmp_path, {"f/1": leak, "f/2": noise})
    assert summary(groups(*paths)) == [("f", trend), ("f", "replaced")]
    assert summary(groups("--by-line", *paths)) == [("f", "replaced")]


def test_one_cycle_cannot_show_growth_every_time(tmp_path):
    whole = document(*series(tmp_path, {"f": [1, 2]}))
    assert summary(whole["groups"]) == [("f", "once")] and "three or more" in whole["notes"][0]


def test_different_runs_are_compared_in_the_order_given(tmp_path):
    paths = [series(tmp_path, {"f": [size]}, started=9 - size)[0] for size in (1, 2, 3)]
    assert summary(groups(*paths)) == [("f", "growing")]
    assert summary(groups(*reversed(paths))) == [("f", "steady")]
    assert "different runs" in report(*paths)


def test_a_snapshot_given_twice_is_refused(tmp_path):
    paths = series(tmp_path, {"f": [1, 2, 3]})
    assert "the same snapshot" in refusal(*paths, paths[-1])


def test_groups_match_a_model(tmp_path):
    rng, builder, model = random.Random(5), Builder(flag=300), {}
    sites = [builder.site(file=f"f{n}", line=n) for n in range(20)]
    tags = [NONE, builder.tag("a"), builder.tag("b")]
    for number in range(1, 3000):
        site, tag, size = rng.choice(sites), rng.randrange(3), rng.randrange(100)
        state, resized, reach = rng.choice([0, 0, 0, 1, 2, 3]), rng.randrange(2), rng.randint(1, 2)
        builder.block(site, size, tag=tags[tag], state=state, resized=resized, reach=reach)
        if number > 300 and not state:
            totals = model.setdefault((f"f{site}", [None, "a", "b"][tag], resized), [0, 0, 0])
            totals[:] = totals[0] + 1, totals[1] + size, totals[2] + size * (reach == LOST)
    assert model == {(g["file"], g["tag"], g["resized"]): [g["blocks"], g["bytes"], g["lost_bytes"]]
                     for g in groups(builder.save(tmp_path / "snap"))}


def chain_above(tmp_path, files, reach=HELD):
    builder = Builder()
    sites = {file: builder.site(file=file, line=1) for file in files}
    root, holder = builder.add(ROOTS, 0, NONE, 2, 42, 0) if reach == HELD else NONE, NONE
    for file in files:
        holder, root = builder.block(sites[file], 1, reach=reach, holder=holder, root=root), NONE
    builder.block(builder.site(file="leaf", line=1), 10**9, reach=reach, holder=holder, root=root)
    path = builder.save(tmp_path / "snap")
    return report("--no-fold", "--top", "1", path).splitlines()[2].strip()


@pytest.mark.parametrize("files, chain", [
    ("", "this"),
    ("ab", "block from a:1 → block from b:1 → this"),
    ("abbb", "block from a:1 → 3 × block from b:1 → this"),
    ("abcdef", "block from a:1 → 3 more → block from e:1 → block from f:1 → this"),
    ("a" + "b" * 50000, "block from a:1 → 49936 more → 64 × block from b:1 → this")],
    ids=["direct", "short", "list", "long", "very long"])
def test_a_chain_of_holders_is_folded_and_shortened(tmp_path, files, chain):
    assert chain_above(tmp_path, files) == f"held by the stack of the main thread → {chain}"


def test_a_block_lost_with_its_owner_names_it(tmp_path):
    assert chain_above(tmp_path, "a", LOST) == "lost with block from a:1 → this"


def test_a_loop_of_holders_does_not_hang(tmp_path):
    builder = Builder()
    for holder in (1, 2, 0):
        builder.block(builder.site(file="ring", line=1), 1, reach=LOST, holder=holder)
    assert len(groups("--by-stack", builder.save(tmp_path / "snap"))) == 3
