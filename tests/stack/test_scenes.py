"""The unwinder in hard situations, and against two independent readers of the same tables."""

import os
import re
import shlex
import shutil
import subprocess

import pytest
from support import BUILD, run

PROGRAMS = BUILD / "tests" / "stack" / "programs"
EMULATOR = shlex.split(os.environ.get("SUMAC_EMULATOR", ""))
SKIPPED = 77

# DWARF's numbers for the registers that readelf names.
REGISTERS = {
    "X86-64": "rax rdx rcx rbx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15 ra".split(),
    "80386": "eax ecx edx ebx esp ebp esi edi ra".split(),
    "AArch64": [f"x{number}" for number in range(30)] + ["ra", "sp"],
}


@pytest.mark.parametrize("style", ["optimised", "plain"])
@pytest.mark.parametrize("scene", run(*EMULATOR, PROGRAMS / "scenes-plain").stdout.split() or [""])
def test_scene(scene, style):
    result = run(*EMULATOR, PROGRAMS / f"scenes-{style}", scene, timeout=240)
    if result.returncode == SKIPPED:
        pytest.skip("not under a sanitizer or an emulator")
    assert result.returncode == 0, result.stderr


def test_an_id_survives_another_run_from_another_place(tmp_path):
    program = PROGRAMS / "scenes-optimised"
    copy = shutil.copy(program, tmp_path / "renamed")
    first, second, other = (run(*EMULATOR, path, "prints_an_id").stdout
                            for path in (program, copy, PROGRAMS / "scenes-plain"))
    assert re.fullmatch(r"[0-9a-f]{16}\n", first)
    assert first == second != other


def describe(cells, columns, names):
    """One of readelf's rows, as the program rows prints it."""
    cfa = re.sub(r"^\w+(?=[+-])", lambda name: str(names.index(name[0])), cells[0])
    places = sorted((names.index(column), place) for column, place in zip(columns, cells[1:])
                    if column in names and place not in ("u", "s"))
    return " ".join([cfa] + [f"{number}={place}" for number, place in places])


def rows_by_readelf(path):
    """The first and the last address of every row of every function."""
    header = run("readelf", "--file-header", path).stdout
    (names,) = [names for machine, names in REGISTERS.items() if machine in header]
    listing = run("readelf", "--debug-dump=frames-interp,no-follow-links", path).stdout
    rows = {}
    for entry in re.sub(r" \(\w+\)", "", listing).split("\n\n"):
        lines = entry.strip().splitlines()
        extent = re.search(r" FDE .*pc=\w+\.\.(\w+)", entry)
        if not extent or len(lines) < 3:
            continue
        columns = lines[1].split()[2:]
        table = [line.split() for line in lines[2:]]
        starts = [int(cells[0], 16) for cells in table] + [int(extent[1], 16)]
        for cells, start, end in zip(table, starts, starts[1:]):
            if start < end:
                rows[start] = rows[end - 1] = describe(cells[1:], columns, names)
    return rows


def test_every_row_of_libc_agrees_with_readelf():
    command = [*EMULATOR, PROGRAMS / "rows", "libc.so.6"]
    path = run(*command, stdin=subprocess.DEVNULL).stdout.strip()
    emulated = os.environ.get("QEMU_LD_PREFIX", "") + path
    expected = rows_by_readelf(emulated if os.path.exists(emulated) else path)
    assert len(expected) > 10000
    found = run(*command, input="".join(f"{address:x}\n" for address in expected), timeout=240)
    rows = found.stdout.splitlines()[1:]
    assert len(rows) == len(expected), found.stderr
    wrong = [(hex(address), row, wanted)
             for (address, wanted), row in zip(expected.items(), rows) if row != wanted]
    assert wrong[:10] == []
