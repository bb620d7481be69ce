"""The robot and its motion, as markers. Metres, in the level frame."""

from __future__ import annotations

import itertools
import math
from dataclasses import replace
from typing import Iterator, Sequence, Tuple

import numpy as np
from numpy.typing import ArrayLike

from understudy.actions import action_space
from understudy.actions.continuous import Continuous
from understudy.config import Settings
from understudy.config.goal import Goal
from understudy.control.viewer import SectionViewer, driven, tested_by
from understudy.messages import Choice, Snapshot, header, noetic
from understudy.perception.goals import goal_offset
from understudy.ros.view.scene import FRAME, Scene, cameras, is_on_robot, levelling

Marker = noetic.visualization_msgs__msg__Marker
MarkerArray = noetic.visualization_msgs__msg__MarkerArray
Point = noetic.geometry_msgs__msg__Point
Colour = Tuple[float, float, float, float]

WHITE: Colour = (1, 1, 1, 1)
STEEL, SHELL = (0.75, 0.8, 0.88, 1), (0.6, 0.68, 0.8, 0.18)
CHOSEN, DISAGREEING = (0.3, 0.9, 0.5, 1), (1, 0.25, 0.2, 1)
GOAL = (0.35, 0.78, 1, 0.8)
FOOTPRINT = 0.175
"""The radius drawn for a robot whose settings give no `body`."""
EXAGGERATION = 3
"""A step is too short to see, so its arrow shows the path of this many."""
HORIZON = 2.0
"""Seconds. A continuous command's arrow is the path of holding it for so long."""
WHEELBASE = 0.5
"""Assumed for a car, whose arc therefore shows the side and sharpness but not the true radius."""


def markers(scene: Scene, settings: Settings, viewers: Sequence[SectionViewer]) -> MarkerArray:
    """Return markers that replace all earlier ones."""
    drawn: list[Marker] = []
    if scene.snapshot:
        drawn += _robot(scene.snapshot, settings)
        drawn += _motions(scene, settings)
        drawn += _goal(scene.snapshot, settings)
    for viewer in viewers:
        features = scene.features.get(viewer.name)
        if features and not features.error:
            drawn += viewer.markers(features, tested_by(scene.choice))
    clear = replace(marker("", Marker.CUBE, WHITE, 1), action=Marker.DELETEALL)
    return MarkerArray([replace(each, id=index) for index, each in enumerate([clear, *drawn])])


def _robot(snapshot: Snapshot, settings: Settings) -> Iterator[Marker]:
    level, robot = levelling(snapshot), settings.robot
    for box in robot.body:
        corners = np.array(list(itertools.product(box.x, box.y, box.z))) @ level.T
        # A corner's index has one bit per axis, so an edge joins two that differ in one bit.
        edges = [(a, a | bit) for a in range(8) for bit in (1, 2, 4) if not a & bit]
        yield marker("robot", Marker.LINE_LIST, STEEL, 0.003, corners[np.ravel(edges)])
        yield marker("robot", Marker.TRIANGLE_LIST, SHELL, 1, quad(corners[[0, 4, 6, 2]]))
    if not robot.body:
        size = (2 * FOOTPRINT, 2 * FOOTPRINT, 0.1)
        yield marker("robot", Marker.CYLINDER, STEEL, size, at=(0, 0, 0.05))
    for name in cameras(snapshot, robot):
        if is_on_robot(snapshot[name]):
            pose = snapshot[name].pose
            eye = pose[:3, 3]
            rim = np.array([(-4, -3, 8), (4, -3, 8), (4, 3, 8), (-4, 3, 8)]) / 100
            rim = rim @ pose[:3, :3].T + eye
            lines = [*((eye, corner) for corner in rim), *zip(rim, np.roll(rim, 1, axis=0))]
            yield marker("robot", Marker.LINE_LIST, STEEL, 0.005, np.array(lines) @ level.T)


def _goal(snapshot: Snapshot, settings: Settings) -> Iterator[Marker]:
    """A post on a disc, within which the robot has arrived."""
    if "goal" in snapshot.readings and (place := goal_offset(snapshot["goal"])):
        width = 2 * (Goal.of(settings) or Goal()).tolerance
        yield marker("goal", Marker.CYLINDER, GOAL, (width, width, 0.01), at=(*place, 0))
        yield marker("goal", Marker.CYLINDER, GOAL, (0.05, 0.05, 0.6), at=(*place, 0.3))


def _motions(scene: Scene, settings: Settings) -> Iterator[Marker]:
    above = min((box.z[1] for box in settings.robot.body), default=0.1) + 0.05
    if scene.recorded and (recorded := driven(scene.recorded)):
        yield from _arrow("recorded", *_velocity(recorded, settings), WHITE, above)
    if scene.choice:
        colour = DISAGREEING if scene.disagrees else CHOSEN
        yield from _arrow("chosen", *_velocity(scene.choice, settings), colour, above + 0.03)


def _velocity(choice: Choice, settings: Settings) -> tuple[float, float, float]:
    """Return a choice's speed and turn rate, and the seconds of it to draw."""
    if action := settings.task.actions.get(choice.action):
        return action.linear, action.angular, EXAGGERATION * action.duration
    space = action_space(settings)
    if not (isinstance(space, Continuous) and choice.values):
        return 0, 0, 0
    command = space.command(np.array(choice.values))
    turn = command.angular + command.linear * math.tan(command.steering) / WHEELBASE
    # Past a half turn, an arrow would point to the other side.
    return command.linear, turn, min(HORIZON, 0.75 * math.pi / (abs(turn) or 1))


def _arrow(
    name: str, linear: float, angular: float, seconds: float, colour: Colour, height: float
) -> Iterator[Marker]:
    times, interval = np.linspace(0, seconds, 16, retstep=True)
    headings = np.exp(1j * angular * times)
    # A spin goes nowhere, so its arrow follows the robot's nose.
    path = np.cumsum(linear * interval * headings) if linear else 0.25 * headings
    if not abs(path[-1] - path[-2]) > 0:
        return
    way = (path[-1] - path[-2]) / abs(path[-1] - path[-2])
    line = [(point.real, point.imag, height) for point in (*path, path[-1] + 0.08 * way)]
    yield marker(name, Marker.LINE_STRIP, colour, 0.022, line[:-1])
    yield marker(name, Marker.ARROW, colour, (0.02, 0.07, 0.08), line[-2:])


def quad(corners: np.ndarray) -> np.ndarray:
    """Return two triangles facing each way, so that the surface shows from below too."""
    return corners[[0, 1, 2, 0, 2, 3, 2, 1, 0, 3, 2, 0]]


def text(name: str, words: str, colour: Colour, over: np.ndarray) -> Marker:
    """Return words that face the viewer, just over a point."""
    size = np.array([0, 0, 0.05])
    return replace(marker(name, Marker.TEXT_VIEW_FACING, colour, size, at=over + size), text=words)


def marker(
    name: str, kind: int, colour: Colour, size: ArrayLike, line: ArrayLike = (), at: ArrayLike = 0
) -> Marker:
    """Return a marker in the namespace `name`, through the points of `line` or else `at` one."""
    is_line = kind in (Marker.LINE_LIST, Marker.LINE_STRIP)  # rviz warns if these have y or z.
    scale = np.multiply(size, (1.0, 0.0, 0.0) if is_line else (1.0, 1.0, 1.0))
    upright = noetic.geometry_msgs__msg__Quaternion(0, 0, 0, 1)
    return Marker(
        header=header(0, FRAME),
        ns=name,
        id=0,
        type=kind,
        action=Marker.ADD,
        pose=noetic.geometry_msgs__msg__Pose(Point(*np.broadcast_to(at, 3).tolist()), upright),
        scale=noetic.geometry_msgs__msg__Vector3(*scale.tolist()),
        color=noetic.std_msgs__msg__ColorRGBA(*colour),
        lifetime=noetic.builtin_interfaces__msg__Duration(0, 0),
        frame_locked=False,
        points=[Point(*point) for point in np.reshape(line, (-1, 3)).tolist()],
        colors=[],
        text="",
        mesh_resource="",
        mesh_use_embedded_materials=False,
    )
