"""The robot, the terrain features and the chosen motion, as markers. Metres, in the level frame."""

from __future__ import annotations

import itertools
from dataclasses import replace
from typing import Iterator, Sequence, Tuple

import numpy as np
from numpy.typing import ArrayLike

from understudy.config import Settings
from understudy.config.actions import Action
from understudy.messages import Features, Snapshot, header, noetic
from understudy.ros.view.scene import FRAME, Scene, cameras, is_on_robot, levelling
from understudy.tasks.stepfield.options import Window
from understudy.tasks.stepfield.terrain import CELLS, GRID, SUBCELLS

Marker = noetic.visualization_msgs__msg__Marker
MarkerArray = noetic.visualization_msgs__msg__MarkerArray
Point = noetic.geometry_msgs__msg__Point
Colour = Tuple[float, float, float, float]

WHITE: Colour = (1, 1, 1, 1)
TESTED: Colour = (1, 0.9, 0.2, 1)
STEEL, SHELL, PLANE = (0.75, 0.8, 0.88, 1), (0.6, 0.68, 0.8, 0.18), (1, 1, 1, 0.22)
POST, HOLE = (1, 0.5, 0.1, 1), (0.25, 0.6, 1, 1)
CHOSEN, DISAGREEING = (0.3, 0.9, 0.5, 1), (1, 0.25, 0.2, 1)
FOOTPRINT = 0.175
"""The radius drawn for a robot whose settings give no `body`."""
EXAGGERATION = 3
"""A step is too short to see, so its arrow shows the path of this many."""


def markers(scene: Scene, settings: Settings) -> MarkerArray:
    """Return markers that replace all earlier ones."""
    drawn: list[Marker] = []
    if scene.snapshot:
        drawn += _robot(scene.snapshot, settings)
        drawn += _motions(scene, settings)
    if settings.task.terrain and scene.terrain and not scene.terrain.error:
        drawn += _terrain(scene.terrain, settings.task.terrain.window, scene.tests)
    clear = replace(_marker("", Marker.CUBE, WHITE, 1), action=Marker.DELETEALL)
    return MarkerArray([replace(each, id=index) for index, each in enumerate([clear, *drawn])])


def _robot(snapshot: Snapshot, settings: Settings) -> Iterator[Marker]:
    level, robot = levelling(snapshot), settings.robot
    for box in robot.body:
        corners = np.array(list(itertools.product(box.x, box.y, box.z))) @ level.T
        # A corner's index has one bit per axis, so an edge joins two that differ in one bit.
        edges = [(a, a | bit) for a in range(8) for bit in (1, 2, 4) if not a & bit]
        yield _marker("robot", Marker.LINE_LIST, STEEL, 0.003, corners[np.ravel(edges)])
        yield _marker("robot", Marker.TRIANGLE_LIST, SHELL, 1, _quad(corners[[0, 4, 6, 2]]))
    if not robot.body:
        size = (2 * FOOTPRINT, 2 * FOOTPRINT, 0.1)
        yield _marker("robot", Marker.CYLINDER, STEEL, size, at=(0, 0, 0.05))
    for name in cameras(snapshot, robot):
        if is_on_robot(snapshot[name]):
            pose = snapshot[name].pose
            eye = pose[:3, 3]
            rim = np.array([(-4, -3, 8), (4, -3, 8), (4, 3, 8), (-4, 3, 8)]) / 100
            rim = rim @ pose[:3, :3].T + eye
            lines = [*((eye, corner) for corner in rim), *zip(rim, np.roll(rim, 1, axis=0))]
            yield _marker("robot", Marker.LINE_LIST, STEEL, 0.005, np.array(lines) @ level.T)


def _terrain(features: Features, window: Window, tests: Sequence[str]) -> Iterator[Marker]:
    value = dict(zip(features.names, features.values))

    def on_plane(row: float, column: float) -> np.ndarray:
        """Return the point so many subcells from the window's near left corner."""
        x = np.interp(row, (0, GRID), window.x)
        y = np.interp(column, (0, GRID), window.y[::-1])
        z = value["slope_forward"] * x + value["slope_left"] * y + value["offset"]
        return np.array([x, y, z])

    def outline(row: float, column: float, side: float) -> np.ndarray:
        turns = ((0, 0), (0, 1), (1, 1), (1, 0), (0, 0))
        return np.array([on_plane(row + side * r, column + side * c) for r, c in turns])

    yield _marker("plane", Marker.TRIANGLE_LIST, PLANE, 1, _quad(outline(0, 0, GRID)))
    for index, cell in enumerate(CELLS):
        row, column = (SUBCELLS * place for place in divmod(index, 3))
        tested = any(test.startswith(cell) for test in tests)
        edge, width = (TESTED, 0.016) if tested else (WHITE, 0.005)
        yield _marker("grid", Marker.LINE_STRIP, edge, width, outline(row, column, SUBCELLS))
        if not features.coverage[index]:
            middle = on_plane(row + SUBCELLS / 2, column + SUBCELLS / 2)
            yield _text("unseen", DISAGREEING, middle + np.array([0, 0, 0.03]))
            continue
        height = value[f"{cell}_height"]
        foot = on_plane(row + value[f"{cell}_row"] + 0.5, column + value[f"{cell}_col"] + 0.5)
        tip, colour = foot + np.array([0, 0, height]), HOLE if height < 0 else POST
        yield _marker("obstacles", Marker.LINE_LIST, colour, 0.012, [foot, tip])
        yield _marker("obstacles", Marker.SPHERE, colour, 0.035, at=tip)
        yield _text(f"{100 * height:+.0f}", WHITE, np.maximum(foot, tip) + np.array([0, 0, 0.05]))


def _motions(scene: Scene, settings: Settings) -> Iterator[Marker]:
    above = max((box.z[1] for box in settings.robot.body), default=0.1) + 0.05
    actions = settings.task.actions
    if scene.recorded and scene.recorded.action in actions:
        yield from _arrow("recorded", actions[scene.recorded.action], WHITE, above)
    if scene.choice and scene.choice.action in actions:
        colour = DISAGREEING if scene.disagrees else CHOSEN
        yield from _arrow("chosen", actions[scene.choice.action], colour, above + 0.03)


def _arrow(name: str, action: Action, colour: Colour, height: float) -> Iterator[Marker]:
    times, interval = np.linspace(0, EXAGGERATION * action.duration, 16, retstep=True)
    headings = np.exp(1j * action.angular * times)
    if action.linear:
        path = np.cumsum(action.linear * interval * headings)
    elif action.angular:
        path = 0.25 * headings  # A spin goes nowhere, so follow the robot's nose.
    else:
        return
    way = (path[-1] - path[-2]) / abs(path[-1] - path[-2])
    line = [(point.real, point.imag, height) for point in (*path, path[-1] + 0.08 * way)]
    yield _marker(name, Marker.LINE_STRIP, colour, 0.022, line[:-1])
    yield _marker(name, Marker.ARROW, colour, (0.02, 0.07, 0.08), line[-2:])


def _quad(corners: np.ndarray) -> np.ndarray:
    """Return two triangles facing each way, so that the surface shows from below too."""
    return corners[[0, 1, 2, 0, 2, 3, 2, 1, 0, 3, 2, 0]]


def _text(text: str, colour: Colour, at: np.ndarray) -> Marker:
    size = (0, 0, 0.05)
    return replace(_marker("heights_cm", Marker.TEXT_VIEW_FACING, colour, size, at=at), text=text)


def _marker(
    name: str, kind: int, colour: Colour, size: ArrayLike, line: ArrayLike = (), at: ArrayLike = 0
) -> Marker:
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
