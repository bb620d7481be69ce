"""The settings of a launch. The robot's side loads them, and every other node is told."""

from __future__ import annotations

import json
from typing import Any, Callable

from understudy import registry
from understudy.config import Settings
from understudy.config.loading import merge, revise
from understudy.config.scene import with_scene
from understudy.config.section import Section
from understudy.control.drivers import settings_for
from understudy.errors import UnderstudyError
from understudy.messages import noetic
from understudy.ros.node import Node
from understudy.ros.topics import Publisher

String = noetic.std_msgs__msg__String


class Launch(Section):
    """What is running."""

    settings: Settings
    simulated: bool
    listening: bool = False
    """Whether the user's own teleop drives, and Understudy sends the robot nothing."""
    plugins: tuple[str, ...] = ()
    """The import paths in the user's files, which every node must register."""


def load(node: Node) -> Launch:
    """Return the launch that the node's parameters describe."""
    changes: dict[str, Any] = {}
    if backend := node.param("backend", ""):
        changes = merge(changes, {"robot": {"backend": backend}})
    if step_limit := node.param("step_limit", 0):
        changes = merge(changes, {"task": {"step_limit": step_limit}})
    model, task, robot = (node.param(name, "") for name in ("settings_from", "task", "robot"))
    simulated = node.param("sim", False)
    settings = settings_for(model, task, robot, changes, hardware=not simulated)
    settings = with_scene(settings, node.param("scene_flags", {}))

    patience = node.param("patience", 1.0)
    if patience != 1:
        if not simulated:
            raise UnderstudyError("patience:= is for the simulator; set a robot's `safety` instead")
        longer = {key: value * patience for key, value in settings.robot.safety if "timeout" in key}
        settings = revise(settings, changes={"robot": {"safety": longer}})
    speed, streams = node.param("speed", 1.0), settings.robot.streams.values()
    if simulated and 0 < speed < 1 and any(stream.kind == "scan" for stream in streams):
        # A lidar sweeps by the simulated clock, and the watchdogs go by the wall's.
        slower = {"sensor_timeout": settings.robot.safety.sensor_timeout / speed}
        settings = revise(settings, changes={"robot": {"safety": slower}})
    listening = node.param("listen", False)
    if listening and (simulated or not settings.task.action_space):
        raise UnderstudyError(
            "demonstrator:=listen needs sim:=false and a task with an `action_space`; "
            "for named steps, record a plain bag and use `understudy import`"
        )
    plugins = registry.registered_paths()
    return Launch(settings=settings, simulated=simulated, listening=listening, plugins=plugins)


def announce(launch: Launch) -> None:
    """Tell the other nodes."""
    Publisher("settings", String).send(String(launch.model_dump_json()))


def receive(node: Node, meanwhile: Callable[[], None] = lambda: None) -> Launch:
    """Wait to be told. If another launch is announced later, the node ends."""
    subscriber = node.subscribe("settings", String)
    while subscriber.latest is None:
        meanwhile()
        node.pause()
    first = subscriber.latest.data

    def unchanged() -> None:
        if subscriber.latest and subscriber.latest.data != first:
            raise UnderstudyError(
                "the robot's side restarted with other settings; restart this one"
            )

    node.checks.append(unchanged)
    for path in json.loads(first).get("plugins", ()):  # The settings may have their sections.
        registry.register_path(path)
    return Launch.model_validate_json(first)
