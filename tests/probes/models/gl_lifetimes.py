"""A naive model of which OpenGL objects exist and how large they are, from chapters 5 and 8 of the
specification. It keeps no counts: what exists is whatever can be reached from a name or a binding.
"""

from collections import defaultdict
from itertools import product


class Block:
    """Memory that Sumac should count as one block: only what it has gained while tracking."""

    def __init__(self):
        self.size, self.older, self.is_counted = 0, 0, False

    def replace(self, size, is_tracking):
        self.size, self.older, self.is_counted = size, 0 if is_tracking else size, is_tracking

    def resize(self, size, is_tracking):
        self.size, self.older = size, min(self.older, size)
        if not self.is_counted and not is_tracking:
            self.older = size
        self.is_counted |= size > self.older


class Object:
    def __init__(self, kind, name, target=None):
        self.kind, self.name, self.target = kind, name, target
        self.holds = {}
        self.block, self.is_immutable = Block(), False
        self.images = {}  # the width, height and depth, by level and face
        self.parameters = {"BASE_LEVEL": 0, "MAX_LEVEL": 1000, "GENERATE_MIPMAP": 0}
        self.first_level = 0  # of a view, in the texture that it shows
        self.levels = self.handle = self.layout = None
        self.shape = None  # the width, height, depth, levels and samples, unless `images` has them
        self.pages = {}  # the block and the size of each that is committed

    def derive_mipmaps(self, face):
        level = self.parameters["BASE_LEVEL"]
        size = self.images.get((level, face))
        while size and size != smaller(self.target, size) and level < self.parameters["MAX_LEVEL"]:
            level, size = level + 1, smaller(self.target, size)
            self.images[level, face] = size

    def bytes_of_images(self):
        return sum(4 * width * height * depth for width, height, depth in self.images.values())

    def dimensions(self):
        if self.shape or not self.images:
            return self.shape or (0,) * 5
        levels = {level for level, _ in self.images}
        faces = [size for (level, _), size in sorted(self.images.items()) if level == min(levels)]
        return *faces[0][:2], faces[0][2] * len(faces), len(levels), 1

    def commit(self, pages, size, is_committed, is_tracking):
        block = Block()
        for page in pages:
            if not is_committed and page in self.pages:
                owner, owned = self.pages.pop(page)
                owner.resize(owner.size - owned, is_tracking)
            elif is_committed and page not in self.pages:
                self.pages[page] = block, size
                block.resize(block.size + size, is_tracking)


def smaller(target, size):
    """The next mipmap of an image. Layers are not halved."""
    width, height, depth = (max(1, length // 2) for length in size)
    return width, height, depth if target == "3D" else size[2]


def pages_in(level, *ranges):
    return [(level, *place) for place in product(*ranges)]


class Context:
    def __init__(self, handle, partner):
        self.handle, self.is_first = handle, not partner
        self.shared = partner.shared if partner else defaultdict(dict)
        self.own = defaultdict(dict)
        self.unit = self.client_unit = 0
        self.holds = {}
        self.default_textures = {}
        for kind in "VertexArray", "TransformFeedback":
            self.holds[kind] = self.own[kind][0] = Object(kind, 0)

    def named(self, kind):
        return (self.shared if kind in ("Texture", "Buffer", "Renderbuffer") else self.own)[kind]

    def containers(self):
        return [held for held in self.holds.values()
                if held and held.kind in ("VertexArray", "TransformFeedback", "Framebuffer")]

    def delete(self, doomed):
        del self.named(doomed.kind)[doomed.name]
        for holder in [self, *self.containers()]:
            holder.holds = {slot: held for slot, held in holder.holds.items() if held is not doomed}
        for kind in "VertexArray", "TransformFeedback":
            self.holds.setdefault(kind, self.own[kind][0])

    def roots(self):
        for names in [*self.shared.values(), *self.own.values(), self.default_textures, self.holds]:
            yield from names.values()


def existing(contexts):
    found, pending = set(), [root for context in contexts for root in context.roots()]
    while pending:
        reached = pending.pop()
        if reached and reached not in found:
            found.add(reached)
            pending += reached.holds.values()
    return found


def counted_blocks(contexts):
    """The kind, size and dimensions of each block that Sumac should list."""
    return sorted((f"GL {each.kind.lower()}", block.size - block.older, *each.dimensions())
                  for each in existing(contexts)
                  for block in {each.block, *(owner for owner, _ in each.pages.values())}
                  if block.is_counted)
