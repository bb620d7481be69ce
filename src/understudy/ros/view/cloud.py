"""A snapshot's range images and scans as one coloured cloud."""

from __future__ import annotations

import math
from typing import Sequence

import cv2
import numpy as np

from understudy.config import Settings
from understudy.control.viewer import SectionViewer
from understudy.messages import PointCloud2, Snapshot, header, noetic
from understudy.perception.decode import colour
from understudy.perception.laser import beams
from understudy.perception.points import points, rotate
from understudy.ros.view.scene import FRAME, cameras, is_on_robot, levelling
from understudy.sensors.picture import AMBER

PointField = noetic.sensor_msgs__msg__PointField

MAX_POINTS = 25_000
"""Per stream. More would slow rviz and show nothing new."""
HEIGHTS = (-0.3, 0.6)
"""Metres above the base, from the darkest shade to the lightest."""
MASKED = (150, 150, 150)
POINT = np.dtype([("xyz", "<f4", 3), ("bgr", "u1", 3), ("alpha", "u1")])


def cloud(snapshot: Snapshot, settings: Settings, viewers: Sequence[SectionViewer]) -> PointCloud2:
    """Return the valid points in `FRAME`: in a camera's own colours, or else shaded by height."""
    parts = [
        _coloured(snapshot, settings, viewers, name)
        for name, kind in cameras(snapshot, settings.robot).items()
        if kind == "range" and is_on_robot(snapshot[name])
    ]
    streams = settings.robot.streams
    parts += [_scan(snapshot, name) for name in snapshot.readings if streams[name].kind == "scan"]
    data = np.concatenate([np.empty(0, POINT), *parts])
    fields = [
        PointField(name, 4 * index, PointField.FLOAT32, 1)
        for index, name in enumerate(("x", "y", "z", "rgb"))
    ]
    return PointCloud2(
        header(0, FRAME), 1, len(data), fields, False, POINT.itemsize, data.nbytes,
        data.view(np.uint8), True,
    )  # fmt: skip


def _scan(snapshot: Snapshot, stream: str) -> np.ndarray:
    xyz = beams(snapshot[stream]).points @ levelling(snapshot).T
    result = np.zeros(len(xyz), POINT)
    result["xyz"], result["bgr"] = xyz, AMBER[::-1]
    return result


def _coloured(
    snapshot: Snapshot, settings: Settings, viewers: Sequence[SectionViewer], stream: str
) -> np.ndarray:
    task, xyz = settings.task, rotate(levelling(snapshot), points(snapshot[stream]))
    view = next((view for view in task.views.values() if view.depth == stream), None)
    if view and view.colour in snapshot.readings:
        bgr = cv2.resize(colour(snapshot[view.colour].message), xyz.shape[1::-1])[..., ::-1]
    else:
        shades = np.interp(np.nan_to_num(xyz[..., 2]), HEIGHTS, (0, 255)).astype(np.uint8)
        bgr = cv2.applyColorMap(shades, cv2.COLORMAP_VIRIDIS)
    for viewer in viewers:
        if (ignored := viewer.ignored(snapshot, stream)) is not None:
            bgr[ignored] = MASKED
    stride = math.ceil(math.sqrt(xyz[..., 0].size / MAX_POINTS))
    xyz, bgr = xyz[::stride, ::stride], bgr[::stride, ::stride]
    valid = np.isfinite(xyz).all(axis=-1)
    result = np.zeros(valid.sum(), POINT)
    result["xyz"], result["bgr"] = xyz[valid], bgr[valid]
    return result
