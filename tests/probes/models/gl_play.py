"""Makes random OpenGL calls, and applies each to the model too. After every step Sumac must count
just what the model has. It prints a digest of all that the driver told it."""

import argparse
import ctypes
import hashlib
import json
import os
import random
import subprocess
from collections import Counter
from itertools import product

from gl_calls import REGISTRY, Library
from gl_lifetimes import Context, Object, counted_blocks, existing, pages_in, smaller

STEPS = 500
EGL_PLATFORM_SURFACELESS, EGL_PLATFORM_DEVICE, EGL_OPENGL_API = 0x31DD, 0x313F, 0x30A2
TARGETS = ["2D", "2D", "2D", "CUBE_MAP", "2D_ARRAY", "3D", "BUFFER"]
BUFFER_TARGETS = ["ARRAY_BUFFER"] * 3 + ["ELEMENT_ARRAY_BUFFER", "COPY_READ_BUFFER",
                                         "UNIFORM_BUFFER", "TEXTURE_BUFFER"]
INDEXED_TARGETS = ["UNIFORM_BUFFER", "SHADER_STORAGE_BUFFER", "TRANSFORM_FEEDBACK_BUFFER"]
FACES = [f"CUBE_MAP_{sign}_{axis}" for axis in "XYZ" for sign in ("POSITIVE", "NEGATIVE")]
KINDS = ["Texture", "Buffer"] * 3 + ["Renderbuffer", "Framebuffer", "VertexArray",
                                     "TransformFeedback"]


class Impossible(Exception):
    """The step needs an object that does not exist."""


def name_of(chosen):
    return chosen.name if chosen else 0


class Play:
    """A method that starts with `step_` is a step. One that returns True must raise an error."""

    def __init__(self, gl, display, seed, witness):
        self.gl, self.display, self.witness = gl, display, witness
        self.random = random.Random(seed)
        self.contexts, self.storers, self.is_tracking = [], {}, False
        gl.call("eglBindAPI", EGL_OPENGL_API)
        self.add_context(None)
        self.extensions = gl.extensions()

    def choose(self, *choices):
        return self.random.choice(choices)

    def pick(self, kind, wanted=lambda _: True, or_none=False):
        found = [each for each in self.context.named(kind).values() if each.name and wanted(each)]
        if or_none and (not found or self.random.random() < 0.15):
            return None
        return self.choose(*self.need(found))

    def need(self, value):
        if not value:
            raise Impossible
        return value

    def make_current(self, context):
        assert self.gl.call("eglMakeCurrent", self.display, 0, 0, context.handle) & 1
        self.context = context

    def add_context(self, partner):
        handle = self.gl.call("eglCreateContext", self.display, 0, partner and partner.handle, None)
        self.contexts.append(Context(handle, partner))
        self.make_current(self.contexts[-1])

    def destroy_context(self, context):
        self.contexts.remove(context)
        assert self.gl.call("eglDestroyContext", self.display, context.handle) & 1

    def step_contexts(self):
        luck = self.random.random()
        if luck < 0.3 and len(self.contexts) < 3:
            self.add_context(self.choose(self.context, self.context, self.context, None))
        elif luck < 0.05:
            self.destroy_context(self.context)  # it lasts until it is no longer current
        self.make_current(self.choose(*self.contexts))

    def step_level(self):
        self.is_tracking = self.random.random() < 0.8
        level = self.choose(1, 2, 2, 3) * self.is_tracking
        assert not self.witness or self.witness.sumac_set_tracking(level) & 1

    def step_create(self):
        kind = self.choose(*KINDS)
        self.need(len(self.context.named(kind)) < 7)
        self.create(kind, self.choose(*TARGETS) if kind == "Texture" else None)

    def create(self, kind, target=None):
        is_direct = self.choose(True, False)
        extra = [f"TEXTURE_{target}"] if target and is_direct else []
        name = self.gl.result_of(f"{'Create' if is_direct else 'Gen'}{kind}s", *extra, 1)
        made = self.context.named(kind)[name] = Object(kind, name, target)
        if not is_direct:
            self.bind(kind, made)
        return made

    def step_delete(self):
        doomed = self.pick(self.choose(*KINDS))
        self.gl.call(f"glDelete{doomed.kind}s", 3, [0, doomed.name, 99999])
        holds = {**self.context.holds, **self.context.holds["TransformFeedback"].holds}
        self.context.delete(doomed)
        for target, index in product(INDEXED_TARGETS, range(3)):
            if holds.get((target, index)) is doomed:  # Mesa then empties the target itself too
                self.bind("Buffer", None, target)
        if doomed.kind in ("Texture", "Buffer") and self.random.random() < 0.3:
            reborn = Object(doomed.kind, doomed.name, doomed.target)
            self.context.named(doomed.kind)[doomed.name] = reborn
            self.bind(doomed.kind, reborn)

    def holder_of(self, target):
        holds = self.context.holds
        return holds["VertexArray"].holds if target == "ELEMENT_ARRAY_BUFFER" else holds

    def bind(self, kind, chosen, target=None):
        gl, context, name = self.gl, self.context, name_of(chosen)
        if kind == "Texture":
            target = chosen.target if chosen else self.choose(*TARGETS)
            gl.BindTexture(f"TEXTURE_{target}", name)
            context.holds[target, context.unit] = chosen
        elif kind == "Buffer":
            target = target or self.choose(*BUFFER_TARGETS)
            gl.call(self.choose("glBindBuffer", "glBindBufferARB"), target, name)
            self.holder_of(target)[target] = chosen
        elif kind == "Framebuffer":
            target = self.choose("", "DRAW_", "READ_")
            gl.BindFramebuffer(f"{target}FRAMEBUFFER", name)
            for side in [target] if target else ["DRAW_", "READ_"]:
                context.holds[f"{side}FRAMEBUFFER"] = chosen
        else:
            target = {"Renderbuffer": ["RENDERBUFFER"], "TransformFeedback": ["TRANSFORM_FEEDBACK"]}
            gl.call(f"glBind{kind}", *target.get(kind, []), name)
            context.holds[kind] = chosen or context.own[kind].get(0)

    def step_bind(self):
        kind = self.choose(*KINDS, "Framebuffer", "VertexArray")
        self.bind(kind, self.pick(kind, or_none=True))

    def step_bind_to_units(self):
        gl, context, unit = self.gl, self.context, self.random.randrange(3)
        texture = self.pick("Texture", or_none=True)
        form = self.choose("active", "multi", "unit", "several", "image", "images")
        if form == "active":
            gl.ActiveTexture(gl.enums["TEXTURE0"] + unit)
            context.unit = unit
        elif form == "multi":
            target = texture.target if texture else "2D"
            gl.BindMultiTextureEXT(f"TEXTURE{unit}", f"TEXTURE_{target}", name_of(texture))
            context.holds[target, unit] = texture
        elif form in ("unit", "several"):
            if form == "unit":
                gl.BindTextureUnit(unit, name_of(texture))
            else:
                gl.BindTextures(unit, 1, [texture.name] if texture else None)
            for target in [texture.target] if texture else TARGETS:
                context.holds[target, unit] = texture
        else:
            texture = self.pick("Texture", lambda each: each.levels, or_none=True)
            if form == "image":
                gl.BindImageTexture(unit, name_of(texture), 0, 0, 0, "READ_ONLY", "RGBA8")
            else:
                gl.BindImageTextures(unit, 1, [name_of(texture)])
            context.holds["image", unit] = texture

    def step_push_and_pop(self):
        """It changes nothing. Drivers restore bindings by name, so all must still have theirs."""
        gl, context = self.gl, self.context
        bound = [*context.holds.values(), *context.holds["VertexArray"].holds.values()]
        self.need(all(context.named(each.kind).get(each.name) is each for each in bound if each))
        buffer, array = self.pick("Buffer"), self.pick("VertexArray", or_none=True)
        gl.PushAttrib("TEXTURE_BIT")
        gl.PushClientAttrib("CLIENT_VERTEX_ARRAY_BIT")
        gl.ActiveTexture("TEXTURE2")
        gl.BindBuffer("ARRAY_BUFFER", buffer.name)
        gl.BindVertexArray(name_of(array))
        gl.PopClientAttrib()
        gl.PopAttrib()

    def step_bind_indexed(self):
        gl, context = self.gl, self.context
        target, index = self.choose(*INDEXED_TARGETS), self.random.randrange(2)
        buffers = [self.pick("Buffer", or_none=True) for _ in range(2)]
        holder = context.holds["TransformFeedback"] if "FEEDBACK" in target else context
        form = self.choose("one", "several", "direct")
        if form == "several":
            gl.BindBuffersBase(target, index, 2, [*map(name_of, buffers)])
            holder.holds[target, index + 1] = buffers[1]
        elif form == "direct":
            holder, target = self.pick("TransformFeedback"), "TRANSFORM_FEEDBACK_BUFFER"
            gl.TransformFeedbackBufferBase(holder.name, index, name_of(buffers[0]))
        else:
            gl.BindBufferBase(target, index, name_of(buffers[0]))
            context.holds[target] = buffers[0]
        holder.holds[target, index] = buffers[0]

    def step_attach_to_vertex_array(self):
        gl, context, index = self.gl, self.context, self.random.randrange(3)
        array, buffer = context.holds["VertexArray"], self.pick("Buffer", or_none=True)
        form = self.choose("pointer", "pointer", "fixed", "coordinates", "interleaved", "binding",
                           "direct", "several", "elements", "offset")
        if form in ("pointer", "fixed", "coordinates", "interleaved"):
            if self.choose(True, False):
                self.bind("Buffer", buffer, "ARRAY_BUFFER")
            buffer = self.need(context.holds.get("ARRAY_BUFFER"))
        elif form != "binding":
            array = self.pick("VertexArray")
        slots = [index]
        if form == "pointer":
            gl.VertexAttribPointer(index, 4, "FLOAT", 0, 0, 0)
        elif form == "fixed":
            slots = [self.choose("Vertex", "Color")]
            gl.call(f"gl{slots[0]}Pointer", 4, "FLOAT", 0, 0)
        elif form == "coordinates":
            gl.ClientActiveTexture(f"TEXTURE{index}")
            gl.TexCoordPointer(2, "FLOAT", 0, 0)
            context.client_unit, slots = index, [("TexCoord", index)]
        elif form == "interleaved":
            gl.InterleavedArrays("T2F_C3F_V3F", 0, 0)
            slots = ["Vertex", "Color", ("TexCoord", context.client_unit)]
        elif form == "binding":
            self.need(array.name)
            gl.BindVertexBuffer(index, name_of(buffer), 0, 16)
        elif form == "direct":
            gl.VertexArrayVertexBuffer(array.name, index, name_of(buffer), 0, 16)
        elif form == "several":
            gl.VertexArrayVertexBuffers(array.name, index, 2, [name_of(buffer)] * 2, [0] * 4,
                                        [4, 4])
            slots = [index, index + 1]
        elif form == "elements":
            gl.VertexArrayElementBuffer(array.name, name_of(buffer))
            slots = ["ELEMENT_ARRAY_BUFFER"]
        else:
            gl.VertexArrayVertexAttribOffsetEXT(array.name, self.need(buffer).name, index, 4,
                                                "FLOAT", 0, 0, 0)
        array.holds.update(dict.fromkeys(slots, buffer))

    def step_attach_to_framebuffer(self):
        point = self.choose("COLOR_ATTACHMENT0", "COLOR_ATTACHMENT1", "DEPTH_ATTACHMENT",
                            "STENCIL_ATTACHMENT")
        if self.choose(True, False):
            framebuffer = self.pick("Framebuffer")
            prefix, first = "glNamedFramebuffer", framebuffer.name
        else:
            side = self.choose("", "DRAW_", "READ_")
            framebuffer = self.need(self.context.holds.get(f"{side or 'DRAW_'}FRAMEBUFFER"))
            prefix, first = "glFramebuffer", f"{side}FRAMEBUFFER"
        if self.choose(True, False, False):
            chosen = self.pick("Renderbuffer", or_none=True)
            point = point if chosen else self.choose(point, "DEPTH_STENCIL_ATTACHMENT")
            self.gl.call(f"{prefix}Renderbuffer", first, point, "RENDERBUFFER", name_of(chosen))
        else:
            chosen = self.pick("Texture", lambda each: each.target != "BUFFER", or_none=True)
            if chosen and chosen.target == "2D" and "Named" not in prefix:
                self.gl.FramebufferTexture2D(first, point, "TEXTURE_2D", chosen.name, 0)
            else:
                self.gl.call(f"{prefix}Texture", first, point, name_of(chosen), 0)
        both = point == "DEPTH_STENCIL_ATTACHMENT"
        for each in ["DEPTH_ATTACHMENT", "STENCIL_ATTACHMENT"] if both else [point]:
            framebuffer.holds[each] = chosen

    def step_buffer_storage(self):
        size, target = self.random.randrange(1, 100000), self.choose(*BUFFER_TARGETS)
        if self.choose(True, False):
            buffer = self.pick("Buffer")
            prefix, first = "glNamedBuffer", buffer.name
        else:
            buffer = self.need(self.holder_of(target).get(target))
            prefix, first = "glBuffer", target
        is_immutable = self.random.random() < 0.2
        self.gl.call(prefix + ("Storage" if is_immutable else "Data"), first, size, None,
                     0 if is_immutable else "STATIC_DRAW")
        if buffer.is_immutable:
            return True
        buffer.block.replace(size, self.is_tracking)
        buffer.is_immutable = is_immutable

    def step_renderbuffer_storage(self):
        width, height = self.random.randrange(1, 50), self.random.randrange(1, 50)
        is_direct = self.choose(True, False)
        renderbuffer = (self.pick("Renderbuffer") if is_direct
                        else self.need(self.context.holds.get("Renderbuffer")))
        # Mesa crashes if the context that gave it its last storage has been destroyed.
        self.need(self.storers.get(renderbuffer, self.context) in self.contexts)
        self.storers[renderbuffer], samples = self.context, 4 if is_direct else 1
        if is_direct:
            self.gl.NamedRenderbufferStorageMultisample(renderbuffer.name, samples, "RGBA8", width,
                                                        height)
        else:
            self.gl.RenderbufferStorage("RENDERBUFFER", "RGBA8", width, height)
        renderbuffer.block.replace(4 * width * height * samples, self.is_tracking)
        renderbuffer.shape = width, height, 1, 1, samples

    def texture_call(self, targets, forms=("bound", "multi", "extension", "direct")):
        """Chooses a texture that has no handle and a way to reach it, and returns a function that
        makes a call so. Its name has a # for Tex, Texture or MultiTex."""
        form, unit = self.choose(*forms), self.context.unit
        if form in ("bound", "multi"):
            target = self.choose(*targets)
            self.need(form == "bound" or target != "CUBE_MAP")  # Mesa refuses its faces there
            unit = unit if form == "bound" else self.random.randrange(3)
            texture = self.context.holds.get((target, unit))
            # Mesa shares the textures named 0, so only one context of a group uses them.
            if not texture and self.need(target == "2D" and self.context.is_first):
                texture = self.context.default_textures.setdefault(target,
                                                                   Object("Texture", 0, target))
        else:
            texture = self.pick("Texture", lambda each: each.target in targets)
        self.need(not texture.handle)

        def call(name, *arguments, face=None):
            target = f"TEXTURE_{texture.target if face is None else FACES[face]}"
            word, suffix, first = {"bound": ("Tex", "", [target]),
                                   "multi": ("MultiTex", "EXT", [f"TEXTURE{unit}", target]),
                                   "extension": ("Texture", "EXT", [texture.name, target]),
                                   "direct": ("Texture", "", [texture.name])}[form]
            name = name.replace("#", word).replace("GenerateTexM", "GenerateM")
            self.gl.call(f"gl{name}{suffix}", *first, *arguments)
        return texture, call

    def image_size(self, texture):
        width, height, depth = (self.random.randrange(1, limit) for limit in (70, 70, 6))
        return {"2D": (width, height, 1), "CUBE_MAP": (width, width, 1)}.get(
            texture.target, (width, height, depth))

    def after_texels(self, texture, level, face):
        if texture.parameters["GENERATE_MIPMAP"] and level == texture.parameters["BASE_LEVEL"]:
            texture.derive_mipmaps(face)

    def step_texture_image(self):
        texture, call = self.texture_call(TARGETS[:-1], ("bound", "multi", "extension"))
        self.need(not texture.is_immutable)
        level, size = self.choose(0, 0, 0, 1, 2), self.image_size(texture)
        lengths = size[:2] if texture.target in ("2D", "CUBE_MAP") else size
        for face in range(6) if texture.target == "CUBE_MAP" else [None]:
            call(f"#Image{len(lengths)}D", level, "RGBA8", *lengths, 0, "RGBA", "UNSIGNED_BYTE",
                 None, face=face)
            is_replaced = (level, face or 0) == (0, 0) and (0, 0) in texture.images
            texture.images[level, face or 0] = size
            self.after_texels(texture, level, face or 0)
            change = texture.block.replace if is_replaced else texture.block.resize
            change(texture.bytes_of_images(), self.is_tracking)

    def step_texels(self):
        texture, call = self.texture_call(["2D"])
        self.need((0, 0) in texture.images)
        call("#SubImage2D", 0, 0, 0, 1, 1, "RGBA", "UNSIGNED_BYTE", [0])
        self.after_texels(texture, 0, 0)
        texture.block.resize(texture.bytes_of_images(), self.is_tracking)

    def step_texture_parameter(self):
        texture, call = self.texture_call(TARGETS[:-1])
        name = self.choose("GENERATE_MIPMAP", "GENERATE_MIPMAP", "BASE_LEVEL", "MAX_LEVEL")
        value = self.choose(1, 3, 1000) if name == "MAX_LEVEL" else self.choose(0, 1)
        form, given = self.choose(("i", value), ("f", float(value)), ("iv", [value]),
                                  ("fv", [float(value)]), ("Iiv", [value]), ("Iuiv", [value]))
        call(f"#Parameter{form}", name if "MIPMAP" in name else f"TEXTURE_{name}", given)
        texture.parameters[name] = value

    def step_mipmaps(self):
        texture, call = self.texture_call(TARGETS[:-1])
        self.need((texture.parameters["BASE_LEVEL"], 0) in texture.images)
        call("Generate#Mipmap")
        for face in range(6):
            texture.derive_mipmaps(face)
        texture.block.resize(texture.bytes_of_images(), self.is_tracking)

    def step_texture_storage(self):
        texture, call = self.texture_call(TARGETS[:-1], ("bound", "extension", "direct"))
        size = self.image_size(texture)
        levels = self.choose(1, max(size[:2]).bit_length())
        lengths = size[:2] if texture.target in ("2D", "CUBE_MAP") else size
        self.need(texture.name)
        call(f"#Storage{len(lengths)}D", levels, "RGBA8", *lengths)
        if texture.is_immutable:
            return True
        texture.shape = *size[:2], 6 if texture.target == "CUBE_MAP" else size[2], levels, 1
        total = 0
        for _ in range(levels):
            total += 4 * size[0] * size[1] * size[2] * (6 if texture.target == "CUBE_MAP" else 1)
            size = smaller(texture.target, size)
        texture.block.replace(total, self.is_tracking)
        texture.images, texture.levels, texture.is_immutable = {}, levels, True

    def step_view(self):
        source = self.pick("Texture", lambda each: each.levels and each.target == "2D")
        view = Object("Texture", self.gl.result_of("GenTextures", 1), "2D")
        first = self.random.randrange(source.levels)
        self.gl.TextureView(view.name, "TEXTURE_2D", source.name, "RGBA8", first, 99, 0, 1)
        view.levels, view.is_immutable = source.levels - first, True
        view.holds["storage"] = source.holds.get("storage", source)
        view.first_level = source.first_level + first
        self.context.named("Texture")[view.name] = view

    def step_buffer_texture(self):
        texture, call = self.texture_call(["BUFFER"], ("bound", "extension", "direct"))
        buffer = self.pick("Buffer", or_none=True)
        call("#Buffer", "RGBA8", name_of(buffer))
        texture.holds["storage"] = buffer

    def step_residency(self):
        self.need("GL_ARB_bindless_texture" in self.extensions)
        texture = self.pick("Texture", lambda each: each.levels
                            and each.parameters["BASE_LEVEL"] == 0)
        texture.handle = texture.handle or self.gl.GetTextureHandleARB(texture.name)
        if self.context.holds.pop(texture.handle, None):
            self.gl.MakeTextureHandleNonResidentARB(texture.handle)
        else:
            self.gl.MakeTextureHandleResidentARB(texture.handle)
            self.context.holds[texture.handle] = texture

    def step_sparse_storage(self):
        self.need("GL_ARB_sparse_texture" in self.extensions and self.choose(True, False))
        gl = self.gl
        if self.choose(True, False):
            made = self.create("Buffer")
            page = gl.result_of("GetIntegerv", "SPARSE_BUFFER_PAGE_SIZE_ARB")
            made.layout = page, self.random.randrange(1, 12 * page)
            gl.NamedBufferStorage(made.name, made.layout[1], None, "SPARSE_STORAGE_BIT_ARB")
        else:
            made = self.create("Texture", self.choose("2D", "2D_ARRAY"))
            page = [gl.result_of("GetInternalformativ", f"TEXTURE_{made.target}", "RGBA8",
                                 f"VIRTUAL_PAGE_SIZE_{axis}_ARB", 1) for axis in "XY"]
            lengths = [512, 512] + [3] * (made.target != "2D")
            made.levels = 10 if made.target == "2D" else 2
            gl.TextureParameteri(made.name, "TEXTURE_SPARSE_ARB", 1)
            gl.call(f"glTextureStorage{len(lengths)}D", made.name, made.levels, "RGBA8", *lengths)
            made.shape = 512, 512, 1 if made.target == "2D" else 3, made.levels, 1
            made.layout = page, gl.result_of("GetTextureParameteriv", made.name,
                                             "NUM_SPARSE_LEVELS_ARB")
        made.block.replace(0, self.is_tracking)
        made.is_immutable = True

    def some_pages(self, length, page):
        """A range of pages, with its offset and length in texels or bytes."""
        first, end = sorted(self.random.sample(range(-(-length // page) + 1), 2))
        return range(first, end), first * page, min(end * page, length) - first * page

    def step_commit_buffer(self):
        buffer, commits = self.pick("Buffer", lambda each: each.layout), self.choose(1, 1, 0)
        page, size = buffer.layout
        pages, offset, length = self.some_pages(size, page)
        if self.choose(True, False):
            self.gl.NamedBufferPageCommitmentARB(buffer.name, offset, length, commits)
        else:
            self.bind("Buffer", buffer, "COPY_READ_BUFFER")
            self.gl.BufferPageCommitmentARB("COPY_READ_BUFFER", offset, length, commits)
        buffer.commit(pages, page, commits, self.is_tracking)

    def step_commit_texture(self):
        view = self.pick("Texture", lambda each: each.levels
                         and each.holds.get("storage", each).layout)
        texture, commits = view.holds.get("storage", view), self.choose(1, 1, 0)
        (page_width, page_height), tail = texture.layout
        given = self.random.randrange(min(view.levels, 5))
        level = given + view.first_level
        across, x, width = self.some_pages(512 >> level, page_width)
        down, y, height = self.some_pages(512 >> level, page_height)
        layers, z, depth = self.some_pages(1 if texture.target == "2D" else 3, 1)
        if self.choose(True, False):
            self.gl.TexturePageCommitmentEXT(view.name, given, x, y, z, width, height, depth,
                                             commits)
        else:
            self.bind("Texture", view)
            self.gl.TexPageCommitmentARB(f"TEXTURE_{view.target}", given, x, y, z, width, height,
                                         depth, commits)
        pages, size = pages_in(level, across, down, layers), 4 * page_width * page_height
        if level >= tail:
            bytes_in_tail = sum(4 * (512 >> each) ** 2 for each in range(tail, texture.levels))
            pages, size = ["tail"], -(-bytes_in_tail // size) * size
        texture.commit(pages, size, commits, self.is_tracking)

    def step_mistake(self):
        gl, form = self.gl, self.random.randrange(8)
        if form == 0:
            gl.BindVertexArray(77777)
        elif form == 1:
            gl.ActiveTexture(1)
        elif form == 2:
            gl.BindTexture("TEXTURE_1D", self.pick("Texture").name)
        elif form == 3:
            gl.BindTextures(0, 1 << 20, ctypes.c_void_p(8))
        elif form == 4:
            gl.NamedFramebufferTexture(self.pick("Framebuffer").name, "COLOR_ATTACHMENT0", 77777, 0)
        elif form == 5:
            gl.NamedBufferData(self.pick("Buffer").name, -1, None, "STATIC_DRAW")
        elif form == 6:  # only the driver knows that these two are wrong
            buffer = self.pick("Buffer", lambda _: self.is_tracking)
            gl.NamedBufferData(buffer.name, 100001, None, 1)
        else:
            texture = self.pick("Texture", lambda each: self.is_tracking and each.target == "2D")
            gl.TextureStorage2D(texture.name, 1, "RGBA", 100, 100)
        return True

    def check(self):
        listed = self.witness.list_gpu_objects().decode().splitlines()
        counted = Counter((kind, int(size)) for kind, size in (row.split("\t") for row in listed))
        wanted = Counter(block[:2] for block in counted_blocks(self.contexts))
        assert counted == wanted, f"Sumac has {counted - wanted}, and lacks {wanted - counted}"

    def check_view(self):
        """Only a snapshot has the dimensions. It is slow, so it is taken once for each seed."""
        assert self.witness.sumac_write_snapshot(b"play.snap", 0) == 0
        view = subprocess.check_output(
            [os.environ["SUMAC_COMMAND"], "report", "--view=gpu", "--format=json", "play.snap"],
            env={})
        found = json.loads(view)["objects"]
        assert all(each["format"] == ("RGBA8" if each["width"] else None) for each in found)
        keys = "type", "bytes", "width", "height", "depth", "levels", "samples"
        listed = Counter(tuple(each[key] for key in keys) for each in found)
        wanted = Counter(counted_blocks(self.contexts))
        assert listed == wanted, f"the view has {listed - wanted}, and lacks {wanted - listed}"

    def run(self, digest, seen):
        steps = [name for name in dir(Play) if name.startswith("step_")]
        steps += ["step_create", "step_bind", "step_attach_to_vertex_array", "step_texture_image",
                  "step_attach_to_framebuffer", "step_buffer_storage", "step_delete"] * 2
        for _ in range(STEPS):
            step = self.choose(*steps)
            try:
                must_fail = getattr(self, step)()
                seen[step] += 1
            except Impossible:
                must_fail = None
            errors = self.gl.errors()
            assert bool(errors) == bool(must_fail), f"{step} raised the errors {errors}"
            digest.update(repr((errors, [self.gl.result_of("GetIntegerv", name) for name in (
                "ACTIVE_TEXTURE", "TEXTURE_BINDING_2D", "ARRAY_BUFFER_BINDING")])).encode())
            del self.gl.log[-3:]
            if self.witness and self.is_tracking:
                self.check()
        for each in existing(self.contexts):
            seen["deleted but held"] += not any(
                context.named(each.kind).get(each.name) is each for context in self.contexts
            ) and each.name != 0

    def end(self):
        if self.witness:
            self.witness.sumac_set_tracking(2)
            self.check_view()
        self.gl.call("eglReleaseThread")
        for context in list(self.contexts):
            self.destroy_context(context)
        if self.witness:
            self.check()
            self.witness.sumac_set_tracking(0)


def open_display(gl, platform):
    device = ctypes.c_void_p()
    if platform == EGL_PLATFORM_DEVICE:
        gl.call("eglQueryDevicesEXT", 1, ctypes.byref(device), [0])
    display = gl.call("eglGetPlatformDisplayEXT", platform, device, None)
    assert gl.call("eglInitialize", display, None, None) & 1
    return display


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--witness", help="without it, nothing is asked of Sumac")
    parser.add_argument("--egl", default="libEGL.so.1")
    parser.add_argument("--on-device", action="store_const", const=EGL_PLATFORM_DEVICE,
                        default=EGL_PLATFORM_SURFACELESS, dest="platform",
                        help="use EGL's first device, which NVIDIA's driver needs")
    parser.add_argument("--registry", default=REGISTRY)
    parser.add_argument("seeds", type=int, nargs="+")
    options = parser.parse_args()
    gl, digest, seen = Library(options.egl, options.registry), hashlib.sha256(), Counter()
    witness = options.witness and ctypes.CDLL(options.witness)
    if witness:
        witness.list_gpu_objects.restype = ctypes.c_char_p
    display = open_display(gl, options.platform)
    for seed in options.seeds:
        gl.log.clear()
        play = Play(gl, display, seed, witness)
        try:
            play.run(digest, seen)
            play.end()
        except AssertionError as error:
            raise SystemExit("\n".join([*map(str, gl.log[-400:]), f"seed {seed}: {error}"]))
    print(digest.hexdigest(), *(f"{name}: {count}" for name, count in sorted(seen.items())),
          sep="\n")


if __name__ == "__main__":
    main()
