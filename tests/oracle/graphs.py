"""Random graphs of blocks, and a naive model of what is retained in them: take something away, and
see what can no longer be reached."""

from collections import Counter
from dataclasses import dataclass

CLASSES, SLOTS, ROOTS = 40, 6, 10  # as in graph_game.cpp


@dataclass
class Block:
    type: int  # -1 for none
    size: int
    in_cave: bool
    is_art: bool
    address: int = 0


class Graph:
    """Blocks are numbered from 0, and roots from -1 downwards."""

    def __init__(self, chance):
        self.chance, self.blocks = chance, []
        self.pointers = {-1 - root: [] for root in range(ROOTS)}
        for _ in range(chance.randint(4, 14)):
            self.add_part()
        for _ in range(chance.choice([0, 3, 10, 40])):
            self.point(chance.choice(list(self.pointers)), chance.randrange(len(self.blocks)))

    def point(self, holder, target):
        if len(self.pointers[holder]) < SLOTS and holder != target:
            self.pointers[holder].append(target)

    def add_part(self):
        chance, first = self.chance, len(self.blocks)
        shape = chance.choice(["tree", "dag", "list", "double", "ring", "ladder"])
        kinds = [(chance.choice([-1, *chance.choices(range(CLASSES), k=2)]),
                  chance.choice([96, 100, 128, 500, 3000, 40000]))
                 for _ in range(chance.choice([1, 2, 30]))]
        for index in range(chance.randint(1, 20)):
            new = first + index
            self.blocks.append(Block(*kinds[index % len(kinds)], chance.random() < 0.3,
                                     chance.random() < 0.3))
            self.pointers[new] = []
            if index and shape in ("tree", "dag"):
                for holder in chance.choices(range(first, new), k=1 + (shape == "dag")):
                    self.point(holder, new)
            elif index:
                self.point(new - 1, new)
            if index and shape == "double":
                self.point(new, new - 1)
            if index > 1 and shape == "ladder":
                self.point(new - 2, new)
        if shape == "ring":
            self.point(new, first)
        if chance.random() < 0.75:
            holder = chance.randrange(-ROOTS, first if chance.random() < 0.5 else 0)
            self.point(holder, first)
            if shape == "double":
                self.point(holder, new)

    def script(self):
        lines = [f"block {b.type} {b.size} {b.in_cave:d} {b.is_art:d}" for b in self.blocks]
        lines += [f"point {holder} {slot} {target} {self.chance.choice([0, 0, 1, 40, 95])}"
                  for holder, targets in self.pointers.items()
                  for slot, target in enumerate(targets)]
        return "\n".join([*lines, "end", ""])

    def reach(self, starts, without=()):
        found = set(starts) - set(without)
        waiting = list(found)
        while waiting:
            for target in self.pointers[waiting.pop()]:
                if target not in found and target not in without:
                    found.add(target)
                    waiting.append(target)
        return found


class Model:
    """Lost blocks are taken to be held by whichever of them nothing else leads to."""

    def __init__(self, graph):
        self.graph, self.every = graph, set(range(len(graph.blocks)))
        self.roots = [-1 - root for root in range(ROOTS)]
        self.reach = {vertex: graph.reach([vertex]) for vertex in graph.pointers}
        self.lost = self.every - graph.reach(self.roots)
        self.heads = {block for block in self.lost
                      if all(other in self.reach[block] for other in self.lost
                             if block in self.reach[other])}
        self.cycles = {frozenset(self.heads & self.reach[head]) for head in self.heads
                       if len(self.heads & self.reach[head]) > 1}
        self.retains = {vertex: self.without({vertex}) for vertex in graph.pointers}
        self.retains.update({cycle: self.without(cycle) for cycle in self.cycles})

    def without(self, gone):
        held = self.graph.reach(self.roots, gone)
        return self.every - held - (self.graph.reach(self.heads, gone) & self.lost)

    def retained_by(self, vertices):
        """What each retains alone, together."""
        return set().union(*(self.retains[vertex] for vertex in vertices))

    def outermost(self, blocks):
        return {block for block in blocks
                if not any(block in self.retains[other] for other in blocks if other != block)}

    def owned_by(self, vertices):
        """The blocks whose nearest owner is one of these."""
        return self.outermost(self.retained_by(vertices) - set(vertices))

    def sharers(self, block):
        return {root for root in self.roots if block in self.reach[root]}

    def shared(self):
        return self.every - self.lost - self.retained_by(self.roots)

    def kind(self, block):
        record = self.graph.blocks[block]
        return f"Thing<{record.type}>" if record.type >= 0 else record.size

    def kinds(self, blocks):
        return Counter(map(self.kind, blocks))
