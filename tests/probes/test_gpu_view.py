"""sumac report --view gpu. models/gl_play.py checks the shapes of OpenGL's objects further."""

import csv
import io
import random
import re
import struct
from pathlib import Path
from xml.etree import ElementTree

import pytest
from command.reporting import HOSTILE, document, refusal, report
from command.snapshot_builder import section, with_checksum
from probed import library, needed, on_lavapipe
from support import BUILD, LIBRARY, SOURCE

SHAPE = ("width", "height", "depth", "levels", "samples", "format")


def play(stage, source, *flags, gpu=("--gpu",), env=None):
    library("game.so", source, "-g", *flags)
    stage.sumac("run", *gpu, "--track=leaks", "--set", "snapshot_at_exit=s.snap", "--",
                needed("loader"), "open", "./game.so", "call", "play", env=env)


def objects(*words):
    return document("--view", "gpu", *words, "s.snap")["objects"]


def shapes(kind):
    found = sorted((each for each in objects() if each["type"] == kind), key=lambda x: x["number"])
    return [tuple(each[key] for key in SHAPE) for each in found]


@pytest.fixture
def engine(stage):
    """A game that registers its own objects."""
    label = "".join(f"\\{byte:03o}" for byte in HOSTILE.encode()[:60])
    play(stage, f"""#include <sumac/probe.h>
        #include <string.h>
        #include <sumac/track.h>
        static sumac_gpu_shape sky = {{64, 32, 6, 7, 1, "RGBA8"}}, odd = {{1, 1, 1, 1, 4}};
        __attribute__((noinline)) void load_sky(void) {{
            sumac_register_gpu_object("texture", 2, 5000);
            sumac_describe_gpu_object("texture", 2, &sky);
            sumac_update_gpu_object("texture", 2, 6000, "sky");
            __asm__("");
        }}
        int play(void) {{
            sumac_register_gpu_object("texture", 1, 10);
            sumac_flag_current_allocs();
            load_sky();
            memset(odd.format, 'x', sizeof odd.format);
            for (int handle = 3; handle < 7; handle++) {{
                if (handle < 6) sumac_register_gpu_object("mesh", handle, 100 * handle);
                sumac_describe_gpu_object("mesh", handle, &odd);
            }}
            sumac_update_gpu_object("mesh", 3, 300, "{label}");
            sumac_describe_gpu_object("mesh", 4, 0);
            sumac_register_gpu_object("mesh", 5, 500);
            return 0;
        }}""", f"-I{SOURCE / 'include'}", f"-I{BUILD / 'include'}", LIBRARY, gpu=())


def test_each_object_is_a_row_in_every_format(engine):
    found = objects()
    assert [(each["bytes"], each["dimensions"], each["format"]) for each in found] == [
        (6000, "64x32x6, 7 levels", "RGBA8"), (500, None, None), (400, None, None),
        (300, "1x1, 4 samples", "x" * 43)]
    assert (found[0]["label"], found[0]["function"], found[0]["line"]) == ("sky", "load_sky", 6)
    rows = list(csv.DictReader(io.StringIO(report("--view", "gpu", "-f", "csv", "s.snap"))))
    assert [(row["type"], int(row["bytes"]), row["dimensions"] or None) for row in rows] == [
        (each["type"], each["bytes"], each["dimensions"]) for each in found]
    assert rows[3]["label"].startswith("'=cmd")
    text = report("--view", "gpu", "s.snap")
    assert re.search(r"5.9 KB  64x32x6, 7 levels  RGBA8 +sky +\S+:6  texture  load_sky", text)
    assert re.search(r"900 B +2  mesh\n", text) and "\x1b" not in text and "\t" not in text
    assert "7.0 KB in 4 GPU objects" in text and "1 more is left out. --all" in text


@pytest.mark.parametrize("words, sizes", [
    (["--all"], [6000, 500, 400, 300, 10]), (["--to", "1"], [10]), (["--top", "2"], [6000, 500]),
    (["--min-size", "400", "--max-size", "1K"], [500, 400]), (["--function", "load_sky"], [6000])])
def test_it_takes_the_usual_filters(engine, words, sizes):
    assert [each["bytes"] for each in objects(*words)] == sizes


def test_older_and_damaged_snapshots(engine):
    data, others, at = Path("s.snap").read_bytes(), b"", 16
    while (header := struct.unpack_from("<IIQ", data, at))[0] != 1:
        end = at + 16 + -(-header[1] * header[2] // 8) * 8
        others, at = others + data[at:end] * (header[0] != 36), end
    Path("s.snap").write_bytes(with_checksum(data[:16] + others))
    assert [(each["label"], each["dimensions"]) for each in objects()][0] == ("sky", None)
    for block, text in (1 << 30, 0), (0, 1 << 30):
        shape = section(36, 28, 1, struct.pack("<7I", block, text, 1, 1, 1, 1, 1))
        Path("s.snap").write_bytes(with_checksum(data[:16] + others + shape))
        assert "shape has a bad block or format" in refusal("--view", "gpu", "s.snap")


def test_a_game_without_the_probe_is_not_said_to_have_no_objects(stage):
    play(stage, "int play(void) { return 0; }", gpu=())
    assert "sumac run --gpu" in refusal("--view", "gpu", "s.snap")
    assert "text, csv or json" in refusal("--view", "gpu", "-o", "a.html", "s.snap", status=2)


def test_vulkan_images_have_their_shapes_and_the_registrys_names(stage):
    registry = ElementTree.parse(needed("/usr/share/vulkan/registry/vk.xml"))
    names = {int(each.get("value")): each.get("name").removeprefix("VK_FORMAT_")
             for each in registry.iterfind("enums[@name='VkFormat']/enum")}
    choose, calls, wanted = random.Random(1).randint, [], []
    for number in range(1, len(names)):
        if re.search("64|ASTC|ETC2|EAC", names[number]):  # lavapipe cannot lay these out
            continue
        width, height, deep, levels = choose(8, 99), choose(8, 99), choose(1, 5), choose(1, 4)
        depth, layers = (deep, 1) if number % 2 else (1, deep)
        calls.append(f"make({number}, {width}, {height}, {depth}, {layers}, {levels});")
        wanted.append((width, height, deep, levels, 1, names[number]))
    play(stage, f"""#include <vulkan/vulkan.h>
        static VkDevice device;
        static VkImage image;
        static void make(int format, int width, int height, int depth, int layers, int levels) {{
            VkImageCreateInfo info = {{VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO, 0, 0,
                depth > 1 ? VK_IMAGE_TYPE_3D : VK_IMAGE_TYPE_2D, format, {{width, height, depth}},
                levels, layers, 1, .usage = VK_IMAGE_USAGE_SAMPLED_BIT}};
            vkCreateImage(device, &info, 0, &image);
        }}
        int play(void) {{
            VkInstance instance;
            VkPhysicalDevice physical;
            vkCreateInstance(&(VkInstanceCreateInfo){{1}}, 0, &instance);
            vkEnumeratePhysicalDevices(instance, &(uint32_t){{1}}, &physical);
            VkDeviceQueueCreateInfo queue = {{2, 0, 0, 0, 1, &(float){{1}}}};
            vkCreateDevice(physical, &(VkDeviceCreateInfo){{3, 0, 0, 1, &queue}}, 0, &device);
            {" ".join(calls)}
            VkMemoryRequirements needs;
            VkDeviceMemory memory;
            vkGetImageMemoryRequirements(device, image, &needs);
            vkAllocateMemory(device, &(VkMemoryAllocateInfo){{5, 0, needs.size}}, 0, &memory);
            return vkBindImageMemory(device, image, memory, 0);
        }}""", "-lvulkan", env=on_lavapipe())
    assert len(wanted) > 100 and shapes("Vulkan image") == wanted
    assert shapes("Vulkan memory") == wanted[-1:]
