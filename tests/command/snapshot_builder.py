"""Builds snapshots that no running program would produce, following the headers in src/format."""

import re
import struct

from support import run

NONE = 0xFFFFFFFF
(END, STRINGS, PROCESS, MODULES, FRAMES, STACK_FRAMES, STACKS, SITES, BLOCKS, FLAGS, TAGS,
 FIRST_WORDS, VERDICTS, ROOTS, PREVIEWS, SPANS, NOTES, PROFILE, ACCOUNTS, POINTS, CHANGES,
 RESIDENT, MAPPINGS, HEAPS, NODES, REGIONS, EDGES) = range(1, 28)
HELD, LOST = 1, 2
GLOBAL, TLS, STACK, REGISTER, MAPPING, KEPT = range(6)
STARTED_LATE, HAS_GRAPH, FROM_OUTSIDE, INCOMPLETE = 8, 256, 512, 1024
BY_DISTANCE = NONE - 1
LAYOUTS = {
    PROCESS: "7Q14I", MODULES: "QII32sII", FRAMES: "QI4x", STACK_FRAMES: "I", STACKS: "QII",
    SITES: "III4x", BLOCKS: "4Q3I3BxI4x", FLAGS: "QI4x", TAGS: "3QI4x", FIRST_WORDS: "QI4x",
    VERDICTS: "4I", ROOTS: "QI4x3I4x", PREVIEWS: "3I", SPANS: "5QII", NOTES: "3I",
    PROFILE: "13QI4x", ACCOUNTS: "2I17Q", POINTS: "8Q", CHANGES: "q4I", RESIDENT: "3Q2I",
    HEAPS: "4QI4x", NODES: "2Q3IH2B", REGIONS: "QI4x3I4xQI4x", EDGES: "3I",
}


def build_id(binary):
    found = re.search(r"Build ID: (\w+)", run("readelf", "-n", binary).stdout)
    return found[1] if found else ""


def section(kind, record_size, count, data):
    return struct.pack("<IIQ", kind, record_size, count) + data + bytes(-len(data) % 8)


def with_checksum(body):
    """A header and sections, with the end mark and its checksum added."""
    body += struct.pack("<IIQ", END, 8, 1)
    total = 0
    for (word,) in struct.iter_unpack("<Q", body):
        total = ((total ^ word) * 0x9E3779B97F4A7C15 + 1) % 2**64
        total ^= total >> 32
    return body + struct.pack("<Q", total)


class Builder:
    """Each method adds a record and returns its index."""

    def __init__(self, second=1, started=1, flag=0, allocations=None, **texts):
        self.records = {kind: [] for kind in LAYOUTS}
        self.strings = bytearray(1)
        self.frames = {}
        self.second, self.started, self.flag, self.allocations = second, started, flag, allocations
        self.traits, self.was_tracked, self.is_approximate = 0, True, False
        self.pointers = {}  # by the kind and index of a holder: (offset, target, within)
        self.texts = {"program": "/opt/game/game", **texts}

    def add(self, kind, *fields):
        self.records[kind].append(list(fields))
        return len(self.records[kind]) - 1

    def text(self, text):
        if not text:
            return 0
        at = len(self.strings)
        self.strings += (text if isinstance(text, bytes) else str(text).encode()) + b"\0"
        return at

    def module(self, path, identity="", program=False):
        raw = bytes.fromhex(identity)
        return self.add(MODULES, 0, self.text(path), len(raw), raw, int(program), 0)

    def site(self, stack=(), file="", line=0, identity=None):
        """The stack is (module, offset) pairs, innermost first."""
        first = len(self.records[STACK_FRAMES])
        for module, offset in stack:
            if (module, offset) not in self.frames:
                self.frames[module, offset] = self.add(FRAMES, offset, module)
            self.add(STACK_FRAMES, self.frames[module, offset])
        identity = len(self.records[STACKS]) + 1 if identity is None else identity
        return self.add(SITES, self.add(STACKS, identity, first, len(stack)), self.text(file), line)

    def tag(self, name, live=0, peak=0, budget=0):
        return self.add(TAGS, live, peak, budget, self.text(name))

    def heap(self, name, in_use=0, in_spans=0, peak=0, limit=0):
        """Returns what a block calls it."""
        return 1 + self.add(HEAPS, in_use, in_spans, peak, limit, self.text(name))

    def block(self, site, size, number=None, ordinal=1, tag=NONE, state=0, resized=0, reach=0,
              holder=NONE, root=NONE, preview="", heap=0):
        index = len(self.records[BLOCKS])
        self.add(BLOCKS, 4096 + 64 * index, size, number or index + 1, ordinal, site, tag, NONE, 0,
                 state, resized, heap)
        self.add(VERDICTS, reach, holder, root, 0)
        if preview:
            self.add(PREVIEWS, index, self.text(preview), 0)
        return index

    def node(self, size, *targets, block=NONE, heap=0, tag=0, traits=0):
        """Nodes are 1 GB apart. The first words of this one point to `targets`."""
        self.traits |= HAS_GRAPH
        address = (len(self.records[NODES]) + 1) << 30
        if block != NONE:
            self.records[BLOCKS][block][0] = address
        node = self.add(NODES, address, size, 0, block, NONE, heap, tag, traits)
        for word, target in enumerate(targets):
            self.point(node, target, 8 * word)
        return node

    def point(self, node, target, offset=0, within=0):
        self.pointers.setdefault((NODES, node), []).append((offset, target, within))

    def region(self, kind, targets, name="", thread=0, module=NONE, start=0, within=0):
        """`targets` gives the node that the word at each offset points to."""
        self.traits |= HAS_GRAPH
        region = self.add(REGIONS, start, module, kind, thread, self.text(name), 0, 0)
        self.pointers[REGIONS, region] = [(*item, within) for item in targets.items()]

    def lay_out_edges(self):
        edges = self.records[EDGES] = []
        for kind, field in ((NODES, 2), (REGIONS, 6)):
            for index, holder in enumerate(self.records[kind]):
                holder[field] = len(edges)
                edges += [(target, offset, within) for offset, target, within
                          in sorted(self.pointers.get((kind, index), []))]

    def body(self, padding=0):
        """Everything but the end mark. Padding lengthens each record, as a later release may."""
        self.lay_out_edges()
        scanned = self.traits & HAS_GRAPH or any(verdict[0] for verdict in self.records[VERDICTS])
        scan = 1 + self.is_approximate if scanned else 0
        last = self.allocations or max((block[2] for block in self.records[BLOCKS]), default=0)
        names = ("scan_note", "program", "release", "skip", "suppressions", "command_line")
        process = [self.started, self.started + self.second * 10**9, 0, last, self.flag, 0, 0, 42,
                   8, 62, self.traits, scan, *(self.text(self.texts.get(n)) for n in names), 0,
                   *[int(not self.was_tracked)] * 2]
        records = {**self.records, PROCESS: [process]}
        if not scanned:
            del records[VERDICTS]
        parts = [b"\x89SUMAC\r\n" + struct.pack("<II", 1, 0),
                 section(STRINGS, 1, len(self.strings), bytes(self.strings))]
        for kind, rows in records.items():
            layout = struct.Struct(f"<{LAYOUTS[kind]}{padding}x")
            parts.append(section(kind, layout.size, len(rows),
                                 b"".join(layout.pack(*row) for row in rows)))
        return b"".join(parts)

    def save(self, path):
        path.write_bytes(with_checksum(self.body()))
        return path
