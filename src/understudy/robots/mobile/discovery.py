"""Working out a first robot file from a live robot's topics. This only listens."""

from __future__ import annotations

import time
from contextlib import suppress
from typing import Any, Mapping

import numpy as np
import rosgraph
import rospy

from understudy.config.base import Base, Mux
from understudy.config.robot import Robot, Safety, Stream
from understudy.config.topics import IMAGES, image_of
from understudy.errors import UnderstudyError
from understudy.importing.checks import tilt_doubt
from understudy.importing.commands import ACKERMANNS, JOY, ODOMETRY, VELOCITIES
from understudy.importing.extras import IMU
from understudy.importing.task_file import BASE_FRAME, Extra, Findings, Scanner
from understudy.importing.topics import topics_of_kind
from understudy.messages import Reading
from understudy.robots.mobile.other_senders import ranked
from understudy.ros.graph import Graph
from understudy.ros.mounts import Mounts
from understudy.ros.streams import OPTIONAL_WAIT
from understudy.ros.topics import Subscriber

SCAN, CLOUD = "sensor_msgs/LaserScan", "sensor_msgs/PointCloud2"
NOT_OURS = ("teleop", "joy", "key", "safety", "marker", "switch", "default", "output")
"""Words in the names of a mux's inputs that are not meant for a program."""


class Heard:
    """The sensor topics that spoke within a few seconds."""

    def __init__(self, graph: Graph, seconds: float) -> None:
        # Beside a camera or a scan, a cloud is mostly a costly copy of it.
        topics = graph.of_type(*IMAGES, SCAN) or graph.of_type(CLOUD)
        topics += graph.of_type(IMU, ODOMETRY)
        subscribers: dict[str, Subscriber[Any]] = {topic: Subscriber(topic) for topic in topics}
        time.sleep(seconds)
        self._subscribers = {topic: each for topic, each in subscribers.items() if len(each.gaps)}
        self.types = {topic: each.type for topic, each in self._subscribers.items()}
        self.messages: Mapping[str, Any] = {t: each.latest for t, each in self._subscribers.items()}

    def of_type(self, *types: str) -> list[str]:
        """Return the topics of these types."""
        return sorted(topic for topic, name in self.types.items() if name in types)

    def choose(self, kind: str) -> str | None:
        """Return the topic for a stream: the plainest name, which is seldom a processed copy."""
        topics = topics_of_kind(kind, self, self.messages, compressed=True)
        return min(topics, key=lambda t: ("filtered" not in t, len(image_of(t)), t), default=None)

    def interval(self, topic: str) -> float:
        """Return the usual seconds between a topic's messages."""
        return float(np.median(self._subscribers[topic].gaps))


def discover(seconds: float) -> Findings:
    """Listen for `seconds`, and return the robot's base and one sensor of each kind."""
    graph = Graph()
    commands, mux = _commands(graph)
    heard = Heard(graph, seconds)
    camera, depth, scan = map(heard.choose, ("colour", "range", "scan"))
    if not (seeing := [topic for topic in (camera, depth, scan) if topic]):
        raise UnderstudyError(f"no camera or lidar was heard in {seconds:g} s; start the drivers")
    imu, odometry = heard.choose("imu"), heard.choose("odometry")
    moved = heard.messages[odometry].child_frame_id.lstrip("/") if odometry else ""
    base_frame = BASE_FRAME if moved in ("", "base_footprint") else moved
    extras = [_imu(imu, heard.messages[imu], base_frame)] if imu else []
    extras += [Extra("odometry", odometry, wanted=True)] if odometry else []
    return Findings(
        camera=camera,
        interval=max(map(heard.interval, seeing)),
        commands=commands,
        stamped=graph.types[commands].endswith("Stamped"),
        steers=graph.types[commands] in ACKERMANNS,
        scanner=Scanner(scan, heard.interval(scan), None) if scan else None,
        depth=depth,
        base_frame=base_frame,
        extras=tuple(extras),
        mux=mux,
        pad=next(iter(graph.of_type(JOY)), None),
        is_live=True,
    )


def _imu(topic: str, message: Any, base_frame: str) -> Extra:
    """An IMU is wanted only if it shows the robot level, or its tilt stop would fire at once."""
    stream = Stream(kind="imu", topic=topic)
    base = Base(twist="/cmd_vel")
    mounts = Mounts(Robot(name="", base_frame=base_frame, streams={"imu": stream}, base=base))
    time.sleep(OPTIONAL_WAIT)
    pose, is_level = mounts.last_pose(stream, message.header.frame_id), False
    with suppress(UnderstudyError):
        is_level = not tilt_doubt(Reading(message, np.eye(4) if pose is None else pose), Safety())
    return Extra("imu", topic, level=pose is None, wanted=is_level)


def _commands(graph: Graph) -> tuple[str, Mux | None]:
    """Return the topic on which a program should drive, and the twist_mux that it leads to."""
    topics = sorted(topic for topic in graph.obeyed if graph.types.get(topic) in VELOCITIES)
    if not topics:
        raise UnderstudyError(
            "no driver subscribes to a Twist or AckermannDrive topic; start the base's driver"
        )
    master = rosgraph.Master(rospy.get_name())
    for node in sorted({node for topic in topics for node in graph.drivers[topic]}):
        inputs, locks = (ranked(master, node, key) for key in ("topics", "locks"))
        if inputs := {topic: rank for topic, rank in inputs.items() if topic in topics}:
            lowest, *higher = sorted(inputs, key=inputs.__getitem__)
            lock = max(locks, key=locks.__getitem__, default=None)
            stop = higher[-1] if higher and not lock else None
            overrides = tuple(topic for topic in higher if topic != stop)
            return lowest, Mux(stop=stop, lock=lock, overrides=overrides)

    # A mux's output is published already, and its input for programs is often named for them.
    def doubt(topic: str) -> tuple[bool, bool, bool, int]:
        is_others = any(word in topic for word in NOT_OURS)
        return is_others, "nav" not in topic, topic in graph.published, len(topic)

    return min(topics, key=doubt), None
