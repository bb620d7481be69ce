"""A decision tree as a model file holds it, and its rules in words."""

from __future__ import annotations

from typing import Any, Iterator, Mapping, Sequence, Union

from pydantic import Discriminator, Field, NonNegativeFloat, Tag, model_validator
from typing_extensions import Annotated

from understudy.config.section import Section

MAX_NODES = 200_000
TOLERANCE = 1e-6
"""Numbers closer than this are equal. Thresholds are training values, so exact ties are common."""


class Split(Section):
    """A test. `below` and `above` are places in the tree's list of nodes."""

    feature: str
    threshold: float
    below: int
    """Where to go when the feature is at most the threshold."""
    above: int

    def condition(self, below: bool) -> str:
        """Return one side of the test in words."""
        return f"{self.feature} {'<=' if below else '>'} {self.threshold or 0:.4g}"


class Leaf(Section):
    """The training steps that ended here, counted per action in the task's order."""

    counts: tuple[NonNegativeFloat, ...]

    @model_validator(mode="after")
    def _reached(self) -> Leaf:
        if not 0 < sum(self.counts) < float("inf"):
            raise ValueError("a leaf's counts must have a positive sum")
        return self

    def describe(self, actions: Sequence[str]) -> str:
        """Return the leaf's action and its support in words."""
        most = max(self.counts)
        return f"{actions[self.counts.index(most)]} ({most:g} of {sum(self.counts):g})"


def _kind_of(node: Any) -> str:
    is_leaf = "counts" in node if isinstance(node, dict) else isinstance(node, Leaf)
    return "leaf" if is_leaf else "split"


Node = Annotated[
    Union[Annotated[Split, Tag("split")], Annotated[Leaf, Tag("leaf")]], Discriminator(_kind_of)
]


class Tree(Section):
    """Nodes in a flat list, root first. Children follow their parent, so every walk ends."""

    nodes: tuple[Node, ...] = Field(min_length=1, max_length=MAX_NODES)

    @model_validator(mode="after")
    def _is_a_tree(self) -> Tree:
        edges = [
            (parent, child)
            for parent, node in enumerate(self.nodes)
            if isinstance(node, Split)
            for child in (node.below, node.above)
        ]
        children = sorted(child for _, child in edges)
        if children != list(range(1, len(self.nodes))) or any(a >= b for a, b in edges):
            raise ValueError("the nodes are not a tree: each needs one parent, listed before it")
        return self

    @property
    def leaves(self) -> list[Leaf]:
        """Every leaf."""
        return [node for node in self.nodes if isinstance(node, Leaf)]

    @property
    def features(self) -> set[str]:
        """The features that some split tests."""
        return {node.feature for node in self.nodes if isinstance(node, Split)}

    def follow(self, features: Mapping[str, float]) -> tuple[Leaf, str]:
        """Return the leaf that `features` reach, and the tests on the way in words."""
        node = self.nodes[0]
        path: dict[tuple[str, bool], str] = {}
        while isinstance(node, Split):
            below = bool(features[node.feature] - node.threshold < TOLERANCE)
            # A later test of one feature in one direction is the tighter, and replaces the first.
            path[node.feature, below] = node.condition(below)
            node = self.nodes[node.below if below else node.above]
        return node, " and ".join(path.values()) or "always"

    def rules(self, actions: Sequence[str]) -> Iterator[str]:
        """Yield the tree as indented lines."""
        pending = [(0, -1, "always")]
        while pending:
            index, depth, condition = pending.pop()
            node, line = self.nodes[index], "|   " * depth + condition
            if isinstance(node, Leaf):
                yield f"{line}: {node.describe(actions)}"
                continue
            if index:
                yield line
            pending.append((node.above, depth + 1, node.condition(False)))
            pending.append((node.below, depth + 1, node.condition(True)))
