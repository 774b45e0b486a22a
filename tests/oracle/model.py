"""What really happened in a game, worked out naively from its history (history.h).

The history has the time before and after each call. So where threads raced, or a figure is for a
moment inside a call, the truth is a range: from what is sure to what is possible.
"""

import struct
from bisect import bisect_left, bisect_right
from collections import defaultdict, namedtuple
from itertools import accumulate

ALLOCATE, FREE, LOSE, RESIZE, FRAME, FLAG, LEVEL, SNAPSHOT, CREATE, DESTROY = range(10)
HEAP, GPU, MAPPED = "heap", "gpu", "mapped"
OFF, SAMPLE = 0, 1
HEAP_NAMES = 6
NEVER = float("inf")

Event = namedtuple("Event",
                   "began ended size block partner stack kind memory site tag worker moved heap")
Range = namedtuple("Range", "low high")
START = Event(-1, -1, *[None] * 11)


def exactly(value):
    return Range(value, value)


def heap_name(serial):
    return f"heap {serial % HEAP_NAMES}" if serial else "default"


class Block:
    def __init__(self, made, level, replaced):
        self.made, self.level = made, level
        self.replaced = replaced if replaced and replaced.level != OFF else None
        self.memory, self.function = (HEAP, GPU, MAPPED)[made.memory], f"site_{made.site}"
        self.tag = f"tag {made.tag}" if made.tag else replaced and replaced.tag
        self.heap = made.heap if self.memory == HEAP else None
        self.heap_name = heap_name(made.heap) if self.memory == HEAP else None
        self.changes = [(made, made.size)]
        self.freed = self.lost = None
        self.outgrown = False  # a block of twice its size has taken its place

    def free(self, event):
        self.freed = event
        self.changes.append((event, -self.size_at(event.began)))

    def size_at(self, time):
        return sum(change for event, change in self.changes if event.began < time)

    def is_live_at(self, time):
        return self.made.began < time and not (self.freed and self.freed.began < time)

    def is_lost_at(self, time):
        return bool(self.lost) and self.lost.began < time


class Curve:
    """A sum of changes, over time."""

    def __init__(self, changes):
        net = defaultdict(int)  # realloc frees and allocates in one call
        for event, change in changes:
            net[event.began, event.ended, event.worker] += change
        self.lowest = self.steps((call[change > 0], change) for call, change in net.items())
        self.highest = self.steps((call[change < 0], change) for call, change in net.items())

    @staticmethod
    def steps(timed):
        timed = sorted(timed)
        return [time for time, _ in timed], [0, *accumulate(change for _, change in timed)]

    @staticmethod
    def values(steps, start, end):
        times, sums = steps
        return sums[bisect_left(times, start):bisect_right(times, end) + 1]

    def at(self, when):
        return Range(min(self.values(self.lowest, *when)), max(self.values(self.highest, *when)))

    def most_between(self, start, end):
        sure = self.values(self.lowest, start.high, end.low) if start.high <= end.low else [0]
        return Range(max(sure), max(self.values(self.highest, start.low, end.high)))


class Game:
    """The history up to one of the snapshots."""

    def __init__(self, events, snapshot, starts_tracked):
        self.end = [event for event in events if event.kind == SNAPSHOT][snapshot]
        self.blocks, self.frames, self.flags, self.levels = {}, [], [], []
        self.cuts = []  # a block that outlives one of these does not die in its frame
        self.starts_tracked = starts_tracked
        self.heaps = set()  # the live ones, but for the default
        last_calls = {}
        for event in events:
            if event.began < self.end.began:
                self.replay(event, last_calls)
        self.at_any_level = [block for block in self.blocks.values() if block.memory == HEAP]
        self.blocks = [block for block in self.blocks.values() if block.level != OFF]
        used = {event.size for event in self.levels}
        self.is_sampled, self.has_gaps = SAMPLE in used, OFF in used or not starts_tracked

    def replay(self, event, last_calls):
        level = self.levels[-1].size if self.levels else OFF
        block = self.blocks.get(event.block)
        if event.kind == ALLOCATE:
            block = self.blocks[event.block] = Block(event, level, self.blocks.get(event.partner))
        elif event.kind == FREE:
            block.free(event)
            last = last_calls.get(event.worker)
            block.outgrown = bool(
                last and last.kind == ALLOCATE and not last.partner and not event.partner and
                (last.site, last.stack) == (block.made.site, block.made.stack) and
                (last.size + 1) // 2 == event.size > 1)
        elif event.kind == RESIZE:
            block.changes.append((event, event.size - block.size_at(event.began)))
        elif event.kind == LOSE:
            block.lost = event
        elif event.kind == CREATE:
            self.heaps.add(event.heap)
        elif event.kind == DESTROY:
            self.heaps.remove(event.heap)
            for doomed in self.blocks.values():
                if doomed.heap == event.heap and not doomed.freed:
                    doomed.free(event)
        elif event.kind == LEVEL:
            self.levels.append(event)
            if (level == OFF) != (event.size == OFF) and level != OFF and not self.frames:
                self.cuts.append(event)
        elif event.kind == FLAG:
            self.flags.append(event)
            self.cuts.append(event)
        elif event.kind == FRAME:
            self.frames += [event] * (level != OFF)
            self.cuts.append(event)
        if event.kind in (ALLOCATE, FREE) and block.memory == HEAP and block.level != OFF:
            last_calls[event.worker] = event

    def of(self, memory):
        return [block for block in self.blocks if block.memory == memory]

    def live(self, memory, after=START, before=None):
        return [block for block in self.of(memory) if block.is_live_at(self.end.began) and
                after.ended < block.made.began < (before or self.end).began]

    def bytes_in(self, blocks):
        return sum(block.size_at(self.end.began) for block in blocks)

    def tracked_time(self, start, end):
        """Between two events."""
        def overlap(early, late):
            edges = [(level, following) for level, following
                     in zip(self.levels, [*self.levels[1:], self.end]) if level.size != OFF]
            return sum(max(min(late(b), late(end)) - max(early(a), early(start)), 0)
                       for a, b in edges)
        return Range(overlap(lambda event: event.ended, lambda event: event.began),
                     overlap(lambda event: event.began, lambda event: event.ended))


def curve_of(blocks):
    return Curve(change for block in blocks for change in block.changes)


def count_of(blocks):
    return Curve((event, step) for block in blocks
                 for event, step in ((block.made, 1), (block.freed, -1)) if event)


def grouped(blocks, key):
    groups = defaultdict(list)
    for block in blocks:
        groups[getattr(block, key)].append(block)
    groups.pop(None, None)
    return groups


def smallest(blocks, size):
    """The most of the blocks that have no more than so many bytes together."""
    return bisect_right(list(accumulate(sorted(block.made.size for block in blocks))), size)


def how_many_before(events):
    """A function that says how many of these came before an event."""
    ends, beginnings = [event.ended for event in events], [event.began for event in events]
    return lambda event: Range(bisect_left(ends, event.began), bisect_left(beginnings, event.ended))


class Window:
    """The calls between two events."""

    def __init__(self, game, start, end):
        self.game, self.start, self.end = game, start, end
        self.first_frame = sum(frame.began <= start.began for frame in game.frames)
        self.frames = sum(start.began < frame.began <= end.began for frame in game.frames)
        self.frame_of, self.cuts_before = how_many_before(game.frames), how_many_before(game.cuts)

    def surely_has(self, event):
        return self.start.ended < event.began and event.ended < self.end.began

    def may_have(self, event):
        return self.start.began < event.ended and event.began < self.end.ended

    def sum(self, amounts):
        amounts = list(amounts)
        return Range(sum(amount for event, amount in amounts if self.surely_has(event)),
                     sum(amount for event, amount in amounts if self.may_have(event)))

    def calls(self, blocks):
        return self.sum((block.made, 1) for block in blocks)

    def bytes(self, blocks):
        return self.sum((block.made, block.made.size) for block in blocks)

    def short_lived(self, blocks):
        lives = [(block.made, self.cuts_before(block.made), self.cuts_before(block.freed))
                 for block in blocks if block.freed]
        return Range(self.sum((made, born.low == died.high) for made, born, died in lives).low,
                     self.sum((made, born.high >= died.low) for made, born, died in lives).high)

    def active_share(self, blocks):
        """Of the frames that end in the window, but for the first of all, which is the loading."""
        frames = set(range(max(self.first_frame, 1), self.first_frame + self.frames))
        spans = {self.frame_of(block.made) for block in blocks}
        sure = {low for low, high in spans if low == high}
        possible = {frame for low, high in spans for frame in range(low, high + 1)}
        return Range(len(sure & frames) / len(frames), len(possible & frames) / len(frames))

    def growths(self, blocks):
        """Each is the call, the bytes that it copied and the new size."""
        return [(block.made, block.replaced.made.size * block.made.moved, block.made.size)
                for block in blocks if block.replaced and block.replaced.made.size < block.made.size
                ] + [(block.freed, block.made.size, 2 * block.made.size)
                     for block in blocks if block.outgrown]


def read_history(path):
    return [Event(*fields) for fields in struct.iter_unpack("<3Q3I6BH4x", path.read_bytes())]
