"""From observations of the floor to changes in the settings, and an account of each."""

from __future__ import annotations

import math
import warnings
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Any, Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from understudy.calibration.floor import floor_pose, imu_pose
from understudy.calibration.objects import block_colour, body_boxes
from understudy.config import Settings
from understudy.config.loading import merge, revise
from understudy.errors import UnderstudyError
from understudy.messages import Snapshot, StepId
from understudy.perception.attitude import pose2d, roll_pitch
from understudy.perception.decode import colour
from understudy.perception.geometry import mount_matrix
from understudy.perception.points import points, ranges
from understudy.policies.camera import Camera
from understudy.robots.locobot.options import arms_of
from understudy.tasks.pick.options import Colour, Pick
from understudy.tasks.stepfield.options import Terrain
from understudy.tasks.stepfield.stuck import StuckDetector

STILL = 0.005
"""Metres and radians of odometry."""
SAME_VIEW = 0.03
"""The median change of a pixel's range, as a share of it."""
NOISE_MARGIN = 2.0
LEAST_THRESHOLD = 0.002
HEIGHT_ERROR, MAX_HEIGHT = 0.3, 3.0
"""Metres by which a camera's rough height may always be wrong, and the most that it can be."""


@dataclass
class Calibration:
    """What was measured."""

    settings: Settings
    """With the changes made."""
    stream: str
    snapshots: list[Snapshot]
    """Those in which the robot stood still, with the corrected poses."""
    changes: dict[str, Any] = field(default_factory=dict)
    findings: dict[str, str] = field(default_factory=dict)

    def change(self, changes: dict[str, Any]) -> None:
        """Record a change to the settings, and make it."""
        self.changes = merge(self.changes, changes)
        self.settings = revise(self.settings, changes=changes)

    def place(self, stream: str, pose: np.ndarray) -> None:
        """Correct a stream's pose in every snapshot."""
        placed = (
            {**snapshot.readings, stream: replace(snapshot[stream], pose=pose)}
            for snapshot in self.snapshots
        )
        self.snapshots = [
            replace(snapshot, readings=each) for snapshot, each in zip(self.snapshots, placed)
        ]

    def mount(self, stream: str, pose: np.ndarray) -> None:
        """Correct a stream's pose, in the settings too."""
        exact = Camera.of(replace(self.snapshots[0][stream], pose=pose, info=None)).mount
        mount = {key: (np.round(value, 4) + 0.0).tolist() for key, value in exact}
        self.change({"robot": {"streams": {stream: {"mount": mount}}}})
        self.place(stream, pose)

    def cloud(self) -> np.ndarray:
        """Return H×W×3: each pixel's median point in the base frame."""
        clouds = np.stack([points(snapshot[self.stream]) for snapshot in self.snapshots])
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)  # Some pixels are never valid.
            return np.nanmedian(clouds, axis=0)


def calibrated_streams(settings: Settings) -> list[str]:
    """Return the streams that calibration reads, the range stream first."""
    task = settings.task
    if terrain := Terrain.of(settings):
        return [terrain.stream, "imu"]
    view = next(iter(task.views.values()), None)
    if not (view and view.depth):
        raise UnderstudyError(
            f"task {task.name} uses no range or depth stream, so there is nothing to calibrate"
        )
    return [view.depth, view.colour, *(["imu"] if "imu" in settings.robot.streams else [])]


def calibrate(settings: Settings, recorded: Sequence[Snapshot]) -> Calibration:
    """Measure all that the task uses, from the first observations until the robot moves."""
    if not recorded:
        raise UnderstudyError("there is no step to measure")
    streams = calibrated_streams(settings)
    snapshots = list(
        takewhile(lambda snapshot: _unmoved(recorded[0], snapshot, streams[0]), recorded)
    )
    result = Calibration(settings, streams[0], snapshots)
    result.findings["frames"] = f"{len(snapshots)} of {len(recorded)} with the robot standing still"
    # An episode keeps the poses that it was recorded with, which the settings may have overtaken.
    for name in streams:
        if mount := settings.robot.streams[name].mount:
            result.place(name, mount_matrix(mount))
    _camera(result)
    if "imu" in streams:
        _imu(result)
    if Terrain.of(settings):
        _body(result)
        _stuck(result)
    if Pick.of(settings):
        _block(result, streams[1])
    return result


def _unmoved(first: Snapshot, snapshot: Snapshot, stream: str) -> bool:
    if "odometry" in first.readings and "odometry" in snapshot.readings:
        poses = (pose2d(each["odometry"].message) for each in (first, snapshot))
        if math.dist(*poses) > STILL:
            return False
    before, now = ranges(first[stream]), ranges(snapshot[stream])
    if before.shape != now.shape or not np.allclose(
        first[stream].pose, snapshot[stream].pose, 0, STILL
    ):
        return False
    changes = np.abs(now / before - 1)
    return (changes > SAME_VIEW).sum() <= (changes <= SAME_VIEW).sum()


def _camera(result: Calibration) -> None:
    first = result.snapshots[0]
    rough = first[result.stream].pose
    pose = floor_pose(result.cloud(), rough)
    _refuse_wrong_unit(rough[2, 3], pose[2, 3])
    turn = math.degrees(Rotation.from_matrix(pose[:3, :3] @ rough[:3, :3].T).magnitude())
    tilt = math.degrees(math.asin(np.clip(-pose[2, 2], -1, 1)))
    robot = result.settings.robot
    believed = rough[2, 3] + sum(arm.base_height for arm in arms_of(robot))
    result.findings["camera"] = (
        f"{pose[2, 3]:.3f} m above the floor and looking {tilt:.1f}° down; "
        f"it was off by {(believed - pose[2, 3]) * 100:+.1f} cm and {turn:.1f}°"
    )
    if arms_of(robot) and not robot.streams[result.stream].mount:
        result.findings["camera"] += (
            ". Not written, as the head moves; the grasp corrects up to 2 cm and 2° by itself"
        )
        result.place(result.stream, pose)
        return
    frame = first[result.stream].message.header.frame_id
    for name, reading in first.readings.items():
        # Depth that is aligned to colour shares that camera's frame.
        aligned = name in robot.streams and reading.message.header.frame_id == frame
        if name == result.stream or (aligned and np.allclose(reading.pose, rough)):
            result.mount(name, pose)


def _refuse_wrong_unit(given: float, measured: float) -> None:
    """A height of zero is taken for one that was not given."""
    far_off = given > 0 and abs(measured - given) > HEIGHT_ERROR and not 0.5 < measured / given < 2
    if far_off or measured > MAX_HEIGHT:
        raise UnderstudyError(
            f"the floor seems {measured:.2f} m below the camera, whose mount is {given:.2f} m up; "
            "check the mount, and that depth is in millimetres (16 bits) or metres (floats)"
        )


def _imu(result: Calibration) -> None:
    angles = np.array([roll_pitch(snapshot["imu"]) for snapshot in result.snapshots])
    roll, pitch = np.angle(np.exp(1j * angles).mean(axis=0)).tolist()
    result.mount("imu", imu_pose(roll, pitch, result.snapshots[0]["imu"].pose))
    result.findings["imu"] = (
        f"read roll {math.degrees(roll):+.1f}° and pitch {math.degrees(pitch):+.1f}°; now zero"
    )


def _body(result: Calibration) -> None:
    known = result.settings.robot.body
    if found := body_boxes(result.cloud(), known):
        result.change(
            {"robot": {"body": [box.model_dump(mode="json") for box in (*known, *found)]}}
        )
    result.findings["body"] = f"parts in view that were not yet masked: {len(found)}"


def _stuck(result: Calibration) -> None:
    detector = StuckDetector(result.settings)
    steps = (
        replace(snapshot, id=StepId(step=step), previous_action="wait")
        for step, snapshot in enumerate(result.snapshots)
    )
    if not (noise := max(detector.update(step).values[0] for step in steps)):
        result.findings["stuck"] = "left as it was: this needs two frames of a standing robot"
        return
    threshold = round(max(NOISE_MARGIN * noise, LEAST_THRESHOLD), 4)
    result.change({"task": {"terrain": {"stuck_threshold": threshold}}})
    result.findings["stuck"] = (
        f"range changes by up to {noise * 1000:.1f} mm at rest; threshold {threshold * 1000:.1f} mm"
    )


def _block(result: Calibration, stream: str) -> None:
    rgb = colour(result.snapshots[0][stream].message)
    try:
        block = block_colour(rgb, result.cloud(), Pick.required(result.settings).block)
    except UnderstudyError as error:
        result.findings["block"] = f"left as it was: {error}"
        return
    result.change({"task": {"pick": {"block": block.model_dump(include={*Colour.model_fields})}}})
    result.findings["block"] = (
        f"hue {block.hue:g}° ± {block.hue_tolerance:g}°, saturation from {block.min_saturation:g}, "
        f"value from {block.min_value:g}"
    )
