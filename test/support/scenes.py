"""Snapshots of ground given by a formula, seen from CASTER's mast. Needs no simulator."""

import numpy as np
from scipy.spatial.transform import Rotation

from understudy.messages import PointCloud2, Reading, Snapshot, StepId, header, noetic
from understudy.sim import sensors
from understudy.state import Pose2D

WIDTH, HEIGHT, FOCAL = 160, 124, 130.0
MAST = np.eye(4)
"""The optical frame in the base frame: 1 m up, 15° from straight down."""
MAST[:3, :3] = Rotation.from_euler("xyz", [-165, 0, -90], degrees=True).as_matrix()
MAST[:3, 3] = 0.4, 0, 1.0


def flat(x, y):
    return 0.0


def terrain_snapshot(
    settings,
    height=flat,
    step=0,
    roll=0.0,
    pitch=0.0,
    previous_action="",
    episode="e",
    pose=(0.0, 0.0, 0.0),
):
    """Return a snapshot with every stream of the robot.

    `height(x, y)` takes arrays in the level frame and gives z in metres, or NaN where the ground
    returns nothing. `pose` is only what odometry reports.
    """
    stamp = 1.0 + step
    optical = header(stamp, "optical")
    tilt = Rotation.from_euler("xyz", [roll, pitch, 0]).as_matrix()
    metres = render(height, tilt)
    grey = np.nan_to_num(255 - 120 * metres).clip(0, 255).astype(np.uint8)
    info = sensors.camera_info(optical, WIDTH, HEIGHT, FOCAL)
    base = settings.robot.base_frame
    by_kind = {
        "range": Reading(sensors.depth_image(optical, metres), MAST, info),
        "colour": Reading(sensors.colour_image(optical, np.dstack([grey] * 3)), MAST, info),
        "imu": Reading(sensors.accelerometer(header(stamp, base), 9.81 * tilt[2])),
        "odometry": Reading(sensors.odometry(header(stamp, "odom"), base, Pose2D(*pose))),
    }
    readings = {name: by_kind[stream.kind] for name, stream in settings.robot.streams.items()}
    return Snapshot(StepId(episode, step), stamp, readings, previous_action)


def pinhole_rays():
    """Return H×W×3: each pixel's point at depth 1."""
    v, u = np.mgrid[:HEIGHT, :WIDTH]
    x, y = (u - (WIDTH - 1) / 2) / FOCAL, (v - (HEIGHT - 1) / 2) / FOCAL
    return np.dstack([x, y, np.ones_like(x)])


def render(height, tilt):
    """Return H×W depths: march each ray to its first point under the ground, then bisect."""
    origin = tilt @ MAST[:3, 3]
    directions = np.moveaxis(pinhole_rays() @ (tilt @ MAST[:3, :3]).T, -1, 0).copy()

    def clearance(depth):
        x, y, z = origin[:, None, None] + directions * depth
        return z - height(x, y)

    stride = 0.04
    above = np.full((HEIGHT, WIDTH), 0.2)
    for _ in range(70):
        airborne = clearance(above + stride) > 0
        if not airborne.any():
            break
        above += stride * airborne
    for _ in range(9):
        stride /= 2
        above += stride * (clearance(above + stride) > 0)
    return np.where(clearance(above + stride) <= 1e-9, above + stride / 2, np.nan)


def cloud_message(xyz, sample="<f4", offsets=(0, 4, 8), point_step=20, padding=0):
    """Return H×W×3 as a PointCloud2 marked dense; by default laid out as a SwissRanger's."""
    rows, columns = xyz.shape[:2]
    sample = np.dtype(sample)
    layout = {"names": list("xyz"), "formats": [sample] * 3, "offsets": offsets}
    records = np.zeros((rows, columns), {**layout, "itemsize": point_step})
    for index, axis in enumerate("xyz"):
        records[axis] = xyz[..., index]
    data = np.pad(records.view("u1"), [(0, 0), (0, padding)], constant_values=0xAB)
    datatype = {4: 7, 8: 8}[sample.itemsize]
    fields = [
        noetic.sensor_msgs__msg__PointField(axis, offset, datatype, 1)
        for axis, offset in zip("xyz", offsets)
    ]
    big = sample.byteorder == ">"
    return PointCloud2(
        header(1, "optical"),
        rows,
        columns,
        fields,
        big,
        point_step,
        data.shape[1],
        data.ravel(),
        True,
    )
