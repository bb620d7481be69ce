"""Laying out a tree from left to right, with as many of its busiest branches as fit on a page."""

from __future__ import annotations

import heapq
from dataclasses import dataclass

import numpy as np

from understudy.policies.tree import Leaf, Node, Split, Tree

MAX_DEPTH, MAX_TIPS = 6, 24


@dataclass(frozen=True)
class Box:
    """A node as drawn."""

    column: int
    row: float
    parent: int | None
    """The parent's place in the tree's list of nodes."""
    test: str
    """The comparison that leads here from the parent."""
    feature: str
    """What is tested here, or empty at a tip."""
    counts: list[float]
    """The training steps that came this way, per action."""
    leaves: int
    """More than 1 at a tip that stands for a whole subtree."""

    @property
    def steps(self) -> float:
        """How many training steps came this way."""
        return sum(self.counts)

    @property
    def action(self) -> int:
        """The commonest action among them."""
        return self.counts.index(max(self.counts))


def lay_out(tree: Tree) -> dict[int, Box]:
    """Return the nodes to draw, by their place in the tree. Each tip has a row of its own."""
    counts: dict[int, np.ndarray] = {}
    leaves: dict[int, int] = {}
    for index, node in reversed(list(enumerate(tree.nodes))):
        if isinstance(node, Leaf):
            counts[index], leaves[index] = np.array(node.counts), 1
        else:
            counts[index] = counts[node.below] + counts[node.above]
            leaves[index] = leaves[node.below] + leaves[node.above]

    opened: dict[int, Split] = {}
    busiest = [(0.0, 0, 0)]
    while busiest and len(opened) + 1 < MAX_TIPS:
        _, index, depth = heapq.heappop(busiest)
        node = tree.nodes[index]
        if isinstance(node, Split) and depth < MAX_DEPTH:
            opened[index] = node
            for child in (node.below, node.above):
                heapq.heappush(busiest, (-counts[child].sum(), child, depth + 1))

    boxes: dict[int, Box] = {}
    rows = iter(range(MAX_TIPS))

    def place(index: int, column: int, parent: int | None, test: str) -> float:
        split = opened.get(index)
        if split:
            upper = place(split.below, column + 1, index, f"≤ {split.threshold:.4g}")
            lower = place(split.above, column + 1, index, f"> {split.threshold:.4g}")
        row = (upper + lower) / 2 if split else next(rows)
        feature = split.feature if split else ""
        boxes[index] = Box(
            column, row, parent, test, feature, counts[index].tolist(), leaves[index]
        )
        return row

    place(0, 0, None, "")
    return boxes


def subtree(tree: Tree, root: int) -> Tree:
    """Return the part of a tree that starts at one node."""
    places = [root]
    nodes: list[Node] = []
    for place in places:
        node = tree.nodes[place]
        if isinstance(node, Split):
            places += [node.below, node.above]
            node = node.model_copy(update={"below": len(places) - 2, "above": len(places) - 1})
        nodes.append(node)
    return Tree(nodes=tuple(nodes))
