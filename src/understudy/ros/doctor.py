"""Checking a live robot before anything moves. This only listens."""

from __future__ import annotations

import os
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Callable, Iterator, Mapping

import rosgraph
import rospy

from understudy.actions import action_space
from understudy.config import Settings
from understudy.config.task import UNWATCHED
from understudy.errors import UnderstudyError
from understudy.messages import Reading, Snapshot, StepId, noetic
from understudy.policies.model import Model
from understudy.ros.backend import Backend, may_be_driver
from understudy.ros.listening import join_master
from understudy.ros.streams import OPTIONAL_WAIT, StreamMonitor, monitors_for
from understudy.ros.topics import Subscriber

MAX_OFFSET = 0.2
"""Seconds between a stamp and this machine's clock that transport alone might explain."""
MIN_FREE_GB = 2
RATE_MARGIN = 0.85
"""The share of a continuous task's rate that its sensors must reach."""
PAD_PAUSE = 0.5
"""Seconds. A pad that pauses for longer cannot be told from one that has been unplugged."""


@dataclass(frozen=True)
class Finding:
    """One check. If it failed, `detail` says what to fix."""

    check: str
    ok: bool
    detail: str


class Graph:
    """The master's list of topics, with the other nodes that use each."""

    def __init__(self) -> None:
        master = rosgraph.Master(rospy.get_name())
        publishers, subscribers, _ = master.getSystemState()
        self.types: dict[str, str] = dict(master.getTopicTypes())
        self.published = {topic for topic, _ in publishers}
        self.obeyed = {topic for topic, nodes in subscribers if any(map(may_be_driver, nodes))}


def examine(settings: Settings, model: Model | None, folder: Path, seconds: float) -> list[Finding]:
    """Listen to the robot for `seconds`, and return what is right and wrong with it."""
    findings = [
        *_attempt("disk", partial(_disk, folder)),
        *_attempt("master", partial(join_master, "understudy_doctor")),
    ]
    if not findings[-1].ok:
        return findings
    graph, monitors = Graph(), monitors_for(settings)
    pad = Subscriber(settings.robot.joystick.topic, noetic.sensor_msgs__msg__Joy)
    backend = Backend.named(settings.robot.backend)
    problems = backend.inspection(settings.robot)
    _listen(monitors, max(seconds, OPTIONAL_WAIT + 1))

    readings: dict[str, Reading] = {}

    def stream(name: str) -> str:
        readings[name] = monitors[name].reading()
        return _stream(monitors[name], readings[name])

    findings += _attempt("clock", _clock)
    for name in monitors:
        findings += _attempt(name, partial(stream, name))
    findings += _wiring(backend, settings, graph)
    findings += [Finding("base", False, problem) for problem in problems()]
    findings += _attempt("joystick", partial(_pad, pad, settings, graph))
    findings += _attempt("actions", partial(_actions, settings))
    if len(readings) == len(monitors):
        snapshot = Snapshot(StepId(), rospy.get_time(), readings)
        findings += _attempt("rate", partial(_rate, monitors, settings))
        for section in settings.task.sections:
            findings += _attempt(section.name, partial(section.diagnose, snapshot, settings))
        if model:
            findings += _attempt("model", partial(_fit, model, snapshot, settings))
    return findings


def _attempt(check: str, test: Callable[[], str | None]) -> list[Finding]:
    """Return a test's finding, or none if it has nothing to say."""
    try:
        detail = test()
    except UnderstudyError as error:
        return [Finding(check, False, str(error))]
    return [Finding(check, True, detail)] if detail else []


def _listen(monitors: Mapping[str, StreamMonitor], seconds: float) -> None:
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        time.sleep(0.02)
        for monitor in monitors.values():
            with suppress(UnderstudyError):
                monitor.reading()


def _disk(folder: Path) -> str:
    existing = next(path for path in (folder.resolve(), *folder.resolve().parents) if path.exists())
    free = shutil.disk_usage(existing).free / 1e9
    if not os.access(existing, os.W_OK):
        raise UnderstudyError(f"{existing} is not writable; record somewhere else")
    if free < MIN_FREE_GB:
        raise UnderstudyError(f"only {free:.1f} GB free in {existing}; make room before recording")
    return f"{free:.0f} GB free in {existing}"


def _clock() -> str:
    if not rospy.get_param("/use_sim_time", False):
        return "wall time"
    if rospy.get_time() == 0:
        raise UnderstudyError("nothing publishes /clock; run `rosparam set /use_sim_time false`")
    return "simulated time"


def _stream(monitor: StreamMonitor, reading: Reading) -> str:
    topic, gaps, allowed = monitor.subscriber.topic, monitor.subscriber.gaps, monitor.longest_pause
    if (pause := max(gaps, default=allowed + 1)) > allowed:
        raise UnderstudyError(
            f"{topic} paused for {pause:.2f} s, and {allowed:.2g} s stops the "
            "robot; publish it faster, or raise safety.sensor_timeout"
        )
    # A scan is stamped when it begins, a whole period before it is sent.
    if not -MAX_OFFSET - monitor.period <= monitor.skew <= MAX_OFFSET:
        raise UnderstudyError(
            f"{topic}'s stamps are {monitor.skew:+.2f} s from this machine's clock; "
            "synchronise the machines, for instance with chrony"
        )
    return f"{topic}, {1 / gaps.mean():.0f} Hz, {monitor.sensor.describe(reading)}"


def _wiring(backend: type[Backend], settings: Settings, graph: Graph) -> Iterator[Finding]:
    wiring = backend.wiring(settings.robot)
    classes: Mapping[str, Any] = wiring.commands
    for topic, message_class in classes.items():
        wanted = message_class._type
        if topic not in graph.obeyed:
            yield Finding("command", False, f"no driver subscribes to {topic}; check the name")
        elif graph.types.get(topic, wanted) not in (wanted, "*"):
            yield Finding(
                "command", False, f"{topic} is {graph.types[topic]}, and we send {wanted}"
            )
        else:
            yield Finding("command", True, topic)
    for topic in wiring.reports:
        if topic in graph.published:
            yield Finding("state", True, topic)
        else:
            yield Finding("state", False, f"nothing publishes {topic}; check the name")


def _pad(pad: Subscriber[Any], settings: Settings, graph: Graph) -> str:
    joystick, joy = settings.robot.joystick, pad.latest
    if pad.topic not in graph.published:
        return f"none on {pad.topic}, so only the keyboard and topics can stop the robot"
    if joy is None or max(pad.age, *pad.gaps, 0) > PAD_PAUSE:
        raise UnderstudyError(
            f"{pad.topic} is silent at rest, like a pad that is unplugged; "
            "plug it in, and start joy_node with _autorepeat_rate:=20"
        )
    buttons = {"estop": joystick.stop_button}
    if settings.task.action_space:
        buttons["deadman_button"] = joystick.deadman_button
    for name, button in buttons.items():
        if button >= len(joy.buttons):
            raise UnderstudyError(
                f"the pad has {len(joy.buttons)} buttons, and {name} is button {button}; "
                "give another under robot.joystick"
            )
    return f"{pad.topic}, {len(joy.axes)} axes, and button {joystick.stop_button} stops the robot"


def _actions(settings: Settings) -> str | None:
    action_space(settings).check_drivable()
    space = settings.task.action_space
    return f"{space.type} at {space.rate:g} Hz" if space else None


def _rate(monitors: Mapping[str, StreamMonitor], settings: Settings) -> str | None:
    """A continuous task decides once per frame, so it goes no faster than its cameras."""
    space, views = settings.task.action_space, settings.task.views.values()
    if space is None or not views:
        return None
    slowest = max((monitors[view.colour] for view in views), key=lambda each: each.period)
    topic, rate = slowest.subscriber.topic, 1 / slowest.period
    if rate < RATE_MARGIN * space.rate:
        raise UnderstudyError(
            f"{topic} comes at {rate:.0f} Hz, and the task decides at {space.rate:g}; "
            "publish it faster, or lower action_space.rate"
        )
    return f"{topic} at {rate:.0f} Hz is enough for {space.rate:g} decisions a second"


def _fit(model: Model, snapshot: Snapshot, settings: Settings) -> str:
    model.check_settings(settings)
    choice = model.policy(UNWATCHED).choose(snapshot)  # This also checks the camera.
    if not choice.action:
        raise UnderstudyError(choice.reason)
    return "fits the task and the camera"
