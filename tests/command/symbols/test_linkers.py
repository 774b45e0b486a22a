"""Lines and names in code that the linker or the compiler has discarded, folded or compressed."""

import random
import re

import pytest
from command.reporting import NO_COMMAND, attempt, document, report
from command.snapshot_builder import Builder, build_id
from command.symbols.test_symbols import by_size, must
from support import COMMAND, environment, line_of, run

LINKERS = ["bfd", "gold", "lld"]
LEAKER = """#include <stdlib.h>
void *kept;
volatile int knob;
static inline __attribute__((always_inline)) void turn(int by) { knob += by; }
__attribute__((noinline, section(".text.used"))) void load_level(void) {
    kept = malloc(4321); // LEAK
    knob++;
}
__attribute__((section(".text.used"))) int main(void) { load_level(); }
"""
TWIN = """{linkage} __attribute__((noinline)) void *{name}(size_t size) {{ // {name} starts
    void *block = malloc(size); // {name} leaks
    made++;
    return block;
}}
{linkage} __attribute__((noinline)) void *jump_{name}(size_t size) {{
    return malloc(size + 100); // {name} jumps
}}
"""
TWINS_HEAD = """#include <stdlib.h>
extern __attribute__((visibility("hidden"))) volatile int made;
"""
TWINS_MAIN = """volatile int made;
void *volatile kept;
void *(*volatile factory)(size_t) = enemy;
int main(void) {
    kept = bullet(1001);
    kept = enemy(1002);
    kept = factory(1003);
    kept = jump_bullet(1001);
    kept = jump_enemy(1002);
    return 0;
}
"""


def play(directory, command, *sources):
    must(*command.split(), "-g", *sources, "-o", directory / "game")
    must(directory / "game",
         env=environment(f"track=1,snapshot_at_exit={directory}/snap", **NO_COMMAND))
    return directory / "snap"


@pytest.mark.parametrize("linker", LINKERS)
@pytest.mark.parametrize("compiler", ["gcc -gdwarf-5", "clang -gdwarf-4"])
def test_discarded_code_lends_no_line_or_name(tmp_path, compiler, linker):
    """The unused functions are in one section, which is longer than all that comes before main."""
    source = tmp_path / "game.c"
    source.write_text(LEAKER + "".join(
        f"void unused_{n}(void) {{\n" + "    turn(1);\n" * 10 + "}\n" for n in range(40)))
    snapshot = play(tmp_path, f"{compiler} -fuse-ld={linker} -Wl,--gc-sections", source)
    assert "unused" not in must("nm", tmp_path / "game")
    leak = line_of(source, "LEAK")
    assert by_size(snapshot)[4321] == (str(source), leak)
    whole = document("--min-size", "4321", "--max-size", "4321", snapshot)
    assert [whole["frames"][at]["function"] for at in whole["groups"][0]["stack"][:2]] == [
        "load_level", "main"]

    def breaking_on(line):
        return run(COMMAND, "run", "--break", f"game.c:{line}", "--", tmp_path / "game").stderr
    assert "4321 bytes" in breaking_on(leak)
    assert "has no code from game.c" in breaking_on(line_of(source, "unused_30(") + 1)


def write_twins(directory, apart, linkage="", suffix="c"):
    bullet, enemy = (TWIN.format(name=name, linkage=linkage) for name in ("bullet", "enemy"))
    declarations = "void *enemy(size_t), *jump_enemy(size_t);\n"
    sources = {"bullet": directory / f"game.{suffix}",
               "enemy": directory / f"{'enemy' if apart else 'game'}.{suffix}"}
    sources["enemy"].write_text(TWINS_HEAD + enemy)
    sources["bullet"].write_text(
        TWINS_HEAD + bullet + (declarations if apart else enemy) + TWINS_MAIN)
    return sources


def sites_of(snapshot):
    rows = (row.split("\t") for row in report("--format", "dump", "--functions", snapshot)
            .splitlines())
    return {int(row[2]): (row[0], int(row[1]), row[4]) for row in rows}


def assert_folded(binary):
    addresses = re.findall(r"^(\w+) [tT] (?:bullet|enemy)\b", must("nm", "-C", binary), re.M)
    assert len(addresses) == 2 and len(set(addresses)) == 1


@pytest.mark.parametrize("compiler, linker, apart", [
    ("gcc", "lld", False), ("gcc", "gold", False), ("gcc", "lld", True), ("gcc", "gold", True),
    ("clang", "lld", True), ("clang", "gold", False)])
def test_a_folded_function_is_told_by_its_caller(tmp_path, compiler, linker, apart):
    sources = write_twins(tmp_path, apart)
    only_linker = "-fno-ipa-icf" if compiler == "gcc" else ""
    snapshot = play(tmp_path, f"{compiler} -O2 {only_linker} -ffunction-sections "
                    f"-fuse-ld={linker} -Wl,--icf=all", *set(sources.values()))
    assert_folded(tmp_path / "game")
    found = sites_of(snapshot)
    for size, name in (1001, "bullet"), (1002, "enemy"):
        source = sources[name]
        assert found[size] == (str(source), line_of(source, f"{name} leaks"), name)
        if compiler == "gcc":  # clang does not record a jump to a libc function
            assert found[size + 100] == (str(source), line_of(source, f"{name} jumps"),
                                         f"jump_{name}")
    assert re.fullmatch(r"(bullet or enemy|enemy or bullet) \(identical code\)", found[1003][2])
    assert "--icf" in attempt("--format", "dump", snapshot).stderr
    assert "--icf" not in attempt("--format", "dump", "--max-size", "1002", snapshot).stderr
    assert list(by_size("--function", "enemy", snapshot)) == [1002]


@pytest.mark.parametrize("compiler, suffix", [("gcc", "c"), ("g++", "cpp")])
def test_static_functions_that_gcc_folds_by_itself_are_told_apart(tmp_path, compiler, suffix):
    source = write_twins(tmp_path, False, "static", suffix)["enemy"]
    source.write_text(source.read_text().replace("(size_t) = enemy", "(size_t) = malloc"))
    found = sites_of(play(tmp_path, f"{compiler} -O2", source))
    assert_folded(tmp_path / "game")
    for size, name in (1001, "bullet"), (1002, "enemy"):
        assert found[size][2] == name
        assert found[size][1] in (line_of(source, f"{name} {does}") for does in ("starts", "leaks"))


def test_without_call_sites_every_twin_is_named(tmp_path):
    source = write_twins(tmp_path, False)["enemy"]
    found = sites_of(play(tmp_path, "gcc -ffunction-sections -fuse-ld=lld -Wl,--icf=all", source))
    assert_folded(tmp_path / "game")
    assert all("bullet" in found[size][2] and "enemy" in found[size][2] for size in (1001, 1002))


@pytest.mark.parametrize("is_apart", [False, True])
def test_sections_compressed_with_zstd_give_lines(tmp_path, is_apart):
    source, game = tmp_path / "game.c", tmp_path / "game"
    source.write_text(LEAKER)
    snapshot = play(tmp_path, "gcc -Wl,--build-id,--compress-debug-sections=zstd", source)
    if is_apart:
        must("objcopy", "--only-keep-debug", "--compress-debug-sections=zstd", game,
             f"{game}.debug")
        must("strip", game)
    assert "ZSTD" in must("readelf", "-t", f"{game}.debug" if is_apart else game)
    assert by_size(snapshot)[4321] == (str(source), line_of(source, "LEAK"))


def test_damaged_zstd_sections_are_named(tmp_path):
    source, game = tmp_path / "game.c", tmp_path / "game"
    source.write_text(LEAKER)
    snapshot = play(tmp_path, "gcc -Wl,--compress-debug-sections=zstd", source)
    game.write_bytes(game.read_bytes().replace(b"\x28\xb5\x2f\xfd", b"oops"))
    assert "zstd" in attempt("--format", "dump", snapshot).stderr


def test_a_damaged_line_table_does_no_harm(tmp_path):
    source, game = tmp_path / "game.c", tmp_path / "game"
    source.write_text(LEAKER)
    must("gcc", "-g", "-Wl,--build-id", source, "-o", game)
    start, size = (int(word, 16) for word in re.search(
        r"\.debug_line +PROGBITS +\w+ (\w+) (\w+)", must("readelf", "-SW", game)).groups())
    data, builder = bytearray(game.read_bytes()), Builder()
    address = int(re.search(r"(\w+) T load_level", must("nm", game))[1], 16)
    dice, identity = random.Random(1), build_id(game)
    for copy in range(100):
        damaged = data.copy()
        for _ in range(2):
            damaged[start + dice.randrange(size)] = dice.choice([0, 0xFF, dice.randrange(256)])
        (path := tmp_path / f"copy{copy}").write_bytes(damaged)
        builder.block(builder.site([(builder.module(path, identity), address + 10)]), copy + 1)
    assert len(by_size(builder.save(tmp_path / "snap"))) == 100
