"""The topics of a live robot, and which shipped robot they are."""

from __future__ import annotations

import rosgraph
import rospy

from understudy.config.loading import load_robot, shipped_files
from understudy.config.robot import Robot
from understudy.config.topics import TRANSPORTS, image_of
from understudy.ros.backend import may_be_driver

LIKENESS = 0.8
"""The share of a robot's topics by which it is known, so that one driver may be down."""


class Graph:
    """The master's list of topics, with the other nodes that use each."""

    def __init__(self) -> None:
        master = rosgraph.Master(rospy.get_name())
        publishers, subscribers, _ = master.getSystemState()
        self.types: dict[str, str] = dict(master.getTopicTypes())
        self.published = {topic for topic, _ in publishers}
        self.drivers = {topic: list(filter(may_be_driver, nodes)) for topic, nodes in subscribers}
        """The subscribers of each topic that may act on it."""
        self.obeyed = {topic for topic, nodes in self.drivers.items() if nodes}

    def of_type(self, *types: str) -> list[str]:
        """Return the published topics of these types."""
        return sorted(topic for topic in self.published if self.types.get(topic) in types)

    def transports(self, topic: str) -> list[str]:
        """Return the published topics that carry an image topic's pictures, in whichever form."""
        image = image_of(topic)
        forms = (image, *(f"{image}/{transport}" for transport in TRANSPORTS))
        return [form for form in forms if form in self.published]

    def shipped_robot(self) -> str | None:
        """Return the name of the shipped robot whose topics these are, if there is one."""
        likeness = {name: self._likeness(load_robot(name)) for name in shipped_files("robot")}
        best = max(likeness, key=likeness.__getitem__)
        return best if likeness[best][0] >= LIKENESS else None

    def _likeness(self, robot: Robot) -> tuple[float, int]:
        """Return the share and the number of a robot's topics that are in use."""
        base, streams = robot.base, robot.streams.values()
        if not self.obeyed.issuperset(base.topics):
            return 0.0, 0
        inputs = (*base.topics, *(base.mux.overrides if base.mux else ()))
        found = [topic in self.obeyed for topic in inputs]
        found += [bool(self.transports(each.topic)) for each in streams if each.is_on_robot]
        return sum(found) / len(found), sum(found)
