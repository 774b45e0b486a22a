"""The fields and the other holders in a leak report."""

import csv
import io

import pytest
from command.reporting import groups, report
from command.types.test_types import HERE, Graph, build
from support import line_of

SCENE, TABLE, TEXTURE, ENTRY = (line_of(HERE / "held.c", f"// {marker}")
                                for marker in ("SCENE", "TABLE", "TEXTURE", "ENTRY"))
ONLY_TEXTURES = ["--no-fold", "--min-size", "16", "--max-size", "16"]
SHOWN = (f"g_game → g_game.scene → scene.textures from held.c:{SCENE} → "
         f"block from held.c:{TABLE} → this")
CACHE = f"g_cache → cache.texture from held.c:{ENTRY} → this"
THREAD = "a thread-local of the main thread → t_bound → this"


@pytest.fixture(scope="module")
def held(tmp_path_factory):
    return Graph(build(tmp_path_factory.mktemp("held"), "gcc", HERE / "held.c"), "track=1").snapshot


def on_one_line(text):
    return " ".join(text.split())


def test_text_names_the_fields_and_counts_the_other_holders(held):
    assert f"held by {SHOWN} (and 2 other kinds: --holders)" in on_one_line(
        report(*ONLY_TEXTURES, held))
    assert f"held by {SHOWN} also by {CACHE} (3 pointers) also by {THREAD} (1 pointer)" in (
        on_one_line(report(*ONLY_TEXTURES, "--holders", held)))


def test_json_and_csv_have_them(held):
    rows = {group["line"]: group["holders"] for group in groups("--no-fold", held)
            if group["file"] == str(HERE / "held.c")}
    holders = rows.pop(TEXTURE)
    assert (holders["root"], holders["root_field"]) == ("g_game", "g_game.scene")
    assert [link["field"] for link in holders["chain"]] == ["scene.textures", None]
    assert holders["other_kinds"] == 2
    assert [(other["root_kind"], other["pointers"], [link["field"] for link in other["chain"]])
            for other in holders["others"]] == [("global", 3, ["cache.texture"]), ("tls", 1, [])]
    assert [rows[line]["other_kinds"] for line in (SCENE, TABLE, ENTRY)] == [0, 0, 0]

    table = csv.DictReader(io.StringIO(report("--format", "csv", "--no-fold", "--holders", held)))
    (row,) = (row for row in table if row["line"] == str(TEXTURE))
    assert (row["holders"], row["other_holders"]) == (SHOWN, f"{CACHE}; {THREAD}")


def test_the_page_has_them(page, held):
    page.open(*ONLY_TEXTURES, held)
    assert page.each(".detail .chain li")[:2] == [
        "g_game → g_game.scene", f"scene.textures from held.c:{SCENE} load"]
    assert page.each(".detail summary") == [
        "g_cache → cache.texture (3 pointers)",
        "a thread-local of the main thread → t_bound (1 pointer)"]
