"""A reader of snapshots that follows the headers in src/format, and shares no code with Sumac."""

import struct
from pathlib import Path
from types import SimpleNamespace

NONE = 0xFFFFFFFF
UNSCANNED, HELD, LOST = range(3)
NO_SCAN, EXACT, APPROXIMATE = range(3)
LIVE, FOREVER, INTERNAL, RUNTIME, UNTRACKED = range(5)
GLOBAL, TLS, STACK, REGISTER, MAPPING, KEPT = range(6)


def for_each(prefixes, names):
    return " ".join(f"{prefix}_{name}" for prefix in prefixes.split() for name in names.split())


WINDOW = "window_ns window_tracked_ns window_frames window_periods window_flag"
CHURN = "calls bytes short_lived growths copied_bytes periods"
BLOCK = ("4Q3I4BI4x",
         "address size number ordinal site tag first_word kind state resized sampled heap")
SECTIONS = {
    3: ("processes", "7Q11I4x2I4Q", "started_ns taken_ns pause_ns allocations flag resident_bytes "
        "mapped_bytes pid pointer_size machine traits scan scan_note program release skip "
        "suppressions command_line levels_so_far levels_since_flag sample_interval "
        "untracked_blocks untracked_bytes unused_numbers"),
    4: ("modules", "QII32sI4x", "bias path build_id_size build_id traits"),
    5: ("frames", "QI4x", "offset module"),
    6: ("stack_frames", "I", "frame"),
    7: ("stacks", "QII", "id first depth"),
    8: ("sites", "5I", "stack file line traits gpu_kind"),
    9: ("blocks", *BLOCK),
    10: ("flags", "QII2Q", "number label time_ms ordinal time_ns"),
    11: ("tags", "3QI4x", "live_bytes peak_bytes budget name"),
    12: ("first_words", "QII", "offset module within"),
    13: ("verdicts", "5I", "reach holder root offset traits"),
    14: ("roots", "QI4x3I4x", "offset module kind thread name"),
    15: ("previews", "3I", "block text indirect"),
    36: ("gpu_shapes", "7I", "block format width height depth levels samples"),
    16: ("spans", "5Q2I", "page address size live_bytes resident_bytes kind block_size"),
    17: ("notes", "6I", "text site opens class_words first_word is_global"),
    18: ("profiles", "13QI4x22Q", "began_ns recent_ns now_ns frames recent_frames periods "
         "recent_periods peak_bytes peak_ns peak_frame peak_error outside_at_flag outside_bytes "
         f"traits gpu_peak_bytes gpu_peak_ns {for_each('whole recent earlier', WINDOW)} "
         "own_peak_bytes gauge_error curve_error unplaced_bytes merged_curve_bytes"),
    19: ("accounts", "2I24Q2I", "site tag live_bytes live_blocks peak_bytes peak_blocks "
         f"largest_growth {CHURN} {for_each('recent earlier', CHURN)} curve_error "
         "doubtful_periods heaviest_sample"),
    20: ("points", "10Q", "time_ns live_bytes highest_bytes calls bytes frames resident_bytes "
         "outside_bytes gpu_bytes highest_gpu_bytes"),
    21: ("changes", "q4I", "bytes point site tag whole_tag"),
    22: ("resident", "3Q2I", "bytes address size part name"),
    23: ("mappings", *BLOCK),
    24: ("heaps", "4QI4x", "in_use in_spans peak_in_spans limit name"),
    25: ("nodes", "2Q3IH2B", "address size first_edge block first_word heap tag traits"),
    26: ("regions", "QI4x3I4xQI4x", "offset module kind thread name thread_pointer first_edge"),
    27: ("edges", "3I", "target offset within"),
}


def checksum(data):
    total = 0
    for (word,) in struct.iter_unpack("<Q", data):
        total = ((total ^ word) * 0x9E3779B97F4A7C15 + 1) % 2**64
        total ^= total >> 32
    return total


def sections_of(data):
    assert data[:16] in [b"\x89SUMAC\r\n" + struct.pack("<II", version, 0) for version in (1, 2)]
    sections, at = {}, 16
    while 1 not in sections:
        kind, size, count = struct.unpack_from("<IIQ", data, at)
        assert kind not in sections
        sections[kind] = data[at + 16:at + 16 + size * count]
        if kind in SECTIONS:  # an earlier release's records may be shorter
            full = struct.calcsize("<" + SECTIONS[kind][1])
            sections[kind] = b"".join(sections[kind][start:start + size].ljust(full, b"\0")
                                      for start in range(0, size * count, size or 1))
        at += 16 + (size * count + 7) // 8 * 8
    assert at == len(data)
    assert sections[1] == struct.pack("<Q", checksum(data[:-8]))
    return sections


class Snapshot(SimpleNamespace):
    def __init__(self, path):
        sections = sections_of(Path(path).read_bytes())
        super().__init__(strings=sections[2], **{
            name: [SimpleNamespace(**dict(zip(fields.split(), values, strict=True)))
                   for values in struct.iter_unpack("<" + layout, sections.get(kind, b""))]
            for kind, (name, layout, fields) in SECTIONS.items()})
        (self.process,) = self.processes

    def text(self, offset):
        return self.strings[offset:self.strings.index(0, offset)].decode()

    def edges_of(self, holder):
        """`holder` counts the nodes, and then the regions."""
        holders = [*self.nodes[holder:holder + 2],
                   *self.regions[max(holder - len(self.nodes), 0):][:2]]
        return self.edges[holders[0].first_edge:holders[1].first_edge if holders[1:] else None]

    def index_of(self, size):
        (index,) = [i for i, block in enumerate(self.blocks) if block.size == size]
        return index

    def verdict(self, size):
        return self.verdicts[self.index_of(size)]

    def chain(self, size):
        """The sizes of the blocks that lead to this one, and the root that they start from."""
        sizes, verdict = [size], self.verdict(size)
        while verdict.holder != NONE:
            sizes.insert(0, self.blocks[verdict.holder].size)
            assert len(sizes) <= len(self.blocks), "the holders form a ring"
            verdict = self.verdicts[verdict.holder]
        return sizes, None if verdict.root == NONE else self.roots[verdict.root]

    def preview(self, size):
        index = self.index_of(size)
        return next(((self.text(preview.text), bool(preview.indirect))
                     for preview in self.previews if preview.block == index), None)
