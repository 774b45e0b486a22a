"""The OpenGL probe's list of calls, against Khronos's registry."""

import re
from xml.etree import ElementTree

import pytest
from probed import library, needed
from support import SOURCE, run

# What the registry calls each of the probe's arguments.
PARAMETERS = {
    "TARGET": "target|identifier|type",
    "NAME": "texture|(|render|frame)buffer|array|id|name|object",
    "CONTAINER": "framebuffer|vaobj|xfb", "SOURCE": "origtexture|(|render)buffer",
    "UNIT": "texunit|texture", "INDEX": "(|binding)index|first|unit", "ATTACHMENT": "attachment",
    "IMAGE": "image",
    "HANDLE": "handle", "LEVEL": "(|min)level", "LEVELS": "levels", "TYPE": "type",
    "FORMAT": "internalformat|format", "X_OFFSET": "xoffset", "Y_OFFSET": "yoffset",
    "Z_OFFSET": "zoffset|minlayer", "WIDTH": "width", "HEIGHT": "height", "DEPTH": "depth",
    "SAMPLES": "(|color|storage)samples", "OFFSET": "offset", "BYTES": "(|image)size",
    "FLAGS": "flags", "COMMIT": "commit", "COUNT": "n|count|length", "LABEL": "label",
    "NAMES": "textures|(|render|frame)buffers|arrays|ids", "PARAMETER": "pname", "VALUE": "param",
    "VALUES": "params?", "FLOAT_VALUE": "param", "FLOAT_VALUES": "params?",
}
POINTERS = {"NAMES", "LABEL", "VALUES", "FLOAT_VALUES"}

# Any call with one of these in its name may give an object storage, or hold it.
MATTERS = ("Storage|Tex(ture)?(Sub)?Image|BufferData|Mipmap|Commitment|Renderbuffer|EGLImage"
           "|Tex(ture)?(View|Buffer|Param)|FramebufferTex|(Vertex|Element)Buffer|Pointer|OffsetEXT$"
           "|Handle(Non)?Resident|ObjectBuffer|AttachMemory|TransformFeedbackBuffer"
           "|^gl(Bind|Delete).*(Tex|Image|[Bb]uffer|VertexArray|TransformFeedback)")
HARMLESS = {
    "they only read, clear or name": "^gl(Get|ExtGet|Is|Clear|Invalidate|Gen[A-Z]|Create)",
    "they are about something else": "PixelLocalStorage|ShaderStorageBlock|ClientPointerRange"
                                     "|BindTex(Gen|tureUnit)Parameter|PolygonOffset",
    "their memory was allocated in Vulkan": "PageCommitmentMemNV|AttachMemoryNV",
    "they are of old or special hardware": "(ATI|SGIS|SUN|IBM|INTEL)$|SparseAMD|VideoCapture"
                                           "|^gl(Binormal|Tangent|Variant|VertexWeight|Weight"
                                           "|MatrixIndex|Element)Pointer",
}


@pytest.fixture(scope="module")
def commands():
    """The name and the C type of each parameter of each command."""
    root = ElementTree.parse(needed("/usr/share/khronos-api/gl.xml"))
    return {command.findtext("proto/name"): [
        (each.findtext("name").lower(), "".join(each.itertext())) for each in command.iter("param")
    ] for command in root.iterfind("commands/command")}


@pytest.fixture(scope="module")
def followed(commands):
    text = (SOURCE / "src/probes/gl/calls.h").read_text()
    meanings = re.findall(r"(?m)^    (\w+)", re.search(r"(?s)enum argument {(.*?)}", text)[1])
    lines = run(needed("followed"), input="\n".join(commands)).stdout.splitlines()
    return {name: [meanings[int(number)] for number in numbers]
            for name, *numbers in map(str.split, lines)}


def test_every_call_that_allocates_or_holds_storage_is_followed(commands, followed):
    assert [name for name in commands if re.search(MATTERS, name) and name not in followed
            and not re.search("|".join(HARMLESS.values()), name)] == []


def test_every_argument_is_read_as_what_it_is(commands, followed):
    assert len(followed) > 300
    for name, meanings in followed.items():
        parameters = commands[name]
        assert set(meanings[len(parameters):]) <= {"UNUSED"}, name
        for meaning, (parameter, declaration) in zip(meanings, parameters):
            if meaning != "UNUSED":
                assert re.fullmatch(PARAMETERS[meaning], parameter), (name, meaning, parameter)
                assert ("*" in declaration) == (meaning in POINTERS), (name, parameter)
                assert ("float" in declaration) == ("FLOAT" in meaning), (name, parameter)


def test_a_hook_can_pass_on_all_the_arguments_of_each_call(commands, followed):
    for name, meanings in followed.items():
        values = [declaration for _, declaration in commands[name] if "*" not in declaration]
        words_in_32_bits = len(commands[name]) + sum("int64" in value for value in values)
        assert words_in_32_bits <= len(meanings), name
        assert not re.search("double|clampd", " ".join(values)), name
        assert sum("float" in value for value in values) <= 1, name


def test_there_are_hooks_for_a_game_that_looks_up_every_name_in_every_way(stage, commands):
    names = ",".join(f'"{name}"' for name in commands)
    library("all.so", f"""#include <dlfcn.h>
        void *glXGetProcAddress(const char *), *eglGetProcAddress(const char *);
        static const char *names[] = {{{names}}};
        int look(void) {{
            void *gl = dlopen("libGL.so.1", RTLD_LAZY), *core = dlopen("libOpenGL.so.0", RTLD_LAZY);
            int found = 0;
            for (int i = 0; i < {len(commands)}; i++) {{
                dlsym(gl, names[i]), dlsym(core, names[i]), eglGetProcAddress(names[i]);
                found += !!glXGetProcAddress(names[i]);
            }}
            return found;
        }}""", "-lGL", "-lEGL")
    result = stage.sumac("run", "--gpu", "--", needed("loader"), "open", "./all.so", "call", "look")
    assert (int(result.stdout), result.stderr) == (len(commands), "")
