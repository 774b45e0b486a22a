"""The command line of bench/run."""

import argparse
import os
import sys
import tempfile
from dataclasses import asdict
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NoReturn

from . import allocators, sweep
from .allocators import Allocator
from .catalog import GROUPS, WORKLOADS, names_in
from .chart import draw
from .launch import SOURCE, Failure, Launcher, run
from .results import Results
from .schedule import plan, run_turns
from .tables import all_tables
from .targets import judge, verdict_table
from .workload import Workload


def refuse(message: str) -> NoReturn:
    print(f"bench/run: {message}", file=sys.stderr)
    sys.exit(2)


def named_value(text: str) -> tuple[str, str]:
    name, _, value = text.partition("=")
    if not name or not value:
        raise argparse.ArgumentTypeError(f"'{text}' is not of the form NAME=VALUE")
    return name, value


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number above 0")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    listing = "\n".join(f"  {group}: {' '.join(names_in(group))}" for group in GROUPS)
    parser = argparse.ArgumentParser(
        prog="bench/run", description="Run Sumac beside other allocators.",
        epilog=f"groups and their workloads:\n{listing}\n"
               "  sweep: 300 generated ones; sweep-SEED and sweep-FIRST..LAST choose others",
        formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME",
        help="a workload, a group, a pattern such as 'threads-*', or all (default: speed)")
    add("-a", "--allocators", metavar="NAME,...", help="run only these")
    add("-r", "--repeats", type=positive, metavar="N",
        help="runs of each (default: 5, and fewer of the slow ones)")
    add("--peer", type=named_value, action="append", default=[], metavar="NAME=LIBRARY",
        help="add an allocator")
    add("--variant", type=named_value, action="append", default=[], metavar="NAME=OPTIONS",
        help="add Sumac with these SUMAC_OPTIONS")
    add("--other-sumac", type=named_value, action="append", default=[], metavar="NAME=LIBRARY",
        help="add another build of Sumac, which does not count as a peer")
    add("--huge-pages", action="store_true",
        help="also run the speed and frames groups with each allocator's huge-page setting on")
    add("--build", type=Path, default=SOURCE / "build", metavar="DIR", help="default: build")
    add("--no-build", action="store_true", help="do not bring the build up to date")
    add("--load", type=Path, nargs="+", metavar="JSON", help="run nothing: pool saved results")
    add("--output", type=Path, metavar="DIR", help="for the files (default: BUILD/bench/results)")
    return parser.parse_intermixed_args()


def choose_workloads(patterns: list[str]) -> list[Workload]:
    chosen: dict[str, Workload] = {}
    for pattern in patterns or ["speed"]:
        matches = {name: workload for name, workload in WORKLOADS.items()
                   if pattern in ("all", workload.group) or fnmatchcase(name, pattern)}
        for seed in sweep.USUAL_SEEDS if pattern == "all" else sweep.seeds_named(pattern):
            generated = sweep.workload(seed)
            matches[generated.name] = generated
        if not matches:
            refuse(f"no workload or group is called '{pattern}'; --help lists them")
        chosen |= matches
    return list(chosen.values())


def existing_library(text: str) -> Path:
    if not Path(text).is_file():
        refuse(f"there is no library at {text}")
    return Path(text).resolve()


def known_allocators(arguments: argparse.Namespace) -> list[Allocator]:
    known = []
    for name, (_, package) in allocators.SYSTEM_LIBRARIES.items():
        if allocator := allocators.system_allocator(name):
            known.append(allocator)
        else:
            print(f"bench/run: leaving out {name}; install {package} to have it", file=sys.stderr)
    sumac = allocators.sumac(arguments.build)
    known += [Allocator(name, existing_library(path)) for name, path in arguments.peer]
    known += [sumac, *(sumac.with_options(name, options) for name, options in arguments.variant)]
    return known + [Allocator(name, existing_library(path), is_peer=False)
                    for name, path in arguments.other_sumac]


def choose_allocators(arguments: argparse.Namespace) -> list[Allocator]:
    known: dict[str, Allocator] = {}
    for allocator in known_allocators(arguments):
        if known.setdefault(allocator.name, allocator) is not allocator:
            refuse(f"two allocators are called '{allocator.name}'; give one another name")
    names = arguments.allocators.split(",") if arguments.allocators else list(known)
    for name in names:
        if name not in known:
            refuse(f"no allocator is called '{name}'; there are {', '.join(known)}")
    chosen = [known[name] for name in dict.fromkeys(names)]
    return chosen + [allocator.with_huge_pages() for allocator in chosen if arguments.huge_pages]


def build(directory: Path) -> None:
    try:
        if not (directory / "build.ninja").exists():
            run(["meson", "setup", directory, SOURCE])
        run(["ninja", "-C", directory, "bench-programs"])
    except Failure as failure:
        refuse(f"the build failed: {failure}")


def measure(arguments: argparse.Namespace) -> Results:
    workloads = choose_workloads(arguments.names)
    contenders = choose_allocators(arguments)
    for path in (arguments.build, *(allocator.library for allocator in contenders)):
        if set(str(path)) & set(" :"):
            refuse(f"LD_PRELOAD cannot name '{path}'; move it to a path with no space or colon")
    if not arguments.no_build:
        build(arguments.build)
    results = Results(peers=[allocator.name for allocator in contenders if allocator.is_peer])
    with tempfile.TemporaryDirectory(prefix="sumac-bench-") as scratch:
        try:
            run_turns(plan(workloads, contenders, arguments.repeats),
                      Launcher(arguments.build, Path(scratch)), results)
        except KeyboardInterrupt:
            results.failures.append("interrupted: these are the runs that had finished")
    return results


def load(paths: list[Path]) -> Results:
    results = Results()
    for path in paths:
        try:
            results.merge_json(path.read_text())
        except OSError as error:
            refuse(f"cannot read {path}: {error.strerror}")
        except (ValueError, KeyError, TypeError, AttributeError):
            refuse(f"{path} is not a results.json written by bench/run")
    return results


def publish(results: Results, directory: Path) -> None:
    verdicts = judge(results)
    tables = [*all_tables(results), *sweep.tables(results), verdict_table(verdicts)]
    files = {
        "results.json": results.to_json(targets=[asdict(verdict) for verdict in verdicts]),
        "results.md": "\n".join([results.machine + "\n", *(t.as_markdown() for t in tables)]),
    }
    if chart := draw(results):
        files["chart.svg"] = chart
    else:
        (directory / "chart.svg").unlink(missing_ok=True)
    for name, text in files.items():
        (directory / name).write_text(text)
    print("\n".join([results.machine + "\n", *(table.as_text() for table in tables)]))
    print(f"Wrote {', '.join(files)} in {directory}")


def main() -> int:
    arguments = parse_arguments()
    arguments.build = arguments.build.resolve()
    directory = arguments.output or arguments.build / "bench" / "results"
    try:
        directory.mkdir(parents=True, exist_ok=True)
        results = load(arguments.load) if arguments.load else measure(arguments)
        publish(results, directory)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        refuse(f"{error.filename or directory}: {error.strerror}")
    for failure in results.failures:
        print(f"FAILED {failure}", file=sys.stderr)
    return 1 if results.failures else 0
