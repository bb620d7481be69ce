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

import rospy

from understudy.actions import action_space
from understudy.actions.continuous import Ackermann, Twist
from understudy.config import Settings, load_settings
from understudy.config.actions import MIN_RATE
from understudy.config.loading import load_robot, revise
from understudy.config.task import UNWATCHED
from understudy.control.drivers import DEFAULT_TASK
from understudy.control.obstacles.guard import ObstacleGuard
from understudy.control.pacing import pacing_streams
from understudy.errors import UnderstudyError
from understudy.messages import Reading, Snapshot, StepId, header, noetic, stamp_of
from understudy.perception.goals import goal_reading
from understudy.policies.model import Model
from understudy.ros.backend import Backend
from understudy.ros.graph import Graph
from understudy.ros.listening import join_master
from understudy.ros.streams import OPTIONAL_WAIT, StreamMonitor, monitors_for
from understudy.ros.topics import Subscriber
from understudy.state import RobotState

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


def prepare(folder: Path) -> list[Finding]:
    """Check the disk, and join the master. Nothing more can be done unless the last is ok."""
    return [
        *_attempt("disk", partial(_disk, folder)),
        *_attempt("master", partial(join_master, "understudy_doctor")),
    ]


def recognise() -> tuple[str | None, Finding]:
    """Return the shipped robot that the live topics are those of, and what to say of it."""
    robot = Graph().shipped_robot()
    if robot is None:
        fix = "name yours with --robot or --task, or write a first file with --write my_robot.yaml"
        return None, Finding("robot", False, f"the topics are those of no shipped robot; {fix}")
    return robot, Finding("robot", True, f"the topics are those of {robot}")


def settings_of(robot: str) -> Settings:
    """Return a robot with the default task if it suits that, and else with one that only stands."""
    with suppress(UnderstudyError):
        return load_settings(DEFAULT_TASK, robot)
    alone = load_robot(robot)
    space = Ackermann if alone.base.ackermann else Twist
    axes = {kind.name: {"min": 0, "max": 0} for kind in space.kinds}
    task = {"name": "", "action_space": {"type": space.name, "rate": MIN_RATE, "axes": axes}}
    elsewhere = {name: None for name, stream in alone.streams.items() if not stream.is_on_robot}
    settings = Settings.model_validate({"task": task, "robot": alone})
    return revise(settings, robot, {"robot": {"streams": elsewhere}})


def examine(settings: Settings, model: Model | None, seconds: float) -> list[Finding]:
    """Listen to the robot for `seconds`, and return what is right and wrong with it."""
    graph, monitors = Graph(), monitors_for(settings)
    pad = Subscriber(settings.robot.joystick.topic, noetic.sensor_msgs__msg__Joy)
    backend = Backend.named(settings.robot.backend)
    problems = backend.inspection(settings.robot)
    _listen(monitors, max(seconds, OPTIONAL_WAIT + 1))

    readings: dict[str, Reading] = {}

    def stream(name: str) -> str:
        _check_transport(monitors[name], graph)
        readings[name] = monitors[name].reading()
        return _stream(monitors[name], readings[name])

    findings = _attempt("clock", _clock)
    for name in monitors:
        findings += _attempt(name, partial(stream, name))
    findings += _wiring(backend, settings, graph)
    findings += [Finding("base", False, problem) for problem in problems()]
    findings += _attempt("joystick", partial(_pad, pad, settings, graph))
    findings += _attempt("actions", partial(_actions, settings))
    if len(readings) == len(monitors):
        if "goal" in settings.robot.streams:
            # Any will do. With none, a model would stand still, and so go unchecked.
            readings["goal"] = goal_reading(header(rospy.get_time(), "odom"), (100, 0), (0, 0, 0))
        snapshot = Snapshot(StepId(), rospy.get_time(), readings)
        findings += _attempt("rate", partial(_rate, monitors, settings))
        findings += _attempt("obstacles", partial(_obstacles, snapshot, settings))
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


def _check_transport(monitor: StreamMonitor, graph: Graph) -> None:
    """Many cameras publish only a compressed topic, or advertise a raw one that stays silent."""
    stream = monitor.stream
    useless = "/compressed" if stream.kind == "range" else "/compressedDepth"
    others = [each for each in graph.transports(stream.topic) if each != stream.topic]
    others = [each for each in others if not each.endswith(useless)]
    if stream.is_camera and others and not monitor.subscriber.type:
        raise UnderstudyError(
            f"no message on {stream.topic}, but {others[0]} is published; make that the topic"
        )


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
        for other in graph.of_type("sensor_msgs/Joy"):
            return f"the one on {other} can stop the robot; to drive too, give it as joystick.topic"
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
    return f"{space.type} at {space.rate:g} Hz" if space and settings.task.name else None


def _obstacles(snapshot: Snapshot, settings: Settings) -> str | None:
    guard, robot = ObstacleGuard(settings), settings.robot
    if not guard.streams:
        return None
    then = min(stamp_of(snapshot[name].message) for name in guard.streams)
    guard.see(snapshot.readings, RobotState(then))
    if blindness := guard.blindness(1.0, then):
        raise UnderstudyError(f"the robot would not drive: {blindness}")
    if (place := guard.intrusion()) is not None:
        raise UnderstudyError(
            f"something at x {place.real:.2f}, y {place.imag:.2f} m touches the robot's outline, "
            "and would hold it. Move the robot clear; if that is the robot itself, give a "
            "`footprint` that reaches 3 cm past it, or a box in `body`"
        )
    guesses = [] if robot.footprint else ["its footprint"]
    guesses += ["its wheelbase"] if robot.base.ackermann and not robot.base.wheelbase else []
    guessed = f"; it guesses {' and '.join(guesses)}" if guesses else ""
    return f"the guard watches {' and '.join(guard.streams)}{guessed}"


def _rate(monitors: Mapping[str, StreamMonitor], settings: Settings) -> str | None:
    """A continuous task decides once per frame, so it goes no faster than its sensors."""
    space = settings.task.action_space
    if space is None or not settings.task.name:
        return None
    pacing = (monitors[name] for name in pacing_streams(settings.robot))
    slowest = max(pacing, key=lambda each: each.period)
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
